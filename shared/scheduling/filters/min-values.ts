import { minBy } from '../../model/ranking.ts';
import type { Requirement } from '../../model/requirements.ts';
import type { Refusal } from '../schedule.ts';
import type { Offer } from '../snapshot/offers.ts';
import { minValuesOf } from '../snapshot/offers.ts';
import { listed } from './describe.ts';
import type { Filter, RefusalSubject } from './filter.ts';

function refusal(offers: readonly Offer[], { title }: RefusalSubject): Refusal {
  const valuesOf = ({ key }: Requirement) => new Set(offers.flatMap((offer) => offer.label(key) ?? []));
  const rule = minBy(offers[0] ? minValuesOf(offers[0]) : [], (each) => valuesOf(each).size - (each.minValues ?? 1));
  const left = rule
    ? `minValues of ${rule.minValues} for ${rule.key}, and one claim for it would keep fewer, of ${listed(valuesOf(rule))}`
    : 'minValues';
  return { code: 'MinValuesUnmet', reason: `${title} has ${left}.` };
}

export const minValues: Filter = {
  stage: 'purchase',
  checks: ({ keepsMinValues }) => [
    { passes: (offer) => minValuesOf(offer).length === 0 || keepsMinValues(offer), refusal },
  ],
};
