import type { Clock } from '../../platform/clock.ts';
import type { Blobs } from '../store.ts';
import type { Row, Table } from './backends.ts';

export function memoryTable(clock: Clock): Table {
  const clusters = new Map<string, Map<string, Row>>();
  function rowsOf(cluster: string): Map<string, Row> {
    const rows = clusters.get(cluster) ?? new Map<string, Row>();
    clusters.set(cluster, rows);
    return rows;
  }

  return {
    get: async (cluster, key) => rowsOf(cluster).get(key),
    async query(cluster, keyPrefix) {
      const rows = rowsOf(cluster);
      for (const [key, { expiresAt }] of rows) if (expiresAt !== undefined && expiresAt < clock.now()) rows.delete(key);
      return new Map([...rows].filter(([key]) => key.startsWith(keyPrefix)));
    },
    put: async (cluster, key, row) => void rowsOf(cluster).set(key, row),
    async swap(cluster, key, revision, row) {
      const unchanged = rowsOf(cluster).get(key)?.revision === revision;
      if (unchanged) rowsOf(cluster).set(key, row);
      return unchanged;
    },
    delete: async (cluster, key) => void rowsOf(cluster).delete(key),
  };
}

/** A pass asks for its snapshot moments after it learns the key, and lists the cluster if it has gone. */
const SNAPSHOTS_KEPT = 8;

/** For one cluster. Old snapshots are dropped, as the bucket's lifecycle rule would. */
export function memoryBucket(): Blobs {
  const objects = new Map<string, Uint8Array>();
  return {
    get: async (key) => objects.get(key),
    async put(key, bytes) {
      objects.set(key, bytes);
      const snapshots = [...objects.keys()].filter((each) => each.startsWith('snapshots/'));
      for (const old of snapshots.slice(0, -SNAPSHOTS_KEPT)) objects.delete(old);
    },
  };
}
