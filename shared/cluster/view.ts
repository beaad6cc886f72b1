import pMap from 'p-map';
import { sleepingPodCheck } from '../demand/sleeping-pods.ts';
import type { ClusterConfig } from '../deployment/cluster-config.ts';
import { createKube } from '../kube/client.ts';
import type { KubeTransport, ListOptions } from '../kube/kube.ts';
import { hasStatus } from '../kube/kube.ts';
import type { NodeClaim } from '../model/api/node-claim.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { type ViewEntry, viewOfEntries } from '../model/cluster-view.ts';
import { isTrue } from '../model/conditions.ts';
import { KIND, type Kind } from '../model/kinds.ts';
import { createInterner, type Intern } from '../model/kubernetes/shape.ts';
import { LABEL } from '../model/labels.ts';
import type { Node } from '../model/node.ts';
import { isDaemon } from '../model/pod.ts';
import { type EpochMs, earliest, SECOND_MS } from '../model/time.ts';
import type { StatePorts } from '../state/backends/backends.ts';
import { isRelayCurrent, type LeaseTable } from '../state/lease-table.ts';
import { decodeNextSnapshot } from '../state/snapshot.ts';
import { createReader, mayBeForbidden, OPTIONAL_KINDS, viewedKindsOf } from '../view/reader.ts';
import { liveClaims } from './live-claims.ts';
import { type ListSource, scopedPages } from './scoped-pages.ts';
import type { Servers } from './servers.ts';

export interface ViewSource {
  readonly cluster: ClusterConfig;
  readonly clusterUid: string;
  readonly leaseTable: LeaseTable;
  readonly transports: Servers<KubeTransport>;
  readonly deadline: EpochMs;
}

type Reading = ViewSource & Pick<StatePorts, 'clock' | 'bucket' | 'logger'> & { readonly intern: Intern };

/** Each page is boiled down as it comes, so that a large cluster's objects are never all in memory. */
export async function listEntries(
  source: ListSource & { readonly intern?: Intern },
  kind: Kind,
  options?: ListOptions,
): Promise<ViewEntry[]> {
  const read = createReader(source.intern);
  const entries: ViewEntry[] = [];
  try {
    for await (const objects of scopedPages(source, kind, options)) {
      entries.push(...objects.flatMap((object) => read(object) ?? []));
    }
  } catch (error) {
    const isAbsent = hasStatus(error, 404) && OPTIONAL_KINDS.includes(kind);
    if (!isAbsent && !(hasStatus(error, 403) && mayBeForbidden(kind))) throw error;
  }
  return entries;
}

async function loadSnapshot(reading: Reading): Promise<(readonly ViewEntry[])[] | undefined> {
  const { leaseTable, clock, bucket, logger, cluster, clusterUid } = reading;
  const key = leaseTable.relay?.snapshot;
  if (!key || !isRelayCurrent(leaseTable, clock.now())) return undefined;
  try {
    const bytes = await bucket.get(key);
    const snapshot = bytes && decodeNextSnapshot(bytes, cluster.name);
    if (snapshot?.clusterUid === clusterUid) return [...snapshot.entries.values()];
  } catch (error) {
    logger.warn('Could not read the snapshot, so the cluster is listed.', { key, error });
  }
  return undefined;
}

function isAheadOf(claim: NodeClaim, node: Node | undefined): boolean {
  if (claim.metadata.deletionTimestamp) return false;
  return !node || (isTrue(claim, 'Initialized') && node.labels[LABEL.initialized] !== 'true');
}

/** Claims are live and nodes are not. A claim that seemed ready without a ready Node would be bought for again. */
async function withNodesCaughtUp(reading: Reading, view: ClusterView): Promise<ClusterView> {
  const nodes = new Map(view.nodes.map((node) => [node.name, node]));
  const behind = view.claims.flatMap((claim) => {
    const { nodeName } = claim.status;
    return nodeName && isAheadOf(claim, nodes.get(nodeName)) ? [nodeName] : [];
  });
  if (behind.length === 0) return view;
  const kube = createKube(reading.transports.nodes, reading);
  const read = createReader();
  for (const object of await pMap(behind, (name) => kube.get(KIND.node, { name }), { concurrency: 16 })) {
    const entry = object && read(object);
    if (entry?.list === 'nodes') nodes.set(entry.item.name, entry.item);
  }
  return { ...view, nodes: [...nodes.values()] };
}

function measureWaiting(
  { meter, clock }: StatePorts,
  { name, settings }: ClusterConfig,
  { pods, pools }: ClusterView,
): void {
  const isAsleep = sleepingPodCheck(pools, { now: clock.now(), settings });
  const waiting = pods.filter(
    (pod) => !pod.nodeName && !pod.gated && !pod.deletedAt && !isDaemon(pod) && !isAsleep(pod),
  );
  const since = earliest(waiting.map((pod) => pod.unschedulableSince));
  meter.measure(name, 'PodsWaitingSeconds', Math.round((clock.now() - (since ?? clock.now())) / SECOND_MS));
}

/** The relay's snapshot, or lists when it has none that is current. Claims are always live: loops write them. */
export async function readView(ports: StatePorts, source: ViewSource): Promise<ClusterView> {
  const { clock, bucket, logger } = ports;
  const reading: Reading = { ...source, clock, bucket, logger, intern: createInterner() };
  const startedAt = clock.now();
  async function readAllButClaims(): Promise<{ lists: (readonly ViewEntry[])[]; takenAt: EpochMs }> {
    const mirrored = await loadSnapshot(reading);
    if (mirrored) return { lists: mirrored, takenAt: source.leaseTable.relay?.currentAt ?? startedAt };
    const kinds = viewedKindsOf(source.cluster).filter((kind) => kind !== KIND.nodeClaim);
    return { lists: await Promise.all(kinds.map((kind) => listEntries(reading, kind))), takenAt: startedAt };
  }

  const [claims, { lists, takenAt }] = await Promise.all([liveClaims(ports, source), readAllButClaims()]);
  const view = await withNodesCaughtUp(reading, viewOfEntries(claims.concat(...lists), takenAt));
  measureWaiting(ports, source.cluster, view);
  ports.meter.viewed?.(source.cluster.name, view);
  return view;
}
