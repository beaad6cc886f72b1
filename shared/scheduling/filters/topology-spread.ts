import { domainOf } from '../snapshot/domains.ts';
import { describeDomains, listed } from './describe.ts';
import type { DomainCounts, Filter, NodeCheck, SpreadRule } from './filter.ts';

function checkOf(rule: SpreadRule, plan: DomainCounts): NodeCheck {
  const { counter, spread, self, present } = rule;
  const counts = plan.countsOf(counter);
  const most = plan.leastCount(rule) + spread.maxSkew - self;
  const open = plan.openDomains(rule);
  return {
    passes(node, name) {
      const domain = domainOf(counter.key, node, name);
      return domain !== undefined && (counts.get(domain) ?? 0) <= most && (open?.has(domain) ?? true);
    },
    refusal(offers, { title }) {
      const minDomains = spread.minDomains > 1 ? ` and minDomains ${spread.minDomains}` : '';
      const each = [...new Set([...counts.keys(), ...present()])].map(
        (domain) => `${domain} has ${counts.get(domain) ?? 0}`,
      );
      const wanted = `It must spread over ${counter.key} with maxSkew ${spread.maxSkew}${minDomains}`;
      const sofar = counts.size > 0 ? ` (${listed(each)})` : '';
      const reason = `${wanted}${sofar}, and ${describeDomains(offers, counter.key, title)}.`;
      return { code: 'TopologySpreadUnmet', reason };
    },
  };
}

export const topologySpread: Filter = {
  stage: 'topology',
  checks: ({ spreads }, plan) => spreads.map((rule) => checkOf(rule, plan)),
};
