import { z } from 'zod';

/** A structural schema, as a CRD holds it. */
export interface OpenApi {
  readonly type?: string;
  readonly properties?: Readonly<Record<string, OpenApi>>;
  readonly items?: OpenApi;
  readonly additionalProperties?: OpenApi;
  readonly required?: readonly string[];
  readonly default?: unknown;
  readonly [keyword: string]: unknown;
}

const isEmpty = (value: unknown): boolean => typeof value === 'object' && Object.keys(value ?? {}).length === 0;

/** Only `spec` and `status` are described: the API server owns the rest. */
export function openApiOf(schema: z.ZodObject): OpenApi {
  const root = z.toJSONSchema(schema, { io: 'input', target: 'openapi-3.0', unrepresentable: 'any' }) as OpenApi;
  const { spec = {}, status = {} } = root.properties ?? {};
  const { default: _, ...specWithoutDefault } = structural(spec, false);
  return {
    type: 'object',
    description: root.description,
    required: root.required?.filter((field) => field === 'spec') ?? [],
    properties: {
      apiVersion: { type: 'string' },
      kind: { type: 'string' },
      metadata: { type: 'object' },
      spec: specWithoutDefault,
      status: structural(status, true),
    },
  };
}

function structural(schema: OpenApi, inStatus: boolean): OpenApi {
  const { properties, items, additionalProperties, anyOf: _, propertyNames: __, requiredOnServer, ...own } = schema;
  if (own['x-kubernetes-preserve-unknown-fields']) return own;
  // A status holds what was written to it, and no more.
  const keepsDefault = !requiredOnServer && !(inStatus && isEmpty(own.default));
  const isNoise = ([keyword, value]: [string, unknown]): boolean =>
    keyword === 'default' ? !keepsDefault : Math.abs(Number(value)) === Number.MAX_SAFE_INTEGER;
  const fields = Object.entries(properties ?? {});
  const required = [...(own.required ?? []), ...fields.filter(([, f]) => f.requiredOnServer).map(([name]) => name)];
  return {
    ...Object.fromEntries(Object.entries(own).filter((entry) => !isNoise(entry))),
    ...(own['x-kubernetes-int-or-string'] === true && { anyOf: [{ type: 'integer' }, { type: 'string' }] }),
    ...(required.length > 0 && { required }),
    ...(properties && { properties: Object.fromEntries(fields.map(([name, f]) => [name, structural(f, inStatus)])) }),
    ...(items && { items: structural(items, inStatus) }),
    ...(additionalProperties && { additionalProperties: structural(additionalProperties, inStatus) }),
  };
}
