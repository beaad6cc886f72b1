import { z } from 'zod';
import type { Report } from '../../events/report.ts';
import type { ClusterConfig, Mode } from '../deployment/cluster-config.ts';
import { listIfServed } from '../kube/client.ts';
import type { Kube } from '../kube/kube.ts';
import { holdLease, isLive, type Lease, lease } from '../kube/lease.ts';
import { nodeClassRef } from '../model/api/node-claim.ts';
import { KIND, type KubeObject } from '../model/kinds.ts';
import { MINUTE_MS, SECOND_MS } from '../model/time.ts';
import type { CacheType } from '../platform/ports.ts';
import { classKindOf } from '../providers/registry.ts';
import type { StatePorts } from '../state/backends/backends.ts';

/** Names both the ConfigMap that holds the operator's switches and the Lease that says whose cluster this is. */
export const CONTROL = { namespace: 'joiner-system', name: 'joiner' } as const;
export const KARPENTER_LEASE = 'karpenter-leader-election';

/** The ConfigMap's data. `joiner pause`, `resume`, `adopt` and `release` write it. */
export const switches = z.object({
  /** "true" or "false". Any other text pauses too: a slip of the hand must not let disruption go on. */
  paused: z.string().optional(),
  /** "adopted" or "released". */
  ownership: z.string().optional(),
});
export type Switches = z.infer<typeof switches>;

export const isPaused = ({ paused = 'false' }: Switches): boolean => !['false', ''].includes(paused.toLowerCase());

export async function readSwitches(kube: Kube): Promise<Switches> {
  return switches.parse((await kube.get(KIND.configMap, CONTROL))?.data ?? {});
}

const OWN_LEASE = { durationMs: 10 * MINUTE_MS, renewAfterMs: 2 * MINUTE_MS };

export type OtherController = Extract<Report, { reason: 'ClusterOnlyObserved' }>;

const heldBy = (code: OtherController['facts']['code'], message: string): OtherController => ({
  reason: 'ClusterOnlyObserved',
  message: `Joiner only observes this cluster. ${message}`,
  regarding: [],
  facts: { code },
});

const claimClass = z.object({ spec: z.object({ nodeClassRef }) });

export function isKarpenters(claim: KubeObject): boolean {
  const ref = claimClass.safeParse(claim).data?.spec.nodeClassRef;
  const annotations = Object.keys(Object(claim.metadata.annotations));
  const stamped = annotations.includes('karpenter.sh/nodepool-hash');
  return stamped && !annotations.some((key) => key.startsWith('joiner.sh/')) && !!ref && !!classKindOf(ref);
}

export const listLeases = async (kube: Kube): Promise<Lease[]> =>
  (await kube.list(KIND.lease, { fieldSelector: 'metadata.namespace!=kube-node-lease' })).map((each) =>
    lease.parse(each),
  );

/** Whether Karpenter's Lease keeps Joiner out. */
export function karpenterAmong(leases: readonly Lease[], adopted: boolean, now: number): OtherController | undefined {
  const karpenters = leases.filter(({ metadata }) => metadata.name === KARPENTER_LEASE);
  const running = karpenters.find((each) => isLive(each, now));
  if (running) {
    const where = `${running.metadata.namespace}/${KARPENTER_LEASE}`;
    return heldBy('KarpenterRunning', `Karpenter holds Lease ${where}. Scale it to zero, then run "joiner adopt".`);
  }
  if (!adopted && karpenters.length > 0) {
    return heldBy('KarpenterInstalled', 'Karpenter has run here, and may again. Run "joiner adopt" to take over.');
  }
  return undefined;
}

/** Says who else owns the cluster. If no one does, it takes or renews the Lease that tells others so. */
async function contest(ports: StatePorts, kube: Kube, adopted: boolean): Promise<OtherController | undefined> {
  const leases = await listLeases(kube);
  const now = ports.clock.now();
  const karpenter = karpenterAmong(leases, adopted, now);
  if (karpenter) return karpenter;

  const own = leases.find(({ metadata }) => metadata.namespace === CONTROL.namespace && metadata.name === CONTROL.name);
  const held = own?.spec.holderIdentity === ports.controllerId && isLive(own, now);
  if (!adopted && !held && (await listIfServed(kube, KIND.nodeClaim)).some(isKarpenters)) {
    return heldBy('KarpenterClaims', 'It has NodeClaims that Karpenter made. Run "joiner adopt" to take them over.');
  }
  const holder = await holdLease(kube, own, { ...CONTROL, ...OWN_LEASE, identity: ports.controllerId, now });
  if (holder === ports.controllerId) return undefined;
  const where = `${CONTROL.namespace}/${CONTROL.name}`;
  return heldBy(
    'OtherDeployment',
    `Deployment ${holder} holds Lease ${where}. Remove the cluster from one of the two.`,
  );
}

/** Shorter than a restarted Karpenter takes to fill its caches and act. */
const OTHER_CONTROLLERS: CacheType<OtherController | undefined> = { lifeMs: 10 * SECOND_MS };

export interface Control {
  readonly mode: Mode;
  readonly paused: boolean;
  /** Why `mode` is lower than the configured one. */
  readonly otherController?: OtherController;
}

/** What Joiner may do in a cluster right now. */
export async function controlOf(
  ports: StatePorts,
  cluster: ClusterConfig,
  kube: Kube,
  set: Switches,
): Promise<Control> {
  const paused = isPaused(set);
  if (cluster.mode === 'observe') return { mode: 'observe', paused };
  const adopted = set.ownership === 'adopted';
  const found =
    set.ownership === 'released'
      ? heldBy('Released', 'It was handed back with "joiner release". Run "joiner adopt" to take over again.')
      : await ports.cache(OTHER_CONTROLLERS).get(`${cluster.name} ${adopted}`, () => contest(ports, kube, adopted));
  return { mode: found ? 'observe' : cluster.mode, paused, otherController: found };
}
