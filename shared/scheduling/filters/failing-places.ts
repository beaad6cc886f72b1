import type { Filter } from './filter.ts';

/** Zones and types whose machines have lately failed. It is a preference, and the last that a pod gives up. */
export const failingPlaces: Filter = {
  stage: 'node',
  checks: ({ mostFailing = Infinity }) => [
    {
      passes: ({ failing = 0 }) => failing <= mostFailing,
      refusal: (_, { title }) => ({ code: 'CapacityUnavailable', reason: `The machines of ${title} are failing.` }),
    },
  ],
};
