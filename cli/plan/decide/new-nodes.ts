import { findByName } from '../../../shared/model/api/metadata.ts';
import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import { sizeWithDisk } from '../../../shared/model/capacity/disk.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { withConditions } from '../../../shared/model/conditions.ts';
import { LABEL, type Labels } from '../../../shared/model/labels.ts';
import { classKeyOf, type Market } from '../../../shared/model/market.ts';
import type { Node } from '../../../shared/model/node.ts';
import type { Pod } from '../../../shared/model/pod.ts';
import { toResourceList } from '../../../shared/model/resources.ts';
import { type EpochMs, toTimestamp } from '../../../shared/model/time.ts';
import { claimFor } from '../../../shared/nodeclaims/decide/claim-for.ts';
import type { Launch } from '../../../shared/scheduling/schedule.ts';
import { type Daemons, daemonsOf } from '../../../shared/scheduling/snapshot/daemons.ts';
import { layeredLabels } from '../../../shared/scheduling/snapshot/node-like.ts';
import { readClaim } from '../../../shared/view/karpenter.ts';

export interface Simulation {
  readonly market: Market;
  readonly now: EpochMs;
  /** A name that no node has had. */
  nameIn(pool: string): string;
}

export const STARTED = ['Launched', 'Registered', 'Initialized', 'Ready'].map((type) => ({
  type,
  status: 'True' as const,
}));

export const initialized = (claim: NodeClaim, now: EpochMs): NodeClaim => ({
  ...claim,
  status: { ...claim.status, conditions: withConditions(claim.status.conditions, STARTED, now) },
});

/** The cluster once these launches are Initialized, with their daemons and no other pods. */
export function withNewNodes(
  view: ClusterView,
  launches: readonly Launch[],
  simulation: Simulation,
  annotations: Labels = {},
): ClusterView {
  const started = launches.flatMap((launch) => start(view, launch, simulation, annotations) ?? []);
  const daemons = daemonsOf(view);
  const claims = [...view.claims, ...started.map(({ claim }) => claim)];
  const pods = [...view.pods, ...started.flatMap(({ node }) => daemonPodsOn(node, daemons))];
  return { ...view, claims, nodes: [...view.nodes, ...started.map(({ node }) => node)], pods };
}

function start(view: ClusterView, launch: Launch, { market, now, nameIn }: Simulation, annotations: Labels) {
  const pool = findByName(view.pools, launch.nodePool);
  const types = pool && market.get(classKeyOf(pool))?.types;
  const type = types?.find(({ name }) => name === launch.instanceType);
  const offering = type?.offerings.find(
    (each) => each.zone === launch.zone && each.capacityType === launch.capacityType,
  );
  if (!pool || !type || !offering) return undefined;

  const name = nameIn(launch.nodePool);
  const { metadata, spec } = readClaim(claimFor(launch, pool, { name, annotations }));
  const labels = { ...type.labels, ...offering.labels, ...metadata.labels };
  const providerId = `planned://${name}`;
  const { capacity, allocatable } = sizeWithDisk(type, launch.requests);
  const resources = { capacity: toResourceList(capacity), allocatable: toResourceList(allocatable) };
  const claim = {
    metadata: { ...metadata, labels, uid: name, creationTimestamp: toTimestamp(now) },
    // With a short life it would be replaced by its like for ever, and the cluster would never be at rest.
    spec: { ...spec, expireAfter: 'Never' },
    status: { providerID: providerId, nodeName: name, ...resources, conditions: [] },
  };
  const node: Node = {
    name,
    uid: name,
    resourceVersion: '',
    providerId,
    labels: { ...labels, [LABEL.hostname]: name, [LABEL.registered]: 'true', [LABEL.initialized]: 'true' },
    annotations: metadata.annotations,
    finalizers: [],
    taints: spec.taints ?? [],
    cordoned: false,
    capacity,
    allocatable,
    conditions: [{ type: 'Ready', status: 'True', since: now }],
    createdAt: now,
  };
  return { claim: initialized(claim, now), node };
}

function daemonPodsOn(node: Node, daemons: Daemons): Pod[] {
  const { shapes } = daemons.dueOn({ label: layeredLabels([node.labels], node.name), taints: node.taints });
  return daemons.each.flatMap(({ name, owner, shape }) => {
    if (!shapes.includes(shape)) return [];
    const running = { nodeName: node.name, phase: 'Running', ready: true, createdAt: node.createdAt } as const;
    return {
      ...running,
      namespace: shape.namespace,
      name: `${name}-${node.name}`,
      shape,
      owner,
      graceSeconds: 0,
    };
  });
}
