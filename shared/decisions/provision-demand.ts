import { removalOf } from '../model/claim-records.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { isDaemon, isFinished, isMirror, type Pod } from '../model/pod.ts';
import { type EpochMs, earliest, MINUTE_MS } from '../model/time.ts';
import type { Site } from '../scheduling/cluster/sites.ts';
import { blockerFinder, isDrainable } from './blockers.ts';
import { drainDeadline, forcedOutAt } from './drain-deadline.ts';

/** How long before a held pod is freed or forced out its next node is bought: about one boot. */
const LEAD_MS = 2 * MINUTE_MS;

/** Unbound pods that a new node could help. `untried` adds those that kube-scheduler has not turned down yet. */
export const unboundPods = (view: ClusterView, untried: boolean): Pod[] =>
  view.pods.filter(
    (pod) =>
      pod.nodeName === undefined &&
      (untried || (pod.unschedulableSince !== undefined && !pod.gated)) &&
      pod.deletedAt === undefined &&
      !isFinished(pod) &&
      !isDaemon(pod) &&
      !isMirror(pod),
  );

/** Most owners make a pod's successor as soon as it starts to terminate. A StatefulSet waits until it has gone. */
const willComeBack = (pod: Pod): boolean =>
  pod.owner !== undefined &&
  !isDaemon(pod) &&
  isDrainable(pod) &&
  (pod.deletedAt === undefined || pod.owner.kind === 'StatefulSet');

/**
 * Pods on nodes that are being deleted. Nothing is bought for one that cannot leave yet. Nor, unless `untried`, for one
 * that a consolidation has found room for: packing it afresh could miss that room, and buy the saving back.
 */
export function displacedPods(
  view: ClusterView,
  sites: readonly Site[],
  { now, untried }: { readonly now: EpochMs; readonly untried: boolean },
): { pods: Pod[]; nextFreedAt?: EpochMs } {
  const blockerOf = blockerFinder(view.podDisruptionBudgets, now);
  const pods: Pod[] = [];
  const later: (EpochMs | undefined)[] = [];
  for (const { node, claim, pods: residents } of sites) {
    const isDeleted = claim && (claim.metadata.deletionTimestamp !== undefined || node?.deletedAt !== undefined);
    if (!isDeleted || (!untried && removalOf(claim)?.reason === 'Underutilized')) continue;
    const deadline = drainDeadline(claim);
    for (const pod of residents.filter((each) => each.nodeName !== undefined && willComeBack(each))) {
      const blocker = blockerOf(pod);
      const freedAt = blocker?.lasting ? earliest([blocker.until, deadline && forcedOutAt(pod, deadline)]) : now;
      if (freedAt !== undefined && freedAt - LEAD_MS <= now) pods.push(pod);
      else later.push(freedAt && freedAt - LEAD_MS);
    }
  }
  return { pods, nextFreedAt: earliest(later) };
}
