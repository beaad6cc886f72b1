import { z } from 'zod';
import type { Report } from '../../events/report.ts';
import type { ClusterConfig, Mode } from '../deployment/cluster-config.ts';
import { listIfServed } from '../kube/client.ts';
import type { Kube } from '../kube/kube.ts';
import { holdLease, isLive, type Lease, lease } from '../kube/lease.ts';
import { nodeClassRef } from '../model/api/node-claim.ts';
import { KIND, type KubeObject } from '../model/kinds.ts';
import { fullPauseOn, type Pause, pausesIn } from '../model/pauses.ts';
import { type ClaimRecord, claimRecord } from '../model/records/claims.ts';
import { MINUTE_MS, SECOND_MS } from '../model/time.ts';
import type { CacheType } from '../platform/ports.ts';
import { classKindOf } from '../providers/registry.ts';
import type { StatePorts } from '../state/backends/backends.ts';

/** Names both the ConfigMap that holds the operator's switches and the Lease that says whose cluster this is. */
export const CONTROL = { namespace: 'joiner-system', name: 'joiner' } as const;
export const KARPENTER_LEASE = 'karpenter-leader-election';

/** The ConfigMap's data. `joiner pause`, `resume`, `adopt` and `release` write it. */
export const switches = z
  .object({
    /** "adopted" or "released". */
    ownership: z.string().optional(),
    // The other keys are pauses, which `pausesIn` reads.
  })
  .catchall(z.string());
export type Switches = z.infer<typeof switches>;

/** On the Lease: where this cluster's history is, so that `joiner why` finds it from a kubeconfig. */
export const HISTORY_PLACE: ClaimRecord<{ cluster: string; bucket: string; region: string }> = claimRecord(
  'joiner.sh/history',
  z.object({ cluster: z.string(), bucket: z.string(), region: z.string() }),
);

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
async function contest(
  ports: StatePorts,
  cluster: string,
  kube: Kube,
  adopted: boolean,
): Promise<OtherController | undefined> {
  const leases = await listLeases(kube);
  const now = ports.clock.now();
  const karpenter = karpenterAmong(leases, adopted, now);
  if (karpenter) return karpenter;

  const own = leases.find(({ metadata }) => metadata.namespace === CONTROL.namespace && metadata.name === CONTROL.name);
  const held = own?.spec.holderIdentity === ports.controllerId && isLive(own, now);
  if (!adopted && !held && (await listIfServed(kube, KIND.nodeClaim)).some(isKarpenters)) {
    return heldBy('KarpenterClaims', 'It has NodeClaims that Karpenter made. Run "joiner adopt" to take them over.');
  }
  const annotations = ports.archivedAt && HISTORY_PLACE.write({ cluster, ...ports.archivedAt });
  const holder = await holdLease(kube, own, {
    ...CONTROL,
    ...OWN_LEASE,
    identity: ports.controllerId,
    now,
    annotations,
  });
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
  readonly pauses: readonly Pause[];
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
  const pauses = pausesIn(set, ports.clock.now());
  const paused = fullPauseOn(pauses) !== undefined;
  if (cluster.mode === 'observe') return { mode: 'observe', paused, pauses };
  const adopted = set.ownership === 'adopted';
  const found =
    set.ownership === 'released'
      ? heldBy('Released', 'It was handed back with "joiner release". Run "joiner adopt" to take over again.')
      : await ports
          .cache(OTHER_CONTROLLERS)
          .get(`${cluster.name} ${adopted}`, () => contest(ports, cluster.name, kube, adopted));
  return { mode: found ? 'observe' : cluster.mode, paused, pauses, otherController: found };
}
