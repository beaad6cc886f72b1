import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { NodePool } from '../../../shared/model/api/node-pool.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { digest } from '../../../shared/model/digest.ts';
import type { KubeObject } from '../../../shared/model/kinds.ts';
import { LABEL, type Labels, typeNameOf } from '../../../shared/model/labels.ts';
import type { Machine } from '../../../shared/model/machine.ts';
import { classKeyOf, type Market } from '../../../shared/model/market.ts';
import type { Node } from '../../../shared/model/node.ts';
import { CLAIM_ANNOTATION, MACHINE } from '../../../shared/model/records/claims.ts';
import { selectsNode } from '../../../shared/model/requirements.ts';
import { sameTaint, UNREGISTERED_TAINT } from '../../../shared/model/taints.ts';
import type { EpochMs } from '../../../shared/model/time.ts';
import { claimFor } from '../../../shared/nodeclaims/decide/claim-for.ts';
import type { Launch } from '../../../shared/scheduling/schedule.ts';
import { ownershipIn } from './ownership.ts';

export interface AdoptionInput {
  readonly market: Market;
  /** By `classKey`. Listed before the cluster was read. */
  readonly candidates: ReadonlyMap<string, readonly Machine[]>;
}

export interface MachineAdoption {
  readonly machine: Machine;
  readonly pool: NodePool;
  /** Set if it is already open to pods. */
  readonly openNode?: Node;
}

/** A label that a pool gives its nodes, where the group does not. */
const isCustom = (key: string): boolean => !/(^|\.)(kubernetes\.io|karpenter\.sh|joiner\.sh)\//.test(key);

/** The pool that has most of the group's nodes, since a rollout replaces those. Then one that changes the Node least. */
function poolFor(labels: Labels, pools: readonly NodePool[], claims: readonly NodeClaim[]): NodePool | undefined {
  const siblings = claims.filter(({ metadata }) => typeNameOf(metadata.labels) === typeNameOf(labels));
  const countIn = ({ metadata }: NodePool) =>
    siblings.filter((claim) => claim.metadata.labels[LABEL.nodePool] === metadata.name).length;
  const taintsOf = ({ spec }: NodePool) => spec.template.spec.taints?.length ?? 0;

  const admits = ({ spec: { template } }: NodePool) =>
    selectsNode(
      template.spec.requirements.filter(({ key }) => key in labels || !isCustom(key)),
      labels,
    ) && Object.entries(template.metadata?.labels ?? {}).every(([key, value]) => (labels[key] ?? value) === value);
  return pools
    .filter(admits)
    .sort(
      (a, b) =>
        countIn(b) - countIn(a) ||
        Number(a.spec.replicas !== undefined) - Number(b.spec.replicas !== undefined) ||
        taintsOf(a) - taintsOf(b) ||
        (b.spec.weight ?? 0) - (a.spec.weight ?? 0) ||
        a.metadata.name.localeCompare(b.metadata.name),
    )[0];
}

/** Gives each machine that has no claim the pool that will look after it. One that no pool allows is left as it is. */
export function decideAdoptions(
  { market, candidates }: AdoptionInput,
  view: ClusterView,
  clusterUid: string,
): MachineAdoption[] {
  const isOwned = ownershipIn(view);
  const unowned = [...candidates].flatMap(([key, machines]) =>
    machines.filter((each) => !isOwned(each)).map((machine) => ({ key, machine })),
  );
  return [...Map.groupBy(unowned, ({ machine }) => machine.id).values()].flatMap((sightings) => {
    const keys = sightings.map(({ key }) => key);
    const [{ machine } = { machine: undefined }] = sightings;
    const type = keys.flatMap((key) => market.get(key)?.types ?? []).find(({ name }) => name === machine?.instanceType);
    const [offering] = type?.offerings ?? [];
    if (!machine || !type || !offering) return [];
    const pools = view.pools.filter((pool) => keys.includes(classKeyOf(pool)) && !pool.metadata.deletionTimestamp);
    const pool = poolFor({ ...type.labels, ...offering.labels }, pools, view.claims);
    const node = view.nodes.find(({ providerId }) => providerId !== undefined && providerId === machine.providerId);
    if (!pool || node?.deletedAt !== undefined) return [];
    const openNode = node?.taints.some((taint) => sameTaint(taint, UNREGISTERED_TAINT)) ? undefined : node;
    return {
      machine: { ...machine, clusterUid, zone: offering.zone, capacityType: offering.capacityType },
      pool,
      openNode,
    };
  });
}

/** The claim starts with its machine's record, so that launch completes it and never buys for it. */
export function claimOfAdoption({ machine, pool, openNode }: MachineAdoption, now: EpochMs): KubeObject {
  const { id, instanceType, zone, capacityType, traits, launchedAt } = machine;
  const { requirements, taints, startupTaints } = pool.spec.template.spec;
  const labels = { ...openNode?.labels };
  const custom = requirements.flatMap(({ key, operator, values = [] }) =>
    operator === 'In' && isCustom(key) ? [[key, values.find((each) => each === labels[key]) ?? values[0]]] : [],
  );
  const launch: Launch = {
    ...{
      nodePool: pool.metadata.name,
      instanceType,
      zone,
      capacityType,
      pricePerHour: 0,
      alternatives: [],
      requests: {},
      pods: [],
    },
    requirements: [...requirements, { key: LABEL.typeName, operator: 'In', values: [instanceType] }],
    labels: { ...Object.fromEntries(custom), [LABEL.typeName]: instanceType },
  };
  const annotations = { ...MACHINE.write({ id, launchedAt: now, traits }), [CLAIM_ANNOTATION.found]: 'true' };
  // The name is the machine's own, so that a second try makes no second claim.
  const claim = claimFor(launch, pool, {
    name: `${pool.metadata.name}-${digest([id, launchedAt]).slice(0, 8)}`,
    annotations,
  });
  // Neither may be put on a Node that runs pods: nothing would lift the one, and the other would evict them.
  const own = openNode
    ? { startupTaints: undefined, taints: taints?.filter(({ effect }) => effect !== 'NoExecute') }
    : { startupTaints, taints };
  return { ...claim, spec: { ...Object(claim.spec), ...own } };
}
