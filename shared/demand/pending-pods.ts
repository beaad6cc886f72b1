import type { NodeClaim } from '../model/api/node-claim.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { LABEL } from '../model/labels.ts';
import { isDaemon, isFinished, isMirror, type Pod } from '../model/pod.ts';
import { hasBegunDraining, isGoing, isRequested, removalOf } from '../model/records/claims.ts';
import { drainDeadline, forcedOutAt } from '../model/records/drain-deadline.ts';
import { type EpochMs, earliest } from '../model/time.ts';
import type { StateNode } from '../scheduling/snapshot/state-nodes.ts';
import { PROVISIONING } from '../scheduling/tuning.ts';
import { createPodRules } from '../workloads/pod-rules.ts';
import { isRequestedPod } from './gangs/requests.ts';

/** Unbound pods that a new node could help. `untried` adds those that kube-scheduler has not turned down yet. */
export const unboundPods = (view: ClusterView, untried: boolean): Pod[] =>
  view.pods.filter(
    (pod) =>
      pod.nodeName === undefined &&
      (untried || isRequestedPod(pod) || (pod.unschedulableSince !== undefined && !pod.gated)) &&
      pod.deletedAt === undefined &&
      !isFinished(pod) &&
      !isDaemon(pod) &&
      !isMirror(pod),
  );

/** Terminate has yet to mark it as awaiting a move. Buying for it now would buy for its whole pool at once. */
function hasJustLostPool(claim: NodeClaim, { pools }: ClusterView): boolean {
  const name = claim.metadata.labels[LABEL.nodePool];
  const hasPool = pools.some(({ metadata }) => metadata.name === name && metadata.deletionTimestamp === undefined);
  return name !== undefined && !hasPool && !removalOf(claim) && !hasBegunDraining(claim);
}

/**
 * Pods on nodes that are being deleted. Nothing is bought for one that cannot leave yet. Nor, unless `untried`, for one
 * that a consolidation has found room for: packing it afresh could miss that room, and buy the saving back.
 */
export function displacedPods(
  view: ClusterView,
  stateNodes: readonly StateNode[],
  { now, untried }: { readonly now: EpochMs; readonly untried: boolean },
): { pods: Pod[]; nextFreedAt?: EpochMs } {
  const rules = createPodRules(view, now);
  const pods: Pod[] = [];
  const later: (EpochMs | undefined)[] = [];
  for (const { node, claim, pods: residents } of stateNodes) {
    if (!claim || !isGoing(claim, node)) continue;
    if (!untried && (removalOf(claim)?.reason === 'Underutilized' || hasJustLostPool(claim, view))) continue;
    const deadline = drainDeadline(claim);
    const blockerOf = isRequested(claim) ? rules.protectionOf : rules.blockerOf;
    for (const pod of residents.filter((each) => each.nodeName !== undefined && each.owner && rules.needsPlace(each))) {
      const blocker = blockerOf(pod);
      const freedAt = blocker?.lasting ? earliest([blocker.until, deadline && forcedOutAt(pod, deadline)]) : now;
      if (freedAt !== undefined && freedAt - PROVISIONING.leadMs <= now) pods.push(pod);
      else later.push(freedAt && freedAt - PROVISIONING.leadMs);
    }
  }
  return { pods, nextFreedAt: earliest(later) };
}
