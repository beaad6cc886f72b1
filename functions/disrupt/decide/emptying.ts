import { memo } from '../../../shared/model/memo.ts';
import { DELETION_MARKS, isFinished, type Pod } from '../../../shared/model/pod.ts';
import { sumBy } from '../../../shared/model/ranking.ts';
import { sumResources } from '../../../shared/model/resources.ts';
import { EMPTYING_TAINT, sameTaint } from '../../../shared/model/taints.ts';
import { disruptionCost } from '../../../shared/scheduling/cost/eviction-cost.ts';
import { boughtBy } from '../../../shared/scheduling/cost/margin.ts';
import { TREND } from '../../../shared/scheduling/tuning.ts';
import { consolidateAfterHold } from './consolidate-after.ts';
import { paidSaving } from './consolidation/paid-saving.ts';
import { changesSlowly } from './demand-trend.ts';
import type { DisruptionPlan } from './disruption-plan.ts';
import { type Candidate, isCandidate, isLeaving, type Member, totalPrice } from './inventory.ts';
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

/** Commitments pay for most of such a node, so to empty it would save little. Nodes of one offering share the answer. */
function commitmentCheck(plan: DisruptionPlan): (node: Candidate) => boolean {
  const known = new Map<string, boolean>();
  return (node) =>
    plan.inventory.pricing !== undefined &&
    memo(
      known,
      JSON.stringify(boughtBy(node.claim)),
      () => (paidSaving(plan, [node], []) ?? 0) < (node.pricePerHour ?? 0) / 2,
    );
}

/** Which nodes of a pool are to empty first, and how many. */
interface EmptyingOrder {
  meritOf(node: Candidate): number;
  /** Into `DELETION_MARKS`. */
  rankOf(node: Candidate): number;
  /** Of the pool's price: the least whose pods are marked. */
  readonly leastShare: number;
  /** Times the pool's unused room: how much is tainted. */
  readonly taintedShare: number;
}

/** Where changes are quick, moves do most of the emptying, and these are the nodes that they will take. */
const DEAREST_FIRST: EmptyingOrder = {
  meritOf: (node) => (node.pricePerHour ?? 0) / disruptionCost([node]),
  rankOf: () => 0,
  leastShare: 0,
  taintedShare: TREND.emptyingShare,
};

/** Where they are slow, scale-downs do it. Unranked, one would take from the most crowded node, and empty none. */
const FEWEST_PODS_FIRST: EmptyingOrder = {
  meritOf: (node) => 1 / disruptionCost([node]),
  rankOf: ({ movable }) => Math.max(0, DELETION_MARKS.length - 1 - Math.floor(Math.log2(movable.length || 1))),
  leastShare: TREND.slowEmptyingShare,
  // Among nodes that are all tainted, a new pod would go to the emptiest.
  taintedShare: 1,
};

export interface Emptying {
  /** Of its pods' marks. */
  readonly rank: number;
  readonly tainted: boolean;
}

/**
 * kube-scheduler spreads new pods over all nodes, so none empties by itself, and moved pods land on the next node to go.
 * In a pool whose workloads keep changing, this names the nodes that scale-downs should take from, and new pods avoid.
 */
export function nodesToEmpty(plan: DisruptionPlan, staying: ReadonlyMap<Member, Hold>): Map<Member, Emptying> {
  const chosen = new Map<Member, Emptying>();
  const isCommitted = commitmentCheck(plan);
  for (const { name } of plan.inventory.policies.filter((policy) => plan.trendOf(policy.name))) {
    const { meritOf, rankOf, leastShare, taintedShare } = changesSlowly(plan.demand, name, plan.now)
      ? FEWEST_PODS_FIRST
      : DEAREST_FIRST;
    const nodes = plan.inventory
      .inPool(name)
      .filter(isCandidate)
      .filter((node) => !staying.has(node) && mayGo(plan, node) && !isCommitted(node));
    const unused = sumBy(nodes, (node) => (node.pricePerHour ?? 0) * (1 - fullnessOf(node)));
    const wanted = Math.max(TREND.emptyingShare * unused, leastShare * totalPrice(nodes));
    const ranked = nodes.map((node) => ({ node, merit: meritOf(node) * (isEmptying(node) ? TREND.emptyingLead : 1) }));
    let price = 0;
    for (const { node } of ranked.sort((a, b) => b.merit - a.merit)) {
      if (price >= wanted) break;
      chosen.set(node, { rank: rankOf(node), tainted: price < taintedShare * unused });
      price += node.pricePerHour ?? 0;
    }
  }
  return chosen;
}

export const isEmptying = ({ node }: Member): boolean =>
  node?.taints.some((taint) => sameTaint(taint, EMPTYING_TAINT)) ?? false;

/** Only a ReplicaSet reads the mark, and a user's own value always stands. */
export function needsMarkChanged(
  { owner, deletionMark, deletionRank = 0, deletedAt }: Pod,
  rank: number | undefined,
): boolean {
  if (deletedAt !== undefined || deletionMark === 'user') return false;
  return deletionMark === 'joiner' ? deletionRank !== rank : rank !== undefined && owner?.kind === 'ReplicaSet';
}
