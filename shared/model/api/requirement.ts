import { z } from 'zod';
import { OPERATORS, type Requirement } from '../requirements.ts';
import { qualifiedName } from './label-rules.ts';
import { celList, type Rule, withRules } from './rule.ts';

const COMPARISONS = ['Gt', 'Lt', 'Gte', 'Lte'];

export const needsValues = (operator: 'In' | 'NotIn'): Rule<Requirement> => ({
  cel: `self.operator != '${operator}' || (has(self.values) && size(self.values) > 0)`,
  holds: (self) => self.operator !== operator || Boolean(self.values?.length),
  problem: `${operator} has no values to compare with.`,
  fix: 'List at least one under values.',
});

export const COMPARES_ONE_NUMBER: Rule<Requirement> = {
  cel: `!(self.operator in ${celList(COMPARISONS)}) || (has(self.values) && size(self.values) == 1 && int(self.values[0]) >= 0)`,
  holds: ({ operator, values = [] }) =>
    !COMPARISONS.includes(operator) || (values.length === 1 && /^\+?\d+$/.test(values[0] ?? '')),
  problem: 'Gt, Lt, Gte and Lte compare with one whole number, zero or more.',
  fix: 'Write it as values: ["4"].',
};

const ENOUGH_VALUES: Rule<Requirement> = {
  cel: "self.operator != 'In' || !has(self.minValues) || (has(self.values) && self.minValues <= size(self.values))",
  holds: ({ operator, values = [], minValues = 0 }) => operator !== 'In' || minValues <= values.length,
  problem: 'minValues asks for more values than are listed.',
  fix: 'Lower it, or list more.',
};

export const requirement = z.object({
  key: qualifiedName.max(316).describe('A node label.'),
  operator: z.enum(OPERATORS),
  values: z.array(z.string()).optional(),
  minValues: z.int().min(1).max(50).optional().describe('A launch must keep this many values of the key open.'),
});

export const requirementsWith = (keyRules: readonly Rule<string>[]): z.ZodArray<typeof requirement> =>
  z
    .array(
      withRules(requirement.extend({ key: withRules(requirement.shape.key, keyRules) }), [
        needsValues('In'),
        COMPARES_ONE_NUMBER,
        ENOUGH_VALUES,
      ]),
    )
    .max(100)
    .describe('What a node may be. Every entry must hold.');
