import { type Pod, podKey } from '../../../../shared/model/pod.ts';
import { sumBy } from '../../../../shared/model/ranking.ts';
import { isConsolidation } from '../../../../shared/model/records/moves.ts';
import { type EpochMs, SECOND_MS } from '../../../../shared/model/time.ts';
import { disruptionCost, evictionCost } from '../../../../shared/scheduling/cost/eviction-cost.ts';
import { TREND } from '../../../../shared/scheduling/tuning.ts';
import { podNamed } from '../../../../shared/workloads/pod-rules.ts';
import { changedALittleSince, changesSlowly } from '../demand-trend.ts';
import type { DisruptionPlan } from '../disruption-plan.ts';
import { ROUND_KEPT_MS, SUCCESSOR_MS } from '../history.ts';
import { type Candidate, podsOf, totalPrice } from '../inventory.ts';
import { type Hold, poolNamed } from '../kept.ts';
import { dollars } from '../move.ts';
import { evictedSince, evictedThisWeek, podsIn } from './eviction-count.ts';

const isSlowToMove = ({ volumeClaims, slowStartMs }: Pod): boolean =>
  volumeClaims !== undefined || slowStartMs !== undefined;

/**
 * A steady pool may take several moves to settle after one change, but the next change starts no more for a moved pod.
 * Where workloads change by the second, a successor cannot be told from a pod that they made themselves.
 */
export function justMovedHold(
  { rounds, demand, trendOf, now }: DisruptionPlan,
  { policy: { name }, movable }: Candidate,
): Hold | undefined {
  const isSlow = changesSlowly(demand, name, now);
  if (!isSlow && trendOf(name)) return undefined;
  for (const { at, shapes } of rounds.filter((round) => now < round.at + ROUND_KEPT_MS)) {
    if (!isSlow && !changedALittleSince(demand, name, at)) continue;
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

interface Terms {
  /** What each eviction must save, in dollars an hour, in a move of this many pods. */
  perEviction(pods: number): number;
  readonly why: string;
  readonly until: EpochMs;
}

function quickTerms({ trendOf, inventory }: DisruptionPlan, pool: string, buys: boolean): Terms | undefined {
  const trend = trendOf(pool);
  if (!trend) return undefined;
  const all = inventory.inPool(pool);
  const factor = (buys ? TREND.replacementFactor : 1) * TREND.savingPerEviction[trend.direction];
  return {
    perEviction: () => (factor * totalPrice(all)) / disruptionCost(all),
    why: `their demand is ${trend.direction}`,
    until: trend.steadyAt,
  };
}

/**
 * Nodes that fit this hour's demand a little better will not fit tonight's, so only waste that outlasts a day's swing is
 * worth a move that saves little. A week's moves evict fewer pods than the pool has, and the last of those must save most.
 */
function slowTerms({ demand, rounds, moves, now }: DisruptionPlan, pool: string): Terms | undefined {
  const known = demand?.pools[pool]?.overpayment;
  const { at = now, since = now, latest = 0, mean = 0, pods: usual = 0, podPrice } = known ?? {};
  const { gross, lastingMs, measuredEveryMs } = TREND.overpayment;
  if (podPrice === undefined || Math.min(latest, mean) > gross) return undefined;
  const chosen = moves
    .flatMap(({ reason, members }) => (isConsolidation(reason) ? members : []))
    .filter(({ policy }) => policy?.name === pool);
  const spent = podsIn(evictedThisWeek(known, evictedSince(known, rounds, pool), now)) + podsOf(chosen).length;
  const { least, perShareMoved, mostMoved } = TREND.slowEvictions;
  return {
    perEviction(pods) {
      const moved = (spent + pods) / usual;
      if (moved > mostMoved) return Infinity;
      return now < since + lastingMs ? podPrice * Math.max(least, perShareMoved * moved) : 0;
    },
    why: `it has had ${spent} evictions for price this week, for about ${Math.round(usual)} pods`,
    until: at + measuredEveryMs,
  };
}

/** In a pool whose workloads keep changing, why a move that saves this much would not repay its evictions. */
export function paybackHold(
  plan: DisruptionPlan,
  nodes: readonly Candidate[],
  saving: number,
  buys = false,
): Hold | undefined {
  const name = nodes[0]?.policy.name ?? '';
  const terms = changesSlowly(plan.demand, name, plan.now) ? slowTerms(plan, name) : quickTerms(plan, name, buys);
  const pods = podsOf(nodes);
  const evictions = sumBy(pods, (pod) => evictionCost(pod) * (isSlowToMove(pod) ? TREND.slowPodFactor : 1));
  if (!terms || evictions === 0 || saving >= evictions * terms.perEviction(pods.length)) return undefined;
  const trade = `Moving ${pods.length} pods would save at most ${dollars(saving)} an hour`;
  const reason = `${trade}, and not for long: the workloads of NodePool ${name} keep changing, and ${terms.why}.`;
  return { code: 'WouldNotRepay', reason, holder: poolNamed(name), until: terms.until };
}
