import type { Filter, NodeCheck } from './filter.ts';

const unavailable: NodeCheck['refusal'] = ([offer], { title }) => {
  const { capacityType, zone, unavailable: cause = 'none is left' } = offer?.offering ?? {};
  const example = `for ${offer?.type.name} (${capacityType}, ${zone}): ${cause.replace(/\.$/, '')}`;
  return { code: 'CapacityUnavailable', reason: `Nothing that ${title} offers it can be had just now; ${example}.` };
};

const notAllowed: NodeCheck['refusal'] = (_, { title }) => ({
  code: 'NoRoom',
  reason: `It fits on no other node, and on none that ${title} may launch for it here.`,
});

export const availability: Filter = {
  stage: 'purchase',
  checks: ({ isInStock, isAllowed }) => [
    { passes: ({ offering }) => offering.unavailable === undefined && isInStock(offering), refusal: unavailable },
    { passes: isAllowed, refusal: notAllowed },
  ],
};
