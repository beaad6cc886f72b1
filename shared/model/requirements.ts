import { LABEL_ALIASES, type Labels } from './labels.ts';

export const OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt', 'Gte', 'Lte'] as const;
export type Operator = (typeof OPERATORS)[number];

export interface Requirement {
  readonly key: string;
  readonly operator: Operator;
  readonly values?: readonly string[];
  readonly minValues?: number;
}

/** Requirements that must all hold. A label selector is read into this form too; an empty one matches everything. */
export type Selector = readonly Requirement[];

/** Whether a label's value, or its absence, meets one requirement. */
export function allows({ operator, values = [] }: Requirement, value: string | undefined): boolean {
  if (value === undefined) return operator === 'NotIn' || operator === 'DoesNotExist';
  if (operator === 'In') return values.includes(value);
  if (operator === 'NotIn') return !values.includes(value);
  if (operator === 'Exists' || operator === 'DoesNotExist') return operator === 'Exists';
  if (!/^[+-]?\d+$/.test(value)) return false;
  const difference = Number(value) - Number(values[0]);
  return { Gt: difference > 0, Lt: difference < 0, Gte: difference >= 0, Lte: difference <= 0 }[operator];
}

export const selects = (selector: Selector, labels: Labels): boolean =>
  selector.every((requirement) => allows(requirement, labels[requirement.key]));

/** As `selects`, reading an old label name as the modern one where the node lacks it. */
export const selectsNode = (selector: Selector, labels: Labels): boolean =>
  selector.every((each) => allows(each, labels[each.key] ?? labels[LABEL_ALIASES[each.key] ?? each.key]));

export const selectorOf = (labels: Labels): Selector =>
  Object.entries(labels).map(([key, value]) => ({ key, operator: 'In', values: [value] }));
