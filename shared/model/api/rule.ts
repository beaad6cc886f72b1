import type { z } from 'zod';

/** One check in two forms: CEL for the API server, and a predicate for files, which never meet one. */
export interface Rule<Value> {
  readonly cel: string;
  /** Absent on a rule that only the API server applies, such as one about a change. */
  readonly holds?: (value: Value) => boolean;
  readonly problem: string;
  readonly fix: string;
}

export function withRules<Schema extends z.ZodType>(schema: Schema, rules: readonly Rule<z.output<Schema>>[]): Schema {
  const validations = rules.map(({ cel, problem, fix }) => ({ rule: cel, message: `${problem} ${fix}` }));
  return schema
    .superRefine((value, context) => {
      for (const { holds, problem, fix } of rules) {
        if (holds && !holds(value)) context.addIssue({ code: 'custom', message: problem, params: { fix } });
      }
    })
    .meta({ 'x-kubernetes-validations': validations });
}

export const celList = (values: readonly string[]): string => `[${values.map((value) => `'${value}'`).join(', ')}]`;

/** How many of `fields` an object sets. */
export const countSet = <Value extends object>(value: Value, fields: readonly (keyof Value)[]): number =>
  fields.filter((field) => value[field] !== undefined).length;

/** CEL for "the object called `name` sets at least one of `fields`". */
export const celSetsAny = (name: string, fields: readonly string[]): string =>
  `(${fields.map((field) => `has(${name}.${field})`).join(' || ')})`;
