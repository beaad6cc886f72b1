import { z } from 'zod';
import { CAPACITY_ANNOTATIONS } from '../../../shared/model/capacity/terms.ts';
import { nearest } from '../../../shared/model/input-error.ts';
import type { Labels } from '../../../shared/model/labels.ts';
import { isTimeZone } from '../../../shared/model/window.ts';
import { annotationField, type FieldProblem, parseYaml } from '../../../shared/model/yaml-annotation.ts';

export const BUDGET_REASONS = ['Empty', 'Underutilized', 'Drifted', 'Unhealthy'] as const;
export type BudgetReason = (typeof BUDGET_REASONS)[number];

const onOrOff = z.enum(['true', 'false']).transform((text) => text === 'true');

const windows = z
  .array(
    z.strictObject({ schedule: z.string(), duration: z.string(), reasons: z.array(z.enum(BUDGET_REASONS)).optional() }),
  )
  .min(1)
  .max(50);

/** Every NodePool annotation that bears on disruption. */
export const ANNOTATIONS = {
  minSaving: {
    key: 'joiner.sh/min-saving',
    schema: z
      .string()
      .regex(/^(100|\d{1,2}(\.\d+)?)%$/)
      .transform((text) => Number.parseFloat(text) / 100),
    fix: 'Write a percentage from 0% to 100%, such as "10%".',
  },
  timeZone: {
    key: 'joiner.sh/budget-time-zone',
    schema: z.string().refine(isTimeZone),
    fix: 'Write an IANA time zone, such as "Europe/Berlin".',
  },
  windows: {
    key: 'joiner.sh/disruption-windows',
    schema: z.string().transform(parseYaml).pipe(windows),
    fix: 'Write a list such as [{ schedule: "0 2 * * *", duration: 4h, reasons: [Underutilized] }]; reasons is optional.',
  },
  maxPerHour: {
    key: 'joiner.sh/max-disruptions-per-hour',
    schema: z.string().regex(/^\d+$/).transform(Number),
    fix: 'Write a whole number of nodes, such as "5".',
  },
  expiry: {
    key: 'joiner.sh/expiry',
    schema: z.enum(['Immediate', 'ReplaceFirst']),
    fix: 'Write "ReplaceFirst" or "Immediate".',
  },
  surge: { key: 'joiner.sh/surge', schema: onOrOff, fix: 'Write "true" or "false".' },
  daemonDrift: { key: 'joiner.sh/daemon-drift', schema: onOrOff, fix: 'Write "true" or "false".' },
} as const;

type Name = keyof typeof ANNOTATIONS;
export type PoolAnnotations = { readonly [N in Name]?: z.output<(typeof ANNOTATIONS)[N]['schema']> };

export function readAnnotations(annotations: Labels): { values: PoolAnnotations; invalid: FieldProblem[] } {
  const invalid: FieldProblem[] = [];
  function read({ key, schema, fix }: { key: string; schema: z.ZodType; fix: string }) {
    const text = annotations[key];
    if (text === undefined) return undefined;
    const parsed = schema.safeParse(text.trim());
    if (!parsed.success) invalid.push({ field: annotationField(key), problem: `"${text.trim()}" is not valid.`, fix });
    return parsed.data;
  }
  return { values: Object.fromEntries(Object.entries(ANNOTATIONS).map(([name, each]) => [name, read(each)])), invalid };
}

const KEYS: readonly string[] = [...Object.values(ANNOTATIONS), ...Object.values(CAPACITY_ANNOTATIONS)].map(
  ({ key }) => key,
);

export function misspeltAnnotations(annotations: Labels): FieldProblem[] {
  return Object.keys(annotations).flatMap((key) => {
    const meant = KEYS.includes(key) ? undefined : nearest(key, KEYS);
    if (meant === undefined) return [];
    return { field: annotationField(key), problem: 'Joiner has no such annotation.', fix: `Did you mean "${meant}"?` };
  });
}

/** These belong on the pool itself. In the template they only land on nodes, and drift them. */
export const misplacedAnnotations = (templateAnnotations: Labels): FieldProblem[] =>
  KEYS.filter((key) => key in templateAnnotations).map((key) => ({
    field: `spec.template.${annotationField(key)}`,
    problem: 'This annotation has no effect in the template.',
    fix: "Move it to the NodePool's own metadata.",
  }));
