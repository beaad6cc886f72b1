import type { Logger } from '@aws-lambda-powertools/logger';
import type { AwsAccess } from './aws.ts';
import type { Cache } from './cached.ts';
import type { Clock } from './clock.ts';
import type { Meter } from './telemetry.ts';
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
