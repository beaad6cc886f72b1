import type { z } from 'zod';
import type { EpochMs } from '../model/time.ts';

/** A family of small stored values. Its name and version are part of the stored format. */
export interface RecordType<Value> {
  readonly name: string;
  readonly version: number;
  readonly schema: z.ZodType<Value>;
}

/** One cluster's caches and counters. Any of it can vanish at any time. Expired records are never returned. */
export interface Store {
  get<Value>(type: RecordType<Value>, key: string): Promise<Value | undefined>;
  list<Value>(type: RecordType<Value>): Promise<Map<string, Value>>;
  put<Value>(type: RecordType<Value>, key: string, value: Value, expiresAt?: EpochMs): Promise<void>;
  /** Reads, changes and writes under a version check, trying again on a race. */
  update<Value>(
    type: RecordType<Value>,
    key: string,
    change: (before: Value | undefined) => Value,
    expiresAt?: EpochMs,
  ): Promise<Value>;
  delete(type: RecordType<unknown>, key: string): Promise<void>;
}

/** One cluster's large values. They outlive an emptied table. */
export interface Blobs {
  get(key: string): Promise<Uint8Array | undefined>;
  put(key: string, bytes: Uint8Array): Promise<void>;
}
