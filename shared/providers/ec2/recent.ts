import { z } from 'zod';
import type { RecordType } from '../../state/store.ts';
import { recordType } from '../../state/store.ts';
import type { Account } from './account.ts';

export interface Dated<Value> {
  readonly fetchedAt: number;
  readonly value: Value;
}

export const datedRecord = <Value>(name: string, value: z.ZodType<Value>): RecordType<Dated<Value>> =>
  recordType(name, z.object({ fetchedAt: z.number(), value }));

/** A small answer from AWS, kept in the store. When AWS cannot be asked again, the old answer stands. */
export async function recent<Value>(
  { store, clock, scope, logger }: Account,
  type: RecordType<Dated<Value>>,
  maxAgeMs: number,
  fetch: () => Promise<Value>,
): Promise<Value> {
  const kept = await store.get(type, scope);
  if (kept && clock.now() - kept.fetchedAt < maxAgeMs) return kept.value;
  let value: Value;
  try {
    value = await fetch();
  } catch (error) {
    if (!kept) throw error;
    logger.warn('Using an old answer from AWS', { record: type.name, scope, error });
    return kept.value;
  }
  await store.put(type, scope, { fetchedAt: clock.now(), value });
  return value;
}

const SHARED_FOR_MS = 10_000;

/** Calls with one key share one answer for a few seconds, so that a burst of launches asks each question once. */
export function sharedBriefly<Args extends unknown[], Value>(
  { clock }: Account,
  fetch: (key: string, ...args: Args) => Promise<Value>,
): (key: string, ...args: Args) => Promise<Value> {
  const answers = new Map<string, Dated<Promise<Value>>>();
  return (key, ...args) => {
    const kept = answers.get(key);
    if (kept && clock.now() - kept.fetchedAt < SHARED_FOR_MS) return kept.value;
    const value = fetch(key, ...args);
    answers.set(key, { fetchedAt: clock.now(), value });
    value.catch(() => answers.delete(key));
    return value;
  };
}
