import type { Outgoing } from '../../../events/outgoing.ts';
import type { LoopMessage, LoopName } from '../../../events/wake.ts';
import type { ClusterConfig } from '../../deployment/cluster-config.ts';
import type { EpochMs } from '../../model/time.ts';
import type { BasePorts } from '../../platform/ports.ts';
import type { Blobs } from '../store.ts';

export interface Row {
  /** JSON. */
  readonly value: string;
  /** New at every write. */
  readonly revision: string;
  readonly expiresAt?: EpochMs;
}

/** Small rows, by cluster and key. Reads are consistent, and may return rows that have expired. */
export interface Table {
  get(cluster: string, key: string): Promise<Row | undefined>;
  query(cluster: string, keyPrefix: string): Promise<Map<string, Row>>;
  put(cluster: string, key: string, row: Row): Promise<void>;
  /** Writes only if the row is still at `revision`, or still absent when that is undefined. */
  swap(cluster: string, key: string, revision: string | undefined, row: Row): Promise<boolean>;
  delete(cluster: string, key: string): Promise<void>;
}

export const MAX_DELAY_MS = 900_000;

export interface Queues {
  /** A message is never early. The delay may be rounded up, and is cut to `MAX_DELAY_MS`. */
  send(loop: LoopName, message: LoopMessage, delayMs?: number): Promise<void>;
}

export interface Bus {
  publish(events: readonly Outgoing[]): Promise<void>;
}

/** Where decisions and the ledger are kept. Nothing in it is ever deleted, but by its age. */
export interface Archive extends Blobs {
  /** Every key that starts with `prefix`, in order. */
  list(prefix: string): Promise<string[]>;
}

/** The clusters that a deployment serves. */
export interface Directory {
  all(): Promise<readonly ClusterConfig[]>;
  /** Undefined for a cluster that has been removed. */
  find(name: string): Promise<ClusterConfig | undefined>;
}

/** What carries and keeps a deployment's state: AWS services under Lambda, memory under `joiner run`. */
export interface StatePorts extends BasePorts {
  readonly table: Table;
  readonly bucket: Blobs;
  /** Absent where a host keeps no history. */
  readonly archive?: Archive;
  /** Where `archive` is, for a command that starts from the cluster. */
  readonly archivedAt?: { readonly bucket: string; readonly region: string };
  readonly queues: Queues;
  readonly bus: Bus;
  readonly clusters: Directory;
}
