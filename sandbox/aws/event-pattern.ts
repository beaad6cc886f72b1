const isObject = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;

/** EventBridge's matching: every field of the pattern must match, and a list offers alternatives. */
export function matchesPattern(pattern: unknown, value: unknown): boolean {
  if (Array.isArray(value)) return value.some((item) => matchesPattern(pattern, item));
  if (Array.isArray(pattern)) return pattern.some((wanted) => matchesValue(wanted, value));
  if (!isObject(pattern)) throw new Error(`An event pattern holds lists, not ${JSON.stringify(pattern)}.`);
  return Object.entries(pattern).every(([field, inner]) =>
    field === '$or' && Array.isArray(inner)
      ? inner.some((alternative) => matchesPattern(alternative, value))
      : matchesPattern(inner, isObject(value) ? value[field] : undefined),
  );
}

function matchesValue(wanted: unknown, value: unknown): boolean {
  if (!isObject(wanted)) return wanted === value;
  if ('exists' in wanted) return wanted.exists === (value !== undefined);
  if ('anything-but' in wanted) return value !== undefined && ![wanted['anything-but']].flat().includes(value);
  if ('prefix' in wanted) return typeof value === 'string' && value.startsWith(String(wanted.prefix));
  throw new Error(`The sandbox's EventBridge does not know the filter ${JSON.stringify(wanted)}.`);
}
