import { CONTROL } from '../../shared/cluster/control.ts';
import { checkIdentity } from '../../shared/cluster/identity.ts';
import { isInScope, mapServers, roleOf, scopeOf, selectionOf } from '../../shared/cluster/servers.ts';
import type { ClusterConfig } from '../../shared/deployment/cluster-config.ts';
import { createKube } from '../../shared/kube/client.ts';
import { KIND, type Kind, type KubeObject } from '../../shared/model/kinds.ts';
import { type EpochMs, SECOND_MS } from '../../shared/model/time.ts';
import { type CacheType, createCache } from '../../shared/platform/ports.ts';
import type { Ports } from '../../shared/runtime/ports.ts';
import { viewedKindsOf } from '../../shared/view/reader.ts';
import { type Following, follow, type Progress } from './follow.ts';
import type { Mirror } from './mirror.ts';
import { createTurns, type InTurn } from './turns.ts';

export interface FeedOptions extends Pick<Following, 'logger' | 'signal' | 'onHealthy'> {
  readonly mirror: Mirror;
  /** For each kind, where the mirror already stands. */
  readonly versions: Readonly<Record<string, string>>;
  /** The operator paused, resumed, adopted or released the cluster. */
  onSwitch(): void;
}

/** All of one cluster's watches. */
export interface Feeds {
  readonly stopped: Promise<unknown>;
  /** Undefined while the mirror may lack something that has already happened. */
  state(now: EpochMs): { clusterUid: string; currentAt: EpochMs; versions: Record<string, string> } | undefined;
}

/** All of a full relay's first pages at once would outgrow its memory, and time out waiting for its CPU. */
const PAGES_AT_ONCE = { relay: 4, cluster: 2 };
const RELAY_TURNS: CacheType<InTurn> = { lifeMs: Infinity };

export function startFeeds(ports: Ports, cluster: ClusterConfig, options: FeedOptions): Feeds {
  const { clock } = ports;
  const { mirror, signal, onSwitch } = options;
  const scope = scopeOf(cluster);
  const transports = ports.connections.serversOf(cluster);
  const servers = mapServers(transports, (each) => createKube(each, { clock, signal }));
  const identityChecks = createCache<string>(clock, SECOND_MS);
  const ownTurn = createTurns(clock, PAGES_AT_ONCE.cluster);
  const relayTurn = ports.cache(RELAY_TURNS).get('', async () => createTurns(clock, PAGES_AT_ONCE.relay));
  const inTurn: InTurn = (work) => ownTurn(async () => (await relayTurn)(work));
  let clusterUid: string | undefined;
  async function checkServer(): Promise<void> {
    clusterUid = await identityChecks.get(cluster.name, () => checkIdentity(ports, cluster.name, servers));
  }

  const intoMirror = (kind: Kind) => ({
    selection: selectionOf(scope, kind),
    put: (object: KubeObject) => mirror[isInScope(scope, kind, object) ? 'put' : 'remove'](kind.kind, object),
    remove: (object: KubeObject) => mirror.remove(kind.kind, object),
    beginList: () => mirror.beginList(kind.kind),
  });
  const selection = { namespace: CONTROL.namespace, fieldSelector: `metadata.name=${CONTROL.name}` };
  const switches = { selection, put: onSwitch, remove: onSwitch, beginList: () => onSwitch };
  const feeds = [...viewedKindsOf(cluster), KIND.configMap].map((kind): Following => {
    const progress: Progress = { version: options.versions[kind.kind], healthy: false };
    const target = kind === KIND.configMap ? switches : intoMirror(kind);
    return { ...options, ...target, kind, progress, clock, checkServer, inTurn, transport: transports[roleOf(kind)] };
  });

  return {
    stopped: Promise.all(feeds.map(follow)),
    state(now) {
      if (!clusterUid || !feeds.every(({ progress }) => progress.healthy)) return undefined;
      const currentAt = Math.min(...feeds.map(({ progress }) => progress.closedAt ?? now));
      const versions = feeds.flatMap(({ kind, progress: { version } }) => (version ? [[kind.kind, version]] : []));
      return { clusterUid, currentAt, versions: Object.fromEntries(versions) };
    },
  };
}
