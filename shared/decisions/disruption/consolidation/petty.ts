import { groupBy } from '../../../model/group-by.ts';
import { sumBy } from '../../../model/ranking.ts';
import { disruptionCost } from '../disruption-cost.ts';
import { type Candidate, isCandidate, podsOf, totalPrice } from '../fleet.ts';
import { type Hold, poolNamed } from '../kept.ts';
import { dollars, percent } from '../move.ts';
import type { Slate } from '../slate.ts';
import type { Bargain } from './appraise.ts';
import { leastPriceOf } from './price-guide.ts';

/** So few evictions are worth any saving that reaches the pool's minimum. */
const FEW_PODS = 5;
/** Beyond that, each eviction should save this share of what the pool's average pod costs. */
const SHARE_OF_A_POD = 0.4;
/** Whole pods, spread by kube-scheduler, cost at least about this much more than their bare resources. */
const PACKING_LOSS = 1.05;

/**
 * The last few percent of a pool's price cost most of the evictions. So a replacement that evicts many pods for
 * little is made only while the pool as a whole has its minimum saving to gain. `bargains` are in order of merit.
 */
export function pettyFinder(
  { fleet, floor }: Slate,
  bargains: readonly Bargain[],
  searched: readonly Candidate[],
): (bargain: Bargain) => Hold | undefined {
  const counted = new Set<Candidate>();
  const apart = bargains.filter(
    ({ nodes }) => !nodes.some((node) => counted.has(node)) && nodes.every((node) => counted.add(node)),
  );
  const found = groupBy(apart, ({ nodes }) => nodes[0]?.policy);
  const seen = groupBy(new Set([...searched, ...counted]), ({ policy }) => policy);
  const floors = new Map(
    fleet.policies.map((policy) => {
      const all = fleet.inPool(policy.name);
      const gain = sumBy(found.get(policy) ?? [], ({ savingPerHour }) => savingPerHour);
      const nodes = all.filter(isCandidate);
      // Bargains count the same free room many times over, so their sum can promise what no fleet could give.
      const isClose =
        gain < policy.minSaving * totalPrice(seen.get(policy) ?? []) ||
        (policy.minSaving > 0 &&
          totalPrice(nodes) * (1 - policy.minSaving) < PACKING_LOSS * leastPriceOf(floor().planner, nodes));
      return [policy, isClose ? (SHARE_OF_A_POD * totalPrice(all)) / disruptionCost(all) : 0];
    }),
  );

  return ({ nodes, schedule, merit, savingPerHour }) => {
    const policy = nodes[0]?.policy;
    const evictions = podsOf(nodes).length;
    if (!policy || schedule.launch.length === 0 || evictions <= FEW_PODS || merit >= (floors.get(policy) ?? 0))
      return undefined;
    const trade = `Replacing it would evict ${evictions} pods to save ${dollars(savingPerHour)} an hour`;
    const reason = `${trade}, and NodePool ${policy.name} as a whole has less than ${percent(policy.minSaving)} left to gain.`;
    return { code: 'TooManyEvictions', reason, holder: poolNamed(policy.name) };
  };
}
