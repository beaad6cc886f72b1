import { z } from 'zod';
import type { Kube } from '../cluster/kube.ts';
import { mapServers, SERVER_ROLES, type ServerRole, type Servers } from '../cluster/servers.ts';
import { KIND } from '../model/kinds.ts';
import { MINUTE_MS } from '../model/time.ts';
import type { CacheType, Ports } from './ports.ts';
import { createBlobs } from './records.ts';

const KEY = 'identity.json';

/** The UID of kube-system on each API server, as Joiner first found it. */
const identity = z.object({ version: z.literal(1), nodes: z.string(), pools: z.string(), clusterApi: z.string() });
type Identity = z.infer<typeof identity>;

const PINS: CacheType<Identity> = { lifeMs: 60 * MINUTE_MS };

export class IdentityError extends Error {
  override readonly name = 'IdentityError';
  readonly facts: { readonly server: ServerRole; readonly pinnedUid: string; readonly foundUid: string };

  constructor(cluster: string, facts: IdentityError['facts']) {
    super(
      `The ${facts.server} connection of cluster ${cluster} leads to another API server than it did: kube-system has ` +
        `UID ${facts.foundUid}, not ${facts.pinnedUid}. Joiner does nothing there meanwhile. Mend the connection or, ` +
        `if the change is meant, delete clusters/${cluster}/${KEY} from Joiner's bucket (or restart "joiner run").`,
    );
    this.facts = facts;
  }
}

export async function readPin(ports: Pick<Ports, 'bucket'>, cluster: string): Promise<Identity | undefined> {
  const bytes = await createBlobs(ports.bucket, cluster).get(KEY);
  return bytes && identity.parse(JSON.parse(Buffer.from(bytes).toString()));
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
export async function checkIdentity(ports: Ports, cluster: string, servers: Servers<Kube>): Promise<string> {
  const asked = mapServers(servers, clusterUidOf);
  const [nodes, pools, clusterApi] = await Promise.all([asked.nodes, asked.pools, asked.clusterApi]);
  const found: Identity = { version: 1, nodes, pools, clusterApi };

  const pinned = await ports.cache(PINS).get(cluster, async () => {
    const stored = await readPin(ports, cluster);
    if (!stored) await createBlobs(ports.bucket, cluster).put(KEY, Buffer.from(JSON.stringify(found)));
    return stored ?? found;
  });
  const server = SERVER_ROLES.find((role) => pinned[role] !== found[role]);
  if (!server) return nodes;
  // The operator may be about to remove the pin.
  ports.cache(PINS).forget(cluster);
  throw new IdentityError(cluster, { server, pinnedUid: pinned[server], foundUid: found[server] });
}
