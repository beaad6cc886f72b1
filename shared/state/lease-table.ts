import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { z } from 'zod';
import { recentMemo } from '../model/memo.ts';
import { type EpochMs, SECOND_MS } from '../model/time.ts';
import type { Row, StatePorts } from './backends/backends.ts';
import { readPin } from './pinned-identity.ts';
import { newRow, valueIn } from './store.ts';

const PREFIX = 'ledger/v1/';
const time = z.number().optional();

/** A lease ends with its invocation and is never renewed. A loop's timer shares the row. */
export const leaseEntry = z.object({
  holder: z.string().optional(),
  until: time,
  /** A wake came while the lease was held. */
  again: z.boolean().optional(),
  timerAt: time,
  /** When the last pass to finish began. */
  lookedAt: time,
  failingSince: time,
});
export type LeaseEntry = z.infer<typeof leaseEntry>;

export const relayEntry = z.object({
  /** Cleared by a relay that has handed over in good order. */
  holder: z.string().optional(),
  until: z.number(),
  heartbeatAt: z.number(),
  /** When the snapshot was last known to match the cluster. */
  currentAt: time,
  /** Its key in the bucket. */
  snapshot: z.string().optional(),
  snapshotAt: time,
  /** For each kind, a version to watch on from, given the snapshot. */
  versions: z.record(z.string(), z.string()).default({}),
  objects: z.number().default(0),
  /** When each loop was last woken, so that a tick can tell if the wake was lost. */
  wokeAt: z.record(z.string(), z.number()).default({}),
});
export type RelayEntry = z.infer<typeof relayEntry>;

/** With its versions as text, the row would pass 1 KB, and each heartbeat would cost two writes. */
function packed({ versions, ...entry }: RelayEntry): object {
  return { ...entry, packedVersions: deflateRawSync(JSON.stringify(versions)).toString('base64') };
}

const storedRelayEntry = z
  .looseObject({ packedVersions: z.string().optional() })
  .transform(({ packedVersions: text, ...entry }) =>
    relayEntry.parse(
      text ? { ...entry, versions: JSON.parse(inflateRawSync(Buffer.from(text, 'base64')).toString()) } : entry,
    ),
  );

/** Every wake reads the table, and the relay's row is most of the work. */
const lastRelayEntry = recentMemo<RelayEntry | undefined>(1);
const relayIn = (row: Row | undefined): RelayEntry | undefined =>
  lastRelayEntry([row?.value], () => valueIn(row, storedRelayEntry));

/** Its absence is how an emptied table is noticed. */
const tableEntry = z.object({ lostAt: time });

export const RELAY_HEARTBEAT_MS = 20 * SECOND_MS;
/** Two missed heartbeats. */
export const RELAY_SILENCE_MS = 2 * RELAY_HEARTBEAT_MS + 5 * SECOND_MS;

/** One cluster's leases, timers and relay, as one read found them. */
export interface LeaseTable {
  readonly lostAt?: EpochMs;
  readonly relay?: RelayEntry;
  lease(name: string): LeaseEntry;
  /** Changes with every write of the entry. */
  revisionOf(name: string): string | undefined;
  /** Writes an entry unless someone else has since this table read or wrote it. */
  swap(name: string, entry: LeaseEntry | RelayEntry): Promise<boolean>;
}

/** For an onlooker, who writes nothing. */
export async function peekLeaseTable(
  table: StatePorts['table'],
  cluster: string,
): Promise<Pick<LeaseTable, 'relay' | 'lease'>> {
  const rows = await table.query(cluster, PREFIX);
  const relay = relayIn(rows.get(`${PREFIX}relay`));
  return { relay, lease: (name) => valueIn(rows.get(PREFIX + name), leaseEntry) ?? {} };
}

export async function readLeaseTable(ports: StatePorts, cluster: string): Promise<LeaseTable> {
  const rows: Map<string, Row> = await ports.table.query(cluster, PREFIX);
  const entry = <Value>(name: string, schema: z.ZodType<Value>) => valueIn(rows.get(PREFIX + name), schema);
  async function swap(name: string, value: object): Promise<boolean> {
    const row = newRow(ports, value);
    const written = await ports.table.swap(cluster, PREFIX + name, rows.get(PREFIX + name)?.revision, row);
    if (written) rows.set(PREFIX + name, row);
    return written;
  }

  if (!entry('table', tableEntry)) {
    // The marker is always written before the pin. A pin without one means that the table was emptied.
    const lostAt = (await readPin(ports, cluster)) && ports.clock.now();
    if (!(await swap('table', { lostAt }))) return readLeaseTable(ports, cluster);
    if (lostAt) ports.logger.warn('The table was found empty. Each lease is waited out once.', { cluster });
  }
  return {
    lostAt: entry('table', tableEntry)?.lostAt,
    relay: relayIn(rows.get(`${PREFIX}relay`)),
    lease: (name) => entry(name, leaseEntry) ?? {},
    revisionOf: (name) => rows.get(PREFIX + name)?.revision,
    swap: (name, value) => swap(name, 'versions' in value ? packed(value) : value),
  };
}

/** For a host whose store starts empty, and which knows that any earlier holder had stopped by `lostAt`. */
export const markTableLost = (ports: StatePorts, cluster: string, lostAt: EpochMs): Promise<void> =>
  ports.table.put(cluster, `${PREFIX}table`, newRow(ports, { lostAt }));

export const isRelayCurrent = ({ relay }: Pick<LeaseTable, 'relay'>, now: EpochMs): boolean =>
  relay?.currentAt !== undefined && now - relay.currentAt < RELAY_SILENCE_MS;
