import { domainOf } from '../snapshot/domains.ts';
import { describeDomains, listed } from './describe.ts';
import type { Filter, NodeCheck } from './filter.ts';

const checkOf = (key: string, counts: ReadonlyMap<string, number>): NodeCheck => ({
  passes(node, name) {
    const domain = domainOf(key, node, name);
    return domain === undefined ? !node.outcomes : !counts.has(domain);
  },
  refusal: (offers, { title }) => ({
    code: 'PodAntiAffinityUnmet',
    reason: `Pod anti-affinity over ${key} keeps it out of ${listed(counts.keys())}, and ${describeDomains(offers, key, title)}.`,
  }),
});

/** Anti-affinity in both directions, and other pods' host ports. */
export const podAntiAffinity: Filter = {
  stage: 'topology',
  checks: ({ avoids }, plan) => avoids.map((counter) => checkOf(counter.key, plan.countsOf(counter))),
};
