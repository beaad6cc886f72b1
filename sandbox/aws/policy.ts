import { z } from 'zod';
import { matchesWildcard } from './wildcard.ts';

/** Condition keys and their values for one request. */
export type RequestContext = Readonly<Record<string, string | readonly string[] | undefined>>;

const scalar = z.union([z.string(), z.boolean(), z.number()]).transform(String);
const oneOrMany = z.union([scalar.transform((value) => [value]), z.array(scalar)]);

// Strict, so that a policy element which this evaluator would ignore fails here instead of granting too much.
const statement = z.strictObject({
  Sid: z.string().optional(),
  Effect: z.enum(['Allow', 'Deny']),
  Action: oneOrMany,
  Resource: oneOrMany.optional(),
  NotResource: oneOrMany.optional(),
  Principal: z.union([z.literal('*').transform(() => ({ AWS: ['*'] })), z.record(z.string(), oneOrMany)]).optional(),
  Condition: z.record(z.string(), z.record(z.string(), oneOrMany)).default({}),
});
export type Statement = z.output<typeof statement>;

export const readPolicy = (document: unknown): Statement[] =>
  z.object({ Statement: z.array(statement) }).parse(document).Statement;

export interface AccessRequest {
  readonly action: string;
  readonly resource: string;
  readonly context: RequestContext;
  /** Every name that the caller goes by. Only a policy on a resource looks at it. */
  readonly principals?: readonly string[];
}

/** Whether some statement allows the request and none denies it. */
export function allows(statements: readonly Statement[], request: AccessRequest): boolean {
  const context = Object.fromEntries(Object.entries(request.context).map(([key, value]) => [key.toLowerCase(), value]));
  const matching = statements.filter((each) => applies(each, { ...request, context }));
  return matching.length > 0 && matching.every(({ Effect }) => Effect === 'Allow');
}

function applies({ Action, Resource, NotResource, Principal, Condition }: Statement, request: AccessRequest): boolean {
  const { action, resource, context, principals = [] } = request;
  const covers = (patterns: string[]) => expand(patterns, context).some((each) => matchesWildcard(each, resource));
  const named = Principal && Object.values(Principal).flat();
  return (
    Action.some((pattern) => matchesWildcard(pattern.toLowerCase(), action.toLowerCase())) &&
    (!Resource || covers(Resource)) &&
    !(NotResource && covers(NotResource)) &&
    (!named || named.some((name) => name === '*' || principals.includes(name))) &&
    Object.entries(Condition).every(([operator, tests]) =>
      Object.entries(tests).every(([key, wanted]) =>
        holds(operator, [context[key.toLowerCase()] ?? []].flat(), expand(wanted, context)),
      ),
    )
  );
}

/** Fills in policy variables. A value that names a missing one matches nothing. */
function expand(values: readonly string[], context: RequestContext): string[] {
  return values.flatMap((value) => {
    let missing = false;
    const filled = value.replace(/\$\{([^}]+)\}/g, (_, key: string) => {
      const found = context[key.toLowerCase()];
      missing ||= typeof found !== 'string';
      return String(found);
    });
    return missing ? [] : [filled];
  });
}

const OPERATOR = /^(?:(ForAllValues|ForAnyValue):)?(String|Arn|Bool)(Not)?(Equals|Like)?(IfExists)?$/;

function holds(operator: string, actual: readonly string[], wanted: readonly string[]): boolean {
  if (operator === 'Null') return wanted.includes(String(actual.length === 0));
  const parts = OPERATOR.exec(operator);
  if (!parts) throw new Error(`The sandbox's IAM does not know the condition operator ${operator}.`);
  const [, quantifier, type, negated, comparison, ifExists] = parts;
  const same = type === 'Arn' || comparison === 'Like' ? matchesWildcard : Object.is;
  const passes = (value: string) => wanted.some((each) => same(each, value)) !== Boolean(negated);
  if (quantifier === 'ForAllValues') return actual.every(passes);
  if (actual.length === 0) return Boolean(ifExists || (negated && !quantifier));
  return actual.some(passes);
}
