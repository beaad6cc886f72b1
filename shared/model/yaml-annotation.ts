import { parse } from 'yaml';
import type { z } from 'zod';
import type { Problem } from './input-error.ts';

/** A problem whose `where` is still only the field. */
export type FieldProblem = Omit<Problem, 'where' | 'effect'> & { readonly field: string };

export const annotationField = (key: string): string => `metadata.annotations["${key}"]`;

/** Undefined for text that is not YAML. */
export function parseYaml(text: string): unknown {
  try {
    return parse(text, { logLevel: 'error', maxAliasCount: 0 });
  } catch {
    return undefined;
  }
}

/** An annotation whose text is a YAML value. */
export interface YamlAnnotation<Value> {
  readonly key: string;
  readonly schema: z.ZodType<Value>;
  /** A sentence with a valid value. */
  readonly fix: string;
}

export function readYamlAnnotation<Value>(
  annotations: Readonly<Record<string, string>>,
  { key, schema, fix }: YamlAnnotation<Value>,
): { readonly value?: Value; readonly invalid?: FieldProblem } {
  const text = annotations[key];
  if (text === undefined) return {};
  const field = annotationField(key);
  const written = parseYaml(text);
  if (written === undefined) {
    return { invalid: { field, problem: 'It is not valid YAML. A cron schedule needs quotes.', fix } };
  }
  const { data, error } = schema.safeParse(written);
  const issue = error?.issues[0];
  if (!issue) return { value: data };
  const name = issue.path.findLast((part) => typeof part === 'string');
  return { invalid: { field, problem: `${name ? `${name}: ` : ''}${issue.message.replace(/\.?$/, '.')}`, fix } };
}
