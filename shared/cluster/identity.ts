import type { Kube } from '../kube/kube.ts';
import { KIND } from '../model/kinds.ts';
import { MINUTE_MS } from '../model/time.ts';
import type { CacheType } from '../platform/ports.ts';
import type { StatePorts } from '../state/backends/backends.ts';
import type { Identity } from '../state/pinned-identity.ts';
import { IDENTITY_KEY, readPin } from '../state/pinned-identity.ts';
import { createBlobs } from '../state/store.ts';
import { mapServers, SERVER_ROLES, type ServerRole, type Servers } from './servers.ts';

const PINS: CacheType<Identity> = { lifeMs: 60 * MINUTE_MS };

export class IdentityError extends Error {
  override readonly name = 'IdentityError';
  readonly facts: { readonly server: ServerRole; readonly pinnedUid: string; readonly foundUid: string };

  constructor(cluster: string, facts: IdentityError['facts']) {
    super(
      `The ${facts.server} connection of cluster ${cluster} leads to another API server than it did: kube-system has ` +
        `UID ${facts.foundUid}, not ${facts.pinnedUid}. Joiner does nothing there meanwhile. Mend the connection or, ` +
        `if the change is meant, delete clusters/${cluster}/${IDENTITY_KEY} from Joiner's bucket (or restart "joiner run").`,
    );
    this.facts = facts;
  }
}

export async function clusterUidOf(kube: Kube): Promise<string> {
  const uid = (await kube.get(KIND.namespace, { name: 'kube-system' }))?.metadata.uid;
  if (!uid) throw new Error('The API server has no kube-system namespace to know it by.');
  return uid;
}

/**
 * Gives the cluster's UID, or throws if any of its servers is not the pinned one. To Joiner, a wrong server
 * would look like a cluster whose every claim and Node had gone.
 */
export async function checkIdentity(ports: StatePorts, cluster: string, servers: Servers<Kube>): Promise<string> {
  const asked = mapServers(servers, clusterUidOf);
  const [nodes, pools, clusterApi] = await Promise.all([asked.nodes, asked.pools, asked.clusterApi]);
  const found: Identity = { version: 1, nodes, pools, clusterApi };

  const pinned = await ports.cache(PINS).get(cluster, async () => {
    const stored = await readPin(ports, cluster);
    if (!stored) await createBlobs(ports.bucket, cluster).put(IDENTITY_KEY, Buffer.from(JSON.stringify(found)));
    return stored ?? found;
  });
  const server = SERVER_ROLES.find((role) => pinned[role] !== found[role]);
  if (!server) return nodes;
  // The operator may be about to remove the pin.
  ports.cache(PINS).forget(cluster);
  throw new IdentityError(cluster, { server, pinnedUid: pinned[server], foundUid: found[server] });
}
