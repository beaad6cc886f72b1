import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import { sleepingPools } from '../../../shared/model/capacity/sleep.ts';
import { isBackendOf, type Webhook } from '../../../shared/model/capacity/webhooks.ts';
import type { ClusterView, Workload } from '../../../shared/model/cluster-view.ts';
import { KIND } from '../../../shared/model/kinds.ts';
import { LABEL } from '../../../shared/model/labels.ts';
import { once } from '../../../shared/model/memo.ts';
import { isWorkloadPod, ownerKey, type Pod, podKey } from '../../../shared/model/pod.ts';
import { removalOf } from '../../../shared/model/records/claims.ts';
import type { Moment } from '../../../shared/model/settings.ts';
import { type EpochMs, MINUTE_MS, SECOND_MS } from '../../../shared/model/time.ts';
import type { PodRules } from '../../../shared/workloads/pod-rules.ts';
import { type DrainBlocker, isCritical } from './drain.ts';

/** Time for disrupt to have chosen every node, and for controllers to have made their pods again. */
const LEAST_WAIT_MS = 10 * SECOND_MS;
/** Beyond its grace period. Something that is stuck must not keep a cluster up all night. */
const MOST_WAIT_MS = 5 * MINUTE_MS;

export const isFallingAsleep = (claim: NodeClaim | undefined): boolean =>
  !!claim && removalOf(claim)?.reason === 'Asleep';

/** How a drain differs when its pool is asleep. */
export interface SleepingDrain {
  /** When PDBs stop holding its pods. */
  readonly budgetsEndAt?: EpochMs;
  /** Whatever detaches its volumes may be asleep by then. They come free with the machine's end. */
  readonly waitsUntil: EpochMs;
  blockerOf(pod: Pod): DrainBlocker | undefined;
}

export interface SleepInput {
  readonly view: ClusterView;
  readonly rules: PodRules;
  readonly webhooks?: readonly Webhook[];
  readonly attachments?: ReadonlyMap<string, readonly string[]>;
}

/**
 * Webhooks and critical pods leave last of the whole cluster. The other pods' successors are then admitted while the
 * webhooks still run, and wait as Pending pods, which tell Joiner what to buy when it wakes.
 */
export function sleepingDrainFinder(
  input: SleepInput,
  at: Moment,
): (claim: NodeClaim | undefined) => SleepingDrain | undefined {
  const { view, rules, webhooks = [], attachments } = input;
  const asleep = once(() => sleepingPools(view.pools, at));
  const leavesLast = (pod: Pod) => isCritical(pod) || webhooks.some((webhook) => isBackendOf(webhook, pod));

  const othersHaveLeft = once(() => {
    const nodes = new Set(view.claims.filter(isFallingAsleep).flatMap(({ status }) => status.nodeName ?? []));
    const left = view.pods.filter((pod) => nodes.has(pod.nodeName ?? '') && isWorkloadPod(pod));
    const mounting = new Set(left.filter(({ volumeClaims }) => volumeClaims).map(({ nodeName }) => nodeName));
    const isRemade = (workload: Workload) =>
      workload.kind !== KIND.replicaSet.kind ||
      rules.replicas.ownedBy(ownerKey(workload.namespace, workload)).pods.length >= workload.replicas;
    const isDetached = (node: string) => mounting.has(node) || !attachments?.get(node)?.length;
    return left.every(leavesLast) && view.workloads.every(isRemade) && [...nodes].every(isDetached);
  });

  return (claim) => {
    if (!claim || !isFallingAsleep(claim)) return undefined;
    const since = removalOf(claim)?.at ?? 0;
    const sleep = asleep().get(claim.metadata.labels[LABEL.nodePool] ?? '');
    const waitsUntil = since + (sleep?.graceMs ?? 0) + MOST_WAIT_MS;
    return {
      budgetsEndAt: sleep?.graceMs === undefined ? undefined : since + sleep.graceMs,
      waitsUntil,
      blockerOf(pod) {
        if (!sleep || !isWorkloadPod(pod) || !leavesLast(pod) || at.now >= waitsUntil) return undefined;
        if (at.now >= since + LEAST_WAIT_MS && othersHaveLeft()) return undefined;
        const reason = `Pod ${podKey(pod)} leaves last, since other pods may need it while they stop.`;
        return { reason, lasting: false };
      },
    };
  };
}
