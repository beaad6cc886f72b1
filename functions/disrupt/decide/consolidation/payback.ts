import { type Pod, podKey } from '../../../../shared/model/pod.ts';
import { sumBy } from '../../../../shared/model/ranking.ts';
import { SECOND_MS } from '../../../../shared/model/time.ts';
import { disruptionCost, evictionCost } from '../../../../shared/scheduling/cost/eviction-cost.ts';
import { TREND } from '../../../../shared/scheduling/tuning.ts';
import { podNamed } from '../../../../shared/workloads/pod-rules.ts';
import { changesSlowlyUntil } from '../demand-trend.ts';
import type { DisruptionPlan } from '../disruption-plan.ts';
import { ROUND_KEPT_MS, SUCCESSOR_MS } from '../history.ts';
import { type Candidate, podsOf, totalPrice } from '../inventory.ts';
import { type Hold, poolNamed } from '../kept.ts';
import { dollars } from '../move.ts';

const isSlowToMove = ({ volumeClaims, slowStartMs }: Pod): boolean =>
  volumeClaims !== undefined || slowStartMs !== undefined;

/** Where workloads change by the second, a successor cannot be told from a pod that they made themselves. */
export function justMovedHold(
  { rounds, demand, now }: DisruptionPlan,
  { policy, movable }: Candidate,
): Hold | undefined {
  if (!changesSlowlyUntil(demand, policy.name, now)) return undefined;
  for (const { at, shapes } of rounds.filter((round) => now < round.at + ROUND_KEPT_MS)) {
    // Creation times are in whole seconds.
    const pod = movable.find(
      ({ createdAt, shape }) =>
        createdAt > at - SECOND_MS && createdAt < at + SUCCESSOR_MS && shapes.includes(shape.id),
    );
    if (pod)
      return {
        code: 'WouldNotRepay',
        reason: `Pod ${podKey(pod)} was moved within the last hour.`,
        holder: podNamed(pod),
        until: at + ROUND_KEPT_MS,
      };
  }
  return undefined;
}

/** In a pool whose workloads keep changing, why a move that saves this much would not repay its evictions. */
export function paybackHold(
  plan: DisruptionPlan,
  nodes: readonly Candidate[],
  saving: number,
  buys = false,
): Hold | undefined {
  const name = nodes[0]?.policy.name ?? '';
  const trend = plan.trendOf(name);
  // Where changes are slow, `overpaymentHold` has judged the pool as a whole.
  if (!trend || changesSlowlyUntil(plan.demand, name, plan.now)) return undefined;
  const [all, pods] = [plan.inventory.inPool(name), podsOf(nodes)];
  const cost =
    (buys ? TREND.replacementFactor : 1) *
    sumBy(pods, (pod) => evictionCost(pod) * (isSlowToMove(pod) ? TREND.slowPodFactor : 1));
  if (saving < (cost * TREND.savingPerEviction[trend.direction] * totalPrice(all)) / disruptionCost(all)) {
    const trade = `Moving ${pods.length} pods would save at most ${dollars(saving)} an hour`;
    const reason = `${trade}, and not for long: the workloads of NodePool ${name} keep changing, and their demand is ${trend.direction}.`;
    return { code: 'WouldNotRepay', reason, holder: poolNamed(name), until: trend.steadyAt };
  }
  return undefined;
}
