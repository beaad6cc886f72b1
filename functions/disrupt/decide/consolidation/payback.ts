import { type Pod, podKey } from '../../../../shared/model/pod.ts';
import { sumBy } from '../../../../shared/model/ranking.ts';
import { type EpochMs, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../../shared/model/time.ts';
import { disruptionCost, evictionCost } from '../../../../shared/scheduling/cost/eviction-cost.ts';
import { TREND } from '../../../../shared/scheduling/tuning.ts';
import { podNamed } from '../../../../shared/workloads/pod-rules.ts';
import type { Trend } from '../demand-trend.ts';
import type { DisruptionPlan } from '../disruption-plan.ts';
import { type Candidate, podsOf, totalPrice } from '../inventory.ts';
import { type Hold, poolNamed } from '../kept.ts';
import { dollars } from '../move.ts';

/** A drain has evicted its last pod by then, unless something holds it. */
const SUCCESSOR_MS = 3 * MINUTE_MS;

const isSlowToMove = ({ volumeClaims, slowStartMs }: Pod): boolean =>
  volumeClaims !== undefined || slowStartMs !== undefined;

/** A pod that is taken to have been moved for price a short while ago, and when it may be moved again. */
function lastMoved(
  { rounds, now }: DisruptionPlan,
  pods: readonly Pod[],
  { gapMs }: Trend,
): { pod: Pod; until: EpochMs } | undefined {
  const restMs = Math.min(HOUR_MS, TREND.restGaps * gapMs);
  // Where workloads change this fast, a successor cannot be told from a pod that they made themselves.
  if (gapMs < SUCCESSOR_MS) return undefined;
  for (const { at, shapes } of rounds.filter((round) => now < round.at + restMs)) {
    // Creation times are in whole seconds.
    const pod = pods.find(
      ({ createdAt, shape }) =>
        createdAt > at - SECOND_MS && createdAt < at + SUCCESSOR_MS && shapes.includes(shape.id),
    );
    if (pod) return { pod, until: at + restMs };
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
  if (!trend) return undefined;
  const [all, pods] = [plan.inventory.inPool(name), podsOf(nodes)];
  const cost =
    (buys ? TREND.replacementFactor : 1) *
    sumBy(pods, (pod) => evictionCost(pod) * (isSlowToMove(pod) ? TREND.slowPodFactor : 1));
  if (saving < (cost * TREND.savingPerEviction[trend.direction] * totalPrice(all)) / disruptionCost(all)) {
    const trade = `Moving ${pods.length} pods would save at most ${dollars(saving)} an hour`;
    const reason = `${trade}, and not for long: the workloads of NodePool ${name} keep changing, and their demand is ${trend.direction}.`;
    return { code: 'WouldNotRepay', reason, holder: poolNamed(name), until: trend.steadyAt };
  }
  const moved = lastMoved(plan, pods, trend);
  return (
    moved && {
      code: 'WouldNotRepay',
      reason: `Pod ${podKey(moved.pod)} was moved a short while ago.`,
      holder: podNamed(moved.pod),
      until: moved.until,
    }
  );
}
