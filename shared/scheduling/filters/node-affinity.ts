import { minBy } from '../../model/ranking.ts';
import type { Selector } from '../../model/requirements.ts';
import type { Refusal } from '../schedule.ts';
import { firstTermMet, meets } from '../snapshot/node-like.ts';
import type { Offer } from '../snapshot/offers.ts';
import { unmetRequirement } from './describe.ts';
import type { Filter } from './filter.ts';

const nearestTerm = (terms: readonly Selector[], offers: readonly Offer[]): Selector =>
  minBy(terms, (term) => term.filter((each) => !offers.some((offer) => meets(offer, [each]))).length) ?? [];

const mismatch = (field: string, unmet: string): Refusal => ({
  code: 'NodeSelectorMismatch',
  reason: `Its ${field} ${unmet}`,
});

export const nodeAffinity: Filter = {
  stage: 'node',
  checks: ({ selector, terms }) => [
    {
      passes: (node) => meets(node, selector),
      refusal: (offers, subject) => mismatch('nodeSelector', unmetRequirement(selector, offers, subject)),
    },
    {
      passes: (node) => firstTermMet(node, terms) >= 0,
      refusal: (offers, subject) =>
        mismatch('required node affinity', unmetRequirement(nearestTerm(terms ?? [], offers), offers, subject)),
    },
  ],
};
