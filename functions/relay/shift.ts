import pMap from 'p-map';
import { MAX_CLUSTERS_A_RELAY, mirrorMb, RELAY_BASE_MB } from '../../shared/config/relay-size.ts';
import type { ClusterConfig } from '../../shared/deployment/cluster-config.ts';
import type { EpochMs } from '../../shared/model/time.ts';
import type { Ports } from '../../shared/runtime/ports.ts';
import { type LeaseTable, RELAY_SILENCE_MS, type RelayEntry, readLeaseTable } from '../../shared/state/lease-table.ts';

/** The clusters that may share a relay. Each group hands over by itself, so a large fleet's relays never queue or race. */
export const groupsOf = (clusters: readonly ClusterConfig[]): ClusterConfig[][] => [
  ...Map.groupBy(clusters, (_, index) => Math.floor(index / MAX_CLUSTERS_A_RELAY)).values(),
];

/** A relay's hold on one cluster. */
export interface RelayLease {
  readonly cluster: ClusterConfig;
  readonly until: EpochMs;
  /** What the relay before left, to carry on from. */
  readonly inherited?: RelayEntry;
  /** A heartbeat. False once another relay has taken the cluster. */
  write(changes: Partial<RelayEntry>): Promise<boolean>;
}

const isFree = ({ relay }: LeaseTable, now: EpochMs): boolean =>
  !relay?.holder || relay.until <= now || now - relay.heartbeatAt >= RELAY_SILENCE_MS;

/** Undefined if another relay has the cluster. */
export async function takeLease(
  ports: Ports,
  cluster: ClusterConfig,
  until: EpochMs,
  justRead?: LeaseTable,
): Promise<RelayLease | undefined> {
  let leaseTable = justRead ?? (await readLeaseTable(ports, cluster.name));
  const inherited = leaseTable.relay;
  const holder = ports.newId(12);
  const heartbeatAt = ports.clock.now();
  if (!isFree(leaseTable, heartbeatAt)) return undefined;
  let entry: RelayEntry = { versions: {}, objects: 0, wokeAt: {}, ...inherited, holder, until, heartbeatAt };
  if (!(await leaseTable.swap('relay', entry))) return takeLease(ports, cluster, until);

  async function write(changes: Partial<RelayEntry>): Promise<boolean> {
    entry = { ...entry, ...changes, heartbeatAt: ports.clock.now() };
    if (await leaseTable.swap('relay', entry)) return true;
    // An emptied table, or a write whose reply was lost, leaves the post still this relay's.
    leaseTable = await readLeaseTable(ports, cluster.name);
    return (!leaseTable.relay || leaseTable.relay.holder === holder) && leaseTable.swap('relay', entry);
  }
  return { cluster, until, inherited, write };
}

/** Takes as many of a group's free clusters as the memory will hold: many small ones, or a large one alone. */
export async function takeClusters(
  ports: Ports,
  group: readonly ClusterConfig[],
  { until, memoryMb }: { readonly until: EpochMs; readonly memoryMb: number },
): Promise<{ posts: RelayLease[]; someLeft: boolean }> {
  const read = async (cluster: ClusterConfig) => ({ cluster, leaseTable: await readLeaseTable(ports, cluster.name) });
  const all = await pMap(group, read, { concurrency: 20 });
  const posts: RelayLease[] = [];
  let roomMb = memoryMb - RELAY_BASE_MB;
  let someLeft = false;
  for (const { cluster, leaseTable } of all.filter((each) => isFree(each.leaseTable, ports.clock.now()))) {
    const needsMb = mirrorMb(leaseTable.relay?.objects ?? 0);
    if (posts.length > 0 && needsMb > roomMb) {
      someLeft = true;
      continue;
    }
    const held = await takeLease(ports, cluster, until, leaseTable);
    // Another successor is one step ahead on the same list. Leaving it all to that one saves a relay.
    if (!held && posts.length === 0) break;
    if (!held) continue;
    if (needsMb > roomMb) {
      const wantedMb = Math.ceil(RELAY_BASE_MB + needsMb);
      ports.logger.warn(`Give the relay at least ${wantedMb} MB for this cluster.`, {
        cluster: cluster.name,
        memoryMb,
      });
    }
    posts.push(held);
    roomMb -= needsMb;
  }
  return { posts, someLeft };
}
