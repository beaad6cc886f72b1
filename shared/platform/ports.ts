import type { Logger } from '@aws-lambda-powertools/logger';
import type { EpochMs } from '../model/time.ts';
import type { AwsAccess } from './aws.ts';
import type { Clock } from './clock.ts';
import type { Meter } from './telemetry.ts';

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

/** What every layer may use: time, logs, metrics, AWS clients and in-memory caches. */
export interface BasePorts {
  /** Tells this deployment from any other of its name, in the Lease that marks a cluster as its own. */
  readonly controllerId: string;
  readonly functionName: string;
  readonly aws: AwsAccess;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly meter: Meter;
  /** Unique lower-case letters and digits. */
  newId(length: number): string;
  cache<Value>(type: CacheType<Value>): Cache<Value>;
}

/** Names a cache by its own identity, so that the values live with the ports and not in a module. */
export interface CacheType<Value> {
  readonly lifeMs: number;
  /** Only carries the type. */
  readonly value?: Value;
}
