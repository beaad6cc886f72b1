import { ApiError } from './api-error.ts';
import { isFields } from './merge-patch.ts';
import type { Stored } from './objects.ts';
import type { Resource } from './table.ts';

interface Schema {
  readonly type?: string;
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: Schema | boolean;
  readonly items?: Schema;
  readonly required?: readonly string[];
  readonly enum?: readonly unknown[];
  readonly pattern?: string;
  readonly maxItems?: number;
  readonly maxLength?: number;
  readonly default?: unknown;
  readonly 'x-kubernetes-preserve-unknown-fields'?: boolean;
}

export interface Definition {
  readonly spec: {
    readonly group: string;
    readonly scope: string;
    readonly names: { readonly kind: string; readonly plural: string };
    readonly versions: readonly {
      readonly name: string;
      readonly storage?: boolean;
      readonly subresources?: { readonly status?: object };
      readonly schema?: { readonly openAPIV3Schema?: Schema };
    }[];
  };
}

function problemWith(
  value: unknown,
  { type, enum: allowed, pattern, maxItems, maxLength }: Schema,
): string | undefined {
  const actual = Array.isArray(value) ? 'array' : typeof value;
  if (type && !(type === 'integer' ? Number.isInteger(value) : type === actual)) return `must be of type ${type}`;
  if (allowed && !allowed.includes(value)) return `must be one of ${allowed.join(', ')}`;
  if (Array.isArray(value) && maxItems !== undefined && value.length > maxItems) return 'has too many items';
  if (typeof value !== 'string') return undefined;
  if (maxLength !== undefined && value.length > maxLength) return 'is too long';
  return pattern && !new RegExp(pattern).test(value) ? `must match ${pattern}` : undefined;
}

/** Prunes, defaults and checks. CEL rules are left to the real server. */
function conform(value: unknown, before: unknown, schema: Schema, path: string): unknown {
  if (value === before) return value;
  const problem = problemWith(value, schema);
  if (problem) throw new ApiError('Invalid', `${path}: ${JSON.stringify(value)} ${problem}`);
  const { items, properties, additionalProperties, required = [] } = schema;
  if (Array.isArray(value))
    return items ? value.map((item, i) => conform(item, undefined, items, `${path}[${i}]`)) : value;
  if (!isFields(value)) return value;
  const kept: Record<string, unknown> = {};
  for (const name in { ...properties, ...value }) {
    const rule = properties?.[name] ?? additionalProperties ?? schema['x-kubernetes-preserve-unknown-fields'];
    const field = value[name] ?? properties?.[name]?.default;
    if (!rule || field === undefined) continue;
    const earlier = isFields(before) ? before[name] : undefined;
    kept[name] = rule === true ? field : conform(field, earlier, rule, `${path}.${name}`);
  }
  const missing = required.find((name) => kept[name] === undefined);
  if (missing) throw new ApiError('Invalid', `${path}.${missing}: Required value`);
  return kept;
}

/** Only the stored version is served. */
export function resourceOf({ spec: { group, scope, names, versions } }: Definition): Resource {
  const version = versions.find(({ storage }) => storage);
  if (!version) throw new ApiError('Invalid', `${names.plural}.${group} has no stored version`);
  const schema = version.schema?.openAPIV3Schema;
  return {
    group,
    version: version.name,
    kind: names.kind,
    plural: names.plural,
    namespaced: scope === 'Namespaced',
    hasStatus: version.subresources?.status !== undefined,
    admit(object, before) {
      if (!schema) return object;
      const { apiVersion, kind, metadata, ...rest } = object;
      const fields = conform(
        rest,
        before,
        { ...schema, required: schema.required?.filter((n) => n !== 'metadata') },
        kind,
      );
      return { apiVersion, kind, metadata, ...(fields as object) } as Stored;
    },
  };
}
