import type { EpochMs } from '../model/time.ts';
import type { Clock } from './clock.ts';

export interface Cache<Value> {
  /** Callers that overlap share one load. A failure is not kept. */
  get(key: string, load: () => Promise<Value>): Promise<Value>;
  forget(key: string): void;
}

/** Values kept in memory, for as long as a warm function lives and no longer than `lifeMs`. */
export function createCache<Value>(clock: Clock, lifeMs: number): Cache<Value> {
  const entries = new Map<string, { value: Promise<Value>; until: EpochMs }>();
  return {
    get(key, load) {
      const kept = entries.get(key);
      if (kept && kept.until > clock.now()) return kept.value;
      const value = load();
      entries.set(key, { value, until: clock.now() + lifeMs });
      value.catch(() => entries.get(key)?.value === value && entries.delete(key));
      return value;
    },
    forget: (key) => void entries.delete(key),
  };
}
