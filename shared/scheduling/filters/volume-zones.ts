import { firstTermMet } from '../snapshot/node-like.ts';
import { unmetRequirement } from './describe.ts';
import type { Filter } from './filter.ts';

export const volumeZones: Filter = {
  stage: 'node',
  checks: ({ volumeTerms }) =>
    volumeTerms.map((terms, index) => ({
      passes: (node) => firstTermMet(node, terms) >= 0,
      refusal(offers, subject) {
        const claim = subject.mounts.filter(({ nodeTerms }) => nodeTerms)[index]?.claim;
        const reason = `Its volume ${claim} ${unmetRequirement(terms[0] ?? [], offers, subject)}`;
        return { code: 'VolumeZoneMismatch', reason, volumeClaim: claim };
      },
    })),
};
