import type { Condition } from '../../../shared/model/api/metadata.ts';
import { type ConditionChange, withConditions } from '../../../shared/model/conditions.ts';
import { canonicalJson } from '../../../shared/model/digest.ts';
import type { EpochMs } from '../../../shared/model/time.ts';

/** Ready holds when every part does. Otherwise it repeats the first part that fails, so `kubectl get` shows the cause. */
export function withReady(parts: readonly ConditionChange[]): ConditionChange[] {
  const failing = parts.find(({ status }) => status === 'False') ?? parts.find(({ status }) => status === 'Unknown');
  return [...parts, failing ? { ...failing, type: 'Ready' } : { type: 'Ready', status: 'True' }];
}

export interface HasStatus {
  readonly metadata: { readonly generation: number };
  readonly status: { readonly conditions: readonly Condition[] };
}

const isMap = (value: unknown): value is object => typeof value === 'object' && value !== null && !Array.isArray(value);

/** A merge patch keeps each key of a map that it does not set to null. */
function withRemovals(before: object, after: object, isTop = false): object {
  const old = new Map(Object.entries(before));
  const removed = isTop ? [] : [...old.keys()].map((key) => [key, null]);
  const kept = Object.entries(after).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, isMap(value) && isMap(old.get(key)) ? withRemovals(old.get(key), value) : value]],
  );
  return Object.fromEntries([...removed, ...kept]);
}

/** The status to patch in, or nothing if it says all this already. */
export function statusChange(
  { metadata, status }: HasStatus,
  fields: Readonly<Record<string, unknown>>,
  changes: readonly ConditionChange[],
  now: EpochMs,
): object | undefined {
  const observed = changes.map((change) => ({ ...change, observedGeneration: metadata.generation }));
  const wanted = { ...fields, conditions: withConditions(status.conditions, observed, now) };
  return canonicalJson({ ...status, ...wanted }) === canonicalJson(status)
    ? undefined
    : withRemovals(status, wanted, true);
}
