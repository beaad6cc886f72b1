import { z } from 'zod';
import { didYouMean, InputError, type Problem } from '../input-error.ts';
import type { KubeObject } from '../kinds.ts';
import { memo } from '../memo.ts';

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const valueAt = (root: unknown, path: readonly PropertyKey[]): unknown =>
  path.reduce(
    (value, step) => (typeof value === 'object' && value !== null ? Reflect.get(value, step) : undefined),
    root,
  );

export const formatPath = (path: readonly PropertyKey[]): string =>
  path
    .map((step) => (typeof step === 'string' && /^[\w-]+$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`))
    .join('')
    .replace(/^\./, '');

/** `NodePool/general`, or `Deployment/shop/web`. */
export const describeObject = ({ kind, metadata }: KubeObject): string =>
  [kind ?? 'object', metadata?.namespace, metadata?.name ?? '(unnamed)'].filter(Boolean).join('/');

/** Kubernetes reads a null as a field left out. */
export function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.filter((item) => item !== null).map(withoutNulls);
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).filter(([, inner]) => inner !== null && inner !== undefined);
  return Object.fromEntries(entries.map(([key, inner]) => [key, withoutNulls(inner)]));
}

/** Every fault of one object. Its message gives the first. */
export class InvalidObject extends InputError {
  readonly problems: readonly Problem[];

  constructor(problems: readonly [Problem, ...Problem[]]) {
    super(problems[0]);
    this.problems = problems;
  }
}

/** Compiling a schema takes about as long as this many parses, and makes each later one several times as fast. */
const COMPILE_AFTER = 300;
const parsers = new WeakMap<z.ZodType, { uses: number; parser: z.ZodType }>();

function fastParser<Schema extends z.ZodType>(schema: Schema): Schema {
  const kept = memo(parsers, schema, () => ({ uses: 0, parser: schema }));
  if (++kept.uses === COMPILE_AFTER) kept.parser = z.compile(schema);
  return kept.parser as Schema;
}

/** Throws `InvalidObject`, naming the object, the field and the fix. */
export function parseObject<Schema extends z.ZodType>(schema: Schema, object: KubeObject): z.output<Schema> {
  const quick = fastParser(schema).safeParse(object);
  if (quick.success) return quick.data;
  // An API server seldom sends a null, so only a failure pays for the copy.
  const plain = withoutNulls(object);
  const result = schema.safeParse(plain);
  if (result.success) return result.data;
  const [first, ...rest] = result.error.issues.map((issue) => ({
    where: [describeObject(object), formatPath(issue.path)].filter(Boolean).join(': '),
    ...explain(issue, plain),
  }));
  throw first ? new InvalidObject([first, ...rest]) : result.error;
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map of fields',
  record: 'a map of fields',
};

function show(value: unknown): string {
  if (typeof value === 'object') return Array.isArray(value) ? 'A list' : 'A map';
  const text = typeof value === 'string' ? JSON.stringify(value) : String(value);
  return text.length > 80 ? `${text.slice(0, 76)}..."` : text;
}

function explain(issue: z.core.$ZodIssue, root: unknown): Omit<Problem, 'where'> {
  const value = valueAt(root, issue.path);
  if (issue.code === 'custom' && issue.params?.fix) return { problem: issue.message, fix: issue.params.fix };
  if (value === undefined) return missing(issue.path, root);
  const shown = show(value);
  switch (issue.code) {
    case 'invalid_type':
      return {
        problem: `${shown} is not ${TYPE_NAMES[issue.expected] ?? issue.expected}.`,
        fix: retype(issue.expected, value),
      };
    case 'invalid_value': {
      const allowed = issue.values.map(String).filter(Boolean);
      const problem = `${shown} is not allowed.${didYouMean(String(value), allowed)}`;
      return { problem, fix: `Use one of ${allowed.join(', ')}.` };
    }
    case 'too_small':
      return outOfRange(value, 'least', issue.minimum);
    case 'too_big':
      return outOfRange(value, 'most', issue.maximum);
    case 'invalid_union':
      return { problem: `${shown} is not allowed here.`, fix: 'Write a number or text.' };
    default:
      return { problem: `${shown} is not valid.`, fix: issue.message };
  }
}

function missing(path: readonly PropertyKey[], root: unknown): Omit<Problem, 'where'> {
  const parent = valueAt(root, path.slice(0, -1));
  const field = String(path.at(-1));
  const slip = Object.keys(isRecord(parent) ? parent : {}).find((key) => didYouMean(key, [field]));
  const fix = slip ? `Rename "${slip}" to "${field}".` : 'Add it, or check its indentation.';
  return { problem: 'This field is required.', fix };
}

function retype(expected: string, value: unknown): string {
  if (expected === 'string' && typeof value !== 'object') return `Put it in quotes: "${value}".`;
  if (expected === 'array') return 'Start each entry with "- ", or put the entries in [brackets].';
  if (typeof value === 'string' && /^(-?\d+|true|false)$/.test(value) && expected !== 'object')
    return 'Remove the quotes.';
  return `Write ${TYPE_NAMES[expected] ?? expected}.`;
}

function outOfRange(value: unknown, end: 'least' | 'most', bound: number | bigint): Omit<Problem, 'where'> {
  if (typeof value === 'number')
    return { problem: `${value} is out of range.`, fix: `Write a number of at ${end} ${bound}.` };
  const [length, unit] = Array.isArray(value) ? [value.length, 'entries'] : [String(value).length, 'characters'];
  return { problem: length === 0 ? 'It is empty.' : `It has ${length} ${unit}.`, fix: `Give at ${end} ${bound}.` };
}
