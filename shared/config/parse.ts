import { z } from 'zod';
import { type Deployment, type DeploymentInput, deploymentSchema } from '../deployment/schema.ts';
import { didYouMean, InputError, type Problem } from '../model/input-error.ts';
import { conflictsIn } from './rules.ts';

type Path = readonly PropertyKey[];
type JsonSchema = z.core.JSONSchema.JSONSchema;

/** For editors. It describes the file as written, before defaults. */
export const deploymentJsonSchema = (): JsonSchema =>
  z.toJSONSchema(deploymentSchema, { io: 'input', target: 'draft-7' });

/** `source` names the file or the construct in an error. */
export function parseDeployment(value: unknown, source: string): Deployment {
  const input = withoutNulls(value ?? {});
  const parsed = deploymentSchema.safeParse(input, { reportInput: true });
  const fail = (problem: Problem) =>
    new InputError({ ...problem, where: [source, problem.where].filter(Boolean).join(': ') });
  if (!parsed.success) {
    // A misspelt key also shows as a missing one, and the misspelling is the one to fix.
    const { issues } = parsed.error;
    const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
    throw issue ? fail(explain(issue)) : parsed.error;
  }

  const written = (input as DeploymentInput).clusters;
  const clusters = parsed.data.clusters.map((cluster, index) => ({ ...cluster, settings: written[index]?.settings }));
  const deployment = { ...parsed.data, clusters };
  const [conflict] = conflictsIn(deployment);
  if (conflict) throw fail(conflict);
  return deployment;
}

/** Left empty, as by a template's unset variable, these must not fall back to acting on some other cluster. */
const NEVER_EMPTY = new Set(['mode', 'account', 'region', 'clusterName', 'kubeconfig']);

/** A key with nothing after it, as commenting out its lines leaves it, means the default. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (value === null || typeof value !== 'object') return value;
  const entries = Object.entries(value).filter(([key, inner]) => inner !== null || NEVER_EMPTY.has(key));
  return Object.fromEntries(entries.map(([key, inner]) => [key, withoutNulls(inner)]));
}

const FORMS: Readonly<Record<string, string>> = {
  array: 'a list, with "- " before each item',
  object: 'keys and values',
  record: 'keys and values',
  boolean: 'true or false',
  string: 'text',
  number: 'a number',
  int: 'a whole number',
};

function explain(issue: z.core.$ZodIssue): Problem {
  if (issue.code === 'unrecognized_keys') {
    const [key = ''] = issue.keys;
    const known = keysAt(issue.path);
    const fix = didYouMean(key, known).trim() || `The keys here are ${known.join(', ')}.`;
    return { where: z.core.toDotPath([...issue.path, key]), problem: 'Joiner has no such key.', fix };
  }
  const problem =
    issue.input === undefined ? 'This is required.' : `${JSON.stringify(issue.input).slice(0, 80)} is not valid here.`;
  return { where: z.core.toDotPath([...issue.path]), problem, fix: fixFor(issue) };
}

function fixFor(issue: z.core.$ZodIssue): string {
  // The schema's own messages are sentences. Zod's are not.
  if (issue.message.endsWith('.')) return issue.message;
  switch (issue.code) {
    case 'invalid_type':
      return `Write ${FORMS[issue.expected] ?? issue.expected}.`;
    case 'invalid_value': {
      const choices = issue.values.map(String);
      return `Write one of ${choices.join(', ')}.${didYouMean(String(issue.input), choices)}`;
    }
    case 'invalid_union':
      return `Write a map with one of these keys: ${keysAt(issue.path).join(', ')}.`;
    case 'invalid_key':
      return issue.issues.map(fixFor).join(' ');
    case 'too_small':
      return `Write at least ${issue.minimum}.`;
    case 'too_big':
      return `Write at most ${issue.maximum}.`;
    default:
      return `${issue.message}.`;
  }
}

function keysAt(path: Path): string[] {
  const options = (schema: unknown): JsonSchema[] => {
    if (typeof schema !== 'object' || schema === null) return [];
    const { anyOf } = schema as JsonSchema;
    return anyOf ? anyOf.flatMap(options) : [schema as JsonSchema];
  };
  let schemas = options(deploymentJsonSchema());
  for (const step of path) {
    schemas = schemas.flatMap(({ items, properties, additionalProperties }) =>
      options(typeof step === 'number' ? items : (properties?.[String(step)] ?? additionalProperties)),
    );
  }
  return [...new Set(schemas.flatMap(({ properties = {} }) => Object.keys(properties)))];
}
