import type { Report } from '../../events/report.ts';
import { type Control, controlOf, readSwitches } from '../cluster/control.ts';
import { checkIdentity } from '../cluster/identity.ts';
import { liveClaims } from '../cluster/live-claims.ts';
import { mapServers, routeKube, scopeOf } from '../cluster/servers.ts';
import { listEntries, readView } from '../cluster/view.ts';
import type { ClusterConfig } from '../deployment/cluster-config.ts';
import { createKube } from '../kube/client.ts';
import { InputError } from '../model/input-error.ts';
import { type EpochMs, SECOND_MS } from '../model/time.ts';
import { createProviders } from '../providers/connect.ts';
import type { Providers } from '../providers/provider.ts';
import { isRelayCurrent, type LeaseTable, readLeaseTable } from '../state/lease-table.ts';
import { withCapacityLease } from '../state/leases.ts';
import { createBlobs, createStore } from '../state/store.ts';
import { isRoutine } from './backstop.ts';
import type { Pass } from './loop.ts';
import type { Ports } from './ports.ts';
import { sendReports } from './reports.ts';
import { guardKube, guardProviders } from './write-guard.ts';

/** Left between a pass's last write and its lease's end: for that write to land, and for letting go. */
const WIND_DOWN_MS = 3 * SECOND_MS;

export interface OpenPass extends Pass, Pick<Control, 'otherController'> {
  /** Sends the pass's reports. It never throws. */
  close(): Promise<void>;
}

/** For work that needs no loop's lease. `endsAt` is when the caller will be stopped; writes end a little before. */
export async function openPass(ports: Ports, clusterName: string, endsAt: EpochMs): Promise<OpenPass> {
  const cluster = await ports.clusters.find(clusterName);
  if (cluster) return beginPass(ports, cluster, await readLeaseTable(ports, clusterName), endsAt);
  const names = (await ports.clusters.all()).map(({ name }) => name);
  const problem = `Deployment ${ports.deployment} does not serve it.`;
  throw new InputError({ where: `Cluster ${clusterName}`, problem, fix: `Name one of: ${names.join(', ')}.` });
}

/** For asking whose a machine is before a pass is opened. Nothing has checked the cluster, so write nothing with these. */
export function providersOf(ports: Ports, cluster: ClusterConfig): Promise<Providers> {
  const { aws, clock, logger } = ports;
  const servers = mapServers(ports.connections.serversOf(cluster), (each) => createKube(each, { clock }));
  const [store, blobs] = [createStore(ports, cluster.name), createBlobs(ports.bucket, cluster.name)];
  return createProviders({ cluster, aws, store, blobs, clock, logger, kube: routeKube(servers, scopeOf(cluster)) });
}

export async function beginPass(
  ports: Ports,
  cluster: ClusterConfig,
  leaseTable: LeaseTable,
  endsAt: EpochMs,
): Promise<OpenPass> {
  const { clock, newId } = ports;
  const deadline = endsAt - WIND_DOWN_MS;
  const logger = ports.logger.createChild({ persistentKeys: { cluster: cluster.name } });
  const transports = ports.connections.serversOf(cluster);
  const servers = mapServers(transports, (each) => createKube(each, { clock, deadline: endsAt - SECOND_MS }));
  const unguarded = routeKube(servers, scopeOf(cluster));

  const [clusterUid, switches] = await Promise.all([
    checkIdentity(ports, cluster.name, servers),
    readSwitches(unguarded),
  ]);
  const control = await controlOf(ports, cluster, unguarded, switches);
  const observing = control.mode === 'observe';
  function checkWrite(): void {
    if (observing) throw new Error(`Cluster ${cluster.name} is only observed, so nothing is written to it.`);
    if (ports.mayWrite?.() === false) throw new Error('This copy may no longer be the leader, so it writes nothing.');
    if (clock.now() >= deadline) throw new Error('The pass ran out of time. The next one carries on.');
  }

  const kube = guardKube(unguarded, checkWrite);
  const store = createStore(ports, cluster.name);
  const blobs = createBlobs(ports.bucket, cluster.name);
  const providers = await createProviders({ cluster, aws: ports.aws, store, blobs, clock, kube, logger });
  const reports: Report[] = [];
  const source = { cluster, transports, clock, deadline: endsAt - SECOND_MS };
  return {
    ...control,
    cluster,
    clusterUid,
    deadline,
    routine: isRoutine(leaseTable, ports.functionName, clock.now()),
    relayed: isRelayCurrent(leaseTable, clock.now()),
    storeLostAt: leaseTable.lostAt,
    kube,
    providers: guardProviders(providers, checkWrite),
    store,
    blobs,
    clock,
    logger,
    newId,
    view: () => readView(ports, { cluster, clusterUid, leaseTable, transports, deadline }),
    entries: (kind, options) => listEntries(source, kind, options),
    async claims() {
      const entries = await liveClaims(ports, source);
      return entries.flatMap((entry) => (entry.list === 'claims' ? entry.item : []));
    },
    wake: (loop, at = clock.now()) =>
      ports.queues.send(loop, { version: 1, type: 'wake', cluster: cluster.name }, at - clock.now()),
    report: (report) => void reports.push(report),
    withLease: (_name, work) =>
      withCapacityLease(ports, { cluster: cluster.name, until: endsAt, since: leaseTable }, work),
    close() {
      const audience = { cluster: cluster.name, logger, observing, servers: observing ? undefined : servers };
      return sendReports(ports, audience, reports.splice(0));
    },
  };
}
