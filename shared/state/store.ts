import type { z } from 'zod';
import type { EpochMs } from '../model/time.ts';
import type { Row, StatePorts } from './backends/backends.ts';

/** A family of small stored values. Its name and version are part of the stored format. */
export interface RecordType<Value> {
  readonly name: string;
  readonly version: number;
  readonly schema: z.ZodType<Value>;
}

export const recordType = <Value>(name: string, schema: z.ZodType<Value>): RecordType<Value> => ({
  name,
  version: 1,
  schema,
});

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

type StorePorts = Pick<StatePorts, 'table' | 'clock' | 'newId'>;

const MAX_RACES = 10;

export const newRow = (ports: StorePorts, value: unknown, expiresAt?: EpochMs): Row => ({
  value: JSON.stringify(value),
  revision: ports.newId(12),
  expiresAt: Number.isFinite(expiresAt) ? expiresAt : undefined,
});

/** Nothing in the table is irreplaceable, so a row that cannot be read is as good as a missing one. */
export function valueIn<Value>(row: Row | undefined, schema: z.ZodType<Value>): Value | undefined {
  try {
    return row && schema.parse(JSON.parse(row.value));
  } catch {
    return undefined;
  }
}

export function createStore(ports: StorePorts, cluster: string): Store {
  const { table, clock } = ports;
  const keyOf = ({ name, version }: RecordType<unknown>, key = ''): string => `${name}/v${version}/${key}`;
  const live = <Value>(type: RecordType<Value>, row: Row | undefined): Value | undefined =>
    row?.expiresAt !== undefined && row.expiresAt <= clock.now() ? undefined : valueIn(row, type.schema);

  return {
    get: async (type, key) => live(type, await table.get(cluster, keyOf(type, key))),

    async list<Value>(type: RecordType<Value>) {
      const values = new Map<string, Value>();
      for (const [key, row] of await table.query(cluster, keyOf(type))) {
        const value = live(type, row);
        if (value !== undefined) values.set(key.slice(keyOf(type).length), value);
      }
      return values;
    },

    put: (type, key, value, expiresAt) => table.put(cluster, keyOf(type, key), newRow(ports, value, expiresAt)),

    async update(type, key, change, expiresAt) {
      for (let races = 0; races < MAX_RACES; races++) {
        const before = await table.get(cluster, keyOf(type, key));
        const value = change(live(type, before));
        if (await table.swap(cluster, keyOf(type, key), before?.revision, newRow(ports, value, expiresAt)))
          return value;
      }
      throw new Error(`Record ${keyOf(type, key)} changed under ${MAX_RACES} updates in a row.`);
    },

    delete: (type, key) => table.delete(cluster, keyOf(type, key)),
  };
}

export const createBlobs = (bucket: Blobs, cluster: string): Blobs => ({
  get: (key) => bucket.get(`clusters/${cluster}/${key}`),
  put: (key, bytes) => bucket.put(`clusters/${cluster}/${key}`, bytes),
});
