import { memo } from '../../../model/memo.ts';
import type { DomainCounter, SpreadRule } from '../../filters/filter.ts';
import { domainOf } from '../../snapshot/domains.ts';
import type { Demand } from '../demand.ts';
import type { Placement } from '../placement.ts';

/**
 * A node that is bought late can open a domain that a spread did not count when its pods were placed.
 * Those pods are made to wait again. False if every spread still holds.
 * `boughtLate` says that a node was bought while spreads counted only the nodes there were, which makes them all suspect.
 */
export function liftOverSpread(plan: Placement, boughtLate: boolean): boolean {
  if (plan.bought.length === 0) return false;
  // Pods that a claim was bought for stay with it, or they would be bought for twice.
  const bins = [...plan.standing.filter(({ stateNode }) => stateNode?.state === 'running'), ...plan.bought];
  const byCounter = new Map<DomainCounter, { rules: Map<SpreadRule, Demand>; counts: Map<string, number> }>();
  for (const { demands, node, name } of bins) {
    for (const demand of demands) {
      for (const rule of demand.spreads) {
        const domain = rule.spread.required ? domainOf(rule.counter.key, node, name) : undefined;
        if (domain === undefined) continue;
        const { rules, counts } = memo(byCounter, rule.counter, () => ({ rules: new Map(), counts: new Map() }));
        rules.set(rule, demand);
        counts.set(domain, (counts.get(domain) ?? rule.counter.initial.get(domain) ?? 0) + rule.self);
      }
    }
  }

  const countsBuyable = plan.countsBuyableDomains;
  plan.countsBuyableDomains = false;
  const broken = [...byCounter.values()].filter(({ rules, counts }) => {
    const most = Math.max(...[...rules.keys()].map((rule) => plan.leastCount(rule) + rule.spread.maxSkew));
    return boughtLate || [...counts.values()].some((count) => count > most);
  });
  plan.countsBuyableDomains = countsBuyable;

  const lifted = new Set(broken.flatMap(({ rules }) => [...rules.values()]));
  for (const bin of lifted.size > 0 ? bins : [])
    for (const demand of bin.demands.filter((each) => lifted.has(each))) plan.lift(demand, bin);
  return lifted.size > 0;
}
