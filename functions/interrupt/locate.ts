import pMap from 'p-map';
import type { ClusterConfig } from '../../shared/deployment/cluster-config.ts';
import type { Machine } from '../../shared/model/machine.ts';
import { SECOND_MS } from '../../shared/model/time.ts';
import type { Notice } from '../../shared/nodeclaims/decide/interruption.ts';
import type { Provider } from '../../shared/providers/provider.ts';
import { accountsOf } from '../../shared/providers/registry.ts';
import { providersOf } from '../../shared/runtime/pass.ts';
import type { Ports } from '../../shared/runtime/ports.ts';

/** What one account of one cluster says of a batch's instances. */
export interface NoticeLocation {
  readonly cluster: ClusterConfig;
  readonly scope: string;
  readonly clusterName: string;
  /** The notices from that account and region. */
  readonly notices: readonly Notice[];
  /** Those that are tagged for the cluster. Undefined when EC2 did not answer. */
  readonly machines?: readonly Machine[];
}

const providerAt = async (ports: Ports, { cluster, scope }: NoticeLocation): Promise<Provider | undefined> =>
  (await providersOf(ports, cluster)).all.find((each) => each.scope === scope);

/** So many clusters' roles are tried for an account's one question, since any one of them may have been revoked. */
const MAX_ASKERS = 3;
/** A new instance can be missing from EC2's answers for a moment. */
const ASK_AGAIN_AFTER_MS = [SECOND_MS, 2 * SECOND_MS];
/** With so few clusters, reading each one's claims is quicker than waiting for EC2. */
const FEW_CLUSTERS = 5;

/** Each instance's cluster, by its tag. Undefined if EC2 would not say. */
async function ownersOf(
  ports: Ports,
  sharers: readonly NoticeLocation[],
  ids: readonly string[],
): Promise<ReadonlyMap<string, string> | undefined> {
  for (const asker of sharers.slice(0, MAX_ASKERS)) {
    const owners = await providerAt(ports, asker)
      .then((provider) => provider?.ownersOf?.(ids))
      .catch(() => undefined);
    if (owners) return owners;
  }
  return undefined;
}

/** One question for all the clusters of an account spares each the notices that are not its own. */
async function withOwnNotices(ports: Ports, sharers: readonly NoticeLocation[]): Promise<readonly NoticeLocation[]> {
  const [first, second] = sharers;
  if (!first || !second) return sharers;
  const ids = first.notices.flatMap(({ machineIds }) => machineIds);
  const urgent = first.notices.flatMap(({ deadline, machineIds }) => (deadline === undefined ? [] : machineIds));

  let owners = await ownersOf(ports, sharers, ids);
  // Without an answer, each cluster is asked for itself.
  if (!owners) return sharers;
  for (const waitMs of sharers.length > FEW_CLUSTERS ? ASK_AGAIN_AFTER_MS : []) {
    if (urgent.every((id) => owners?.has(id))) break;
    await ports.clock.sleep(waitMs);
    owners = (await ownersOf(ports, sharers, ids)) ?? owners;
  }

  return sharers.flatMap((sharer) => {
    const isOwn = (id: string) => owners.get(id) === sharer.clusterName;
    const mayBeOwn = (id: string) => isOwn(id) || (urgent.includes(id) && !owners.has(id));
    const notices = sharer.notices.filter(({ machineIds }) => machineIds.some(mayBeOwn));
    if (notices.length === 0) return [];
    // EC2 has just said that it knows none of these, so only the cluster's claims are left to ask.
    return [{ ...sharer, notices, machines: ids.some(isOwn) ? undefined : [] }];
  });
}

/**
 * A notice names an account, a region and an instance, but no cluster. The instance's tags do, so this needs no
 * index that could be lost, and the state changes of other people's instances never reach an API server.
 */
export async function locate(ports: Ports, all: readonly Notice[]): Promise<NoticeLocation[]> {
  const candidates = (await ports.clusters.all()).flatMap((cluster) =>
    accountsOf(cluster).flatMap(({ scope, region: own, accountId, clusterName }) => {
      // An account with no id in the config is the process's own, which could be any.

      const notices = all.filter(({ account, region }) => region === own && account === (accountId ?? account));
      return notices.length > 0 ? [{ cluster, scope, notices, clusterName, account: `${accountId}/${own}` }] : [];
    }),
  );
  async function ask(candidate: NoticeLocation): Promise<NoticeLocation> {
    if (candidate.machines) return candidate;
    const { cluster, notices } = candidate;
    const ids = [...new Set(notices.flatMap(({ machineIds }) => machineIds))];
    try {
      const provider = await providerAt(ports, candidate);
      return { ...candidate, machines: await provider?.list({ ids }) };
    } catch (error) {
      ports.logger.warn('EC2 did not say whose these instances are, so the claims are asked.', {
        cluster: cluster.name,
        error,
      });
      return candidate;
    }
  }
  const shared = Map.groupBy(candidates, ({ account }) => account).values();
  const concerned = await pMap(shared, (sharers) => withOwnNotices(ports, sharers), { concurrency: 10 });
  return pMap(concerned.flat(), ask, { concurrency: 10 });
}
