import { z } from 'zod';

/** The fields that a value may have. One with neither `fields` nor `items` may hold anything. */
export interface Outline {
  readonly fields?: ReadonlyMap<string, Outline>;
  readonly items?: Outline;
  readonly isBoolean?: boolean;
}

export function outlineOf(schema: z.core.$ZodType): Outline {
  if (schema instanceof z.ZodArray) return { items: outlineOf(schema.element) };
  if (schema instanceof z.ZodBoolean) return { isBoolean: true };
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault) {
    return outlineOf(schema.unwrap());
  }
  if (!(schema instanceof z.ZodObject) || schema.def.catchall instanceof z.ZodUnknown) return {};
  return { fields: new Map(Object.entries(schema.shape).map(([name, field]) => [name, outlineOf(field)])) };
}

/** A copy with only the outlined fields. */
export function within({ fields, items }: Outline, value: unknown): unknown {
  if (Array.isArray(value)) return items ? value.map((item) => within(items, item)) : value;
  if (!fields || typeof value !== 'object' || value === null) return value;
  const kept: Record<string, unknown> = {};
  for (const [name, inner] of Object.entries(value)) {
    const outline = fields.get(name);
    if (outline) kept[name] = within(outline, inner);
  }
  return kept;
}
