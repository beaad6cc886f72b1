import { sumBy } from '../../../../shared/model/ranking.ts';
import { disruptionCost } from '../../../../shared/scheduling/cost/eviction-cost.ts';
import { CONSOLIDATION } from '../../../../shared/scheduling/tuning.ts';
import type { DisruptionPlan } from '../disruption-plan.ts';
import { type Candidate, isCandidate, podsOf, totalPrice } from '../inventory.ts';
import { type Hold, poolNamed } from '../kept.ts';
import { dollars, percent } from '../move.ts';
import type { ConsolidationOption } from './evaluate.ts';
import { leastPriceOf } from './price-guide.ts';

/**
 * The last few percent of a pool's price cost most of the evictions. So a replacement that evicts many pods for
 * little is made only while the pool as a whole has its minimum saving to gain. `options` are in order of merit.
 */
export function savingPerEvictionCheck(
  { inventory, freeRoom }: DisruptionPlan,
  options: readonly ConsolidationOption[],
  searched: readonly Candidate[],
): (option: ConsolidationOption) => Hold | undefined {
  const counted = new Set<Candidate>();
  const apart = options.filter(
    ({ nodes }) => !nodes.some((node) => counted.has(node)) && nodes.every((node) => counted.add(node)),
  );
  const found = Map.groupBy(apart, ({ nodes }) => nodes[0]?.policy);
  const seen = Map.groupBy(new Set([...searched, ...counted]), ({ policy }) => policy);
  const leastMerits = new Map(
    inventory.policies.map((policy) => {
      const all = inventory.inPool(policy.name);
      const gain = sumBy(found.get(policy) ?? [], ({ savingPerHour }) => savingPerHour);
      const nodes = all.filter(isCandidate);
      // Options count the same free room many times over, so their sum can promise what no set of nodes could give.
      const isClose =
        gain < policy.minSaving * totalPrice(seen.get(policy) ?? []) ||
        (policy.minSaving > 0 &&
          totalPrice(nodes) * (1 - policy.minSaving) <
            CONSOLIDATION.packingLoss * leastPriceOf(freeRoom().planner, nodes));
      return [policy, isClose ? (CONSOLIDATION.savingPerEviction * totalPrice(all)) / disruptionCost(all) : 0];
    }),
  );

  return ({ nodes, schedule, merit, savingPerHour }) => {
    const policy = nodes[0]?.policy;
    const evictions = podsOf(nodes).length;
    const isMild = schedule.launch.length === 0 || evictions <= CONSOLIDATION.fewEvictions;
    if (!policy || isMild || merit >= (leastMerits.get(policy) ?? 0)) return undefined;
    const trade = `Replacing it would evict ${evictions} pods to save ${dollars(savingPerHour)} an hour`;
    const reason = `${trade}, and NodePool ${policy.name} as a whole has less than ${percent(policy.minSaving)} left to gain.`;
    return { code: 'TooManyEvictions', reason, holder: poolNamed(policy.name) };
  };
}
