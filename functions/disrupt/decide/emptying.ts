import { isFinished, type Pod } from '../../../shared/model/pod.ts';
import { sumBy } from '../../../shared/model/ranking.ts';
import { sumResources } from '../../../shared/model/resources.ts';
import { EMPTYING_TAINT, sameTaint } from '../../../shared/model/taints.ts';
import { disruptionCost } from '../../../shared/scheduling/cost/eviction-cost.ts';
import { TREND } from '../../../shared/scheduling/tuning.ts';
import { consolidateAfterHold } from './consolidate-after.ts';
import type { DisruptionPlan } from './disruption-plan.ts';
import { type Candidate, isCandidate, isLeaving, type Member } from './inventory.ts';
import type { Hold } from './kept.ts';

/** How full its fuller resource is. */
const fullnessOf = ({ node, pods }: Candidate): number => {
  const used = sumResources(
    pods.filter((pod) => !isFinished(pod) && pod.deletedAt === undefined).map(({ shape }) => shape.requests),
  );
  return Math.max(...['cpu', 'memory'].map((name) => (used[name] ?? 0) / (node.allocatable[name] || 1)));
};

function mayGo({ blockers, holds, now }: DisruptionPlan, node: Candidate): boolean {
  if (!holds.has(node) || isLeaving(node) || node.move) return false;
  const hold = blockers.blockerOf(node, 'Underutilized');
  return (
    (!hold || hold.passing === true) &&
    (consolidateAfterHold(node, now)?.code ?? 'ConsolidateAfter') === 'ConsolidateAfter'
  );
}

/**
 * kube-scheduler spreads new pods over all nodes, so none empties by itself, and moved pods land on the next node to go.
 * In a pool whose workloads keep changing, this names the nodes that cost most for their pods, which new pods should avoid.
 */
export function nodesToEmpty(plan: DisruptionPlan, staying: ReadonlyMap<Member, Hold>): Set<Member> {
  const chosen = new Set<Member>();
  const meritOf = (node: Candidate) =>
    ((node.pricePerHour ?? 0) / disruptionCost([node])) * (isEmptying(node) ? TREND.emptyingLead : 1);
  for (const { name } of plan.inventory.policies.filter((policy) => plan.trendOf(policy.name))) {
    const nodes = plan.inventory
      .inPool(name)
      .filter(isCandidate)
      .filter((node) => !staying.has(node) && mayGo(plan, node));
    let spare = TREND.emptyingShare * sumBy(nodes, (node) => (node.pricePerHour ?? 0) * (1 - fullnessOf(node)));
    for (const { node } of nodes
      .map((each) => ({ node: each, merit: meritOf(each) }))
      .sort((a, b) => b.merit - a.merit)) {
      if (spare <= 0) break;
      spare -= node.pricePerHour ?? 0;
      chosen.add(node);
    }
  }
  return chosen;
}

export const isEmptying = ({ node }: Member): boolean =>
  node?.taints.some((taint) => sameTaint(taint, EMPTYING_TAINT)) ?? false;

/** Only a ReplicaSet reads the mark, and a user's own value always stands. */
export function needsMarkChanged({ owner, deletionMark, deletedAt }: Pod, isNodeEmptying: boolean): boolean {
  if (deletedAt !== undefined) return false;
  return isNodeEmptying ? deletionMark === undefined && owner?.kind === 'ReplicaSet' : deletionMark === 'joiner';
}
