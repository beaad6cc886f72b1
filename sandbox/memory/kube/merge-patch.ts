export type Fields = Readonly<Record<string, unknown>>;

export const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const valueAt = (object: unknown, path: readonly string[]): unknown =>
  path.reduce((value, name) => (isFields(value) ? value[name] : undefined), object);

/** Equality of JSON values, where an undefined field is an absent one. */
export function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => isSame(item, b[i]));
  if (!isFields(a) || !isFields(b)) return false;
  for (const name in a) if (!isSame(a[name], b[name])) return false;
  for (const name in b) if (a[name] === undefined && b[name] !== undefined) return false;
  return true;
}

/** RFC 7386. What the patch leaves alone is shared with `target`. */
export function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isFields(patch)) return patch;
  const merged: Record<string, unknown> = isFields(target) ? { ...target } : {};
  for (const name in patch) {
    if (patch[name] === null) delete merged[name];
    else if (patch[name] !== undefined) merged[name] = mergePatch(merged[name], patch[name]);
  }
  return merged;
}

/** The merge patch that sets what `now` holds, and removes what only `before` held. */
export function patchBetween(before: unknown, now: unknown): unknown {
  if (!isFields(before) || !isFields(now)) return now;
  const patch: Record<string, unknown> = {};
  for (const name in before) patch[name] = isFields(before[name]) ? patchBetween(before[name], {}) : null;
  for (const name in now) patch[name] = patchBetween(before[name], now[name]);
  return patch;
}
