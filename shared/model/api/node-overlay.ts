import { z } from 'zod';
import { LABEL } from '../labels.ts';
import type { LabelDomain } from './label-rules.ts';
import { keyRules, onKey } from './label-rules.ts';
import { conditions, objectMeta, resourceList } from './metadata.ts';
import { COMPARES_ONE_NUMBER, needsValues, requirement } from './requirement.ts';
import { celList, withRules } from './rule.ts';

const STANDARD_RESOURCES = ['cpu', 'memory', 'pods', 'ephemeral-storage'];

function selects(domains: readonly LabelDomain[]) {
  const rules = keyRules([LABEL.capacityType, LABEL.nodePool], domains, 'typeKeys').map(onKey);
  const selector = requirement.omit({ minValues: true }).extend({ key: withRules(requirement.shape.key, rules) });
  return withRules(selector, [needsValues('In'), needsValues('NotIn'), COMPARES_ONE_NUMBER]);
}

const spec = (domains: readonly LabelDomain[]) =>
  z.object({
    requirements: z
      .array(selects(domains))
      .max(100)
      .describe('The types and offerings that it applies to. All, if empty.'),
    price: z
      .string()
      .regex(/^[0-9]+([.][0-9]+)?$/, 'Write dollars an hour, such as "0.25".')
      .optional()
      .describe('The price per hour to plan with.'),
    priceAdjustment: z
      .string()
      .regex(
        /^([+-][0-9]*[.]?[0-9]+|[+][0-9]*[.]?[0-9]+%|-[0-9]{1,2}([.][0-9]+)?%|-100%)$/,
        'Write a signed amount or share, such as "+0.05" or "-20%", and no lower than "-100%".',
      )
      .optional()
      .describe('Added to the price: a signed amount or percentage.'),
    capacity: withRules(resourceList, [
      {
        cel: `!${celList(STANDARD_RESOURCES)}.exists(name, name in self)`,
        holds: (capacity) => !STANDARD_RESOURCES.some((name) => name in capacity),
        problem: 'An overlay can add only extended resources.',
        fix: `Remove ${STANDARD_RESOURCES.join(', ')}.`,
      },
    ])
      .optional()
      .describe('Extended resources that these nodes will have.'),
    weight: z.int().min(1).max(10_000).optional().describe('Where overlays disagree, the heavier wins.'),
  });

export const nodeOverlaySchema = (domains: readonly LabelDomain[]) =>
  z
    .object({
      metadata: objectMeta,
      spec: withRules(spec(domains), [
        {
          cel: '!(has(self.price) && has(self.priceAdjustment))',
          holds: ({ price, priceAdjustment }) => price === undefined || priceAdjustment === undefined,
          problem: 'It sets both a price and an adjustment.',
          fix: 'Keep one.',
        },
      ]),
      status: z.object({ conditions }).prefault({}),
    })
    .describe('Corrects the prices and resources that planning assumes. It changes no machine.');
export type NodeOverlay = z.infer<ReturnType<typeof nodeOverlaySchema>>;
