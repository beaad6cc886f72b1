import { LABEL } from '../../model/labels.ts';
import { domainOf } from '../snapshot/domains.ts';
import { describeDomains, describeSelector, listed } from './describe.ts';
import type { AffinityRule, DomainCounts, Filter, NodeCheck } from './filter.ts';

function checkOf({ terms, counters, mayStart, daemons }: AffinityRule, plan: DomainCounts): NodeCheck {
  const isFirst = mayStart && counters.every((counter) => plan.countsOf(counter).size === 0);
  return {
    passes(node, name) {
      const isMet = isFirst || daemons.some((daemon) => node.daemons.includes(daemon));
      return counters.every((counter) => {
        const domain = domainOf(counter.key, node, name);
        return domain !== undefined && (isMet || plan.countsOf(counter).has(domain));
      });
    },
    refusal(offers, { title }) {
      const key = counters[0]?.key ?? '';
      const domains = counters[0] ? [...plan.countsOf(counters[0]).keys()] : [];
      const labels = describeSelector(terms.flatMap(({ selector = [] }) => selector));
      const miss =
        key === LABEL.hostname ? `${title} cannot add room beside them` : describeDomains(offers, key, title);
      const why =
        domains.length > 0
          ? `; those are in ${listed(domains)}, and ${miss}`
          : `, and no such pod runs or is planned, so ${title} cannot help`;
      return { code: 'PodAffinityUnmet', reason: `It must share a ${key} with a pod that has ${labels}${why}.` };
    },
  };
}

export const podAffinity: Filter = {
  stage: 'topology',
  checks: ({ affinities }, plan) => affinities.map((rule) => checkOf(rule, plan)),
};
