import { z } from 'zod';
import { stringMap } from '../api/metadata.ts';
import type { Labels } from '../labels.ts';
import { type Selector, selectorOf } from '../requirements.ts';

const expression = z.object({
  key: z.string(),
  operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt']),
  values: z.array(z.string()).optional(),
});
const expressions = z.array(expression).optional();

export const labelSelector = z.object({ matchLabels: stringMap.optional(), matchExpressions: expressions });
export const nodeSelectorTerm = z.object({ matchExpressions: expressions, matchFields: expressions });
export const nodeSelector = z.object({ nodeSelectorTerms: z.array(nodeSelectorTerm) });

/** In key order, so that a shape does not depend on how its labels were written. */
export const selectorOfLabels = (labels: Labels = {}): Selector =>
  selectorOf(labels).toSorted((a, b) => (a.key < b.key ? -1 : 1));

export const fromLabelSelector = ({ matchLabels, matchExpressions = [] }: z.infer<typeof labelSelector>): Selector => [
  ...selectorOfLabels(matchLabels),
  ...matchExpressions,
];

export const fromNodeTerm = ({
  matchExpressions = [],
  matchFields = [],
}: z.infer<typeof nodeSelectorTerm>): Selector => [...matchExpressions, ...matchFields];
