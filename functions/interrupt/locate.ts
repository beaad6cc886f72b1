import pMap from 'p-map';
import type { ClusterConfig } from '../../shared/deployment/cluster-config.ts';
import type { Machine } from '../../shared/model/machine.ts';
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

/** One question for all the clusters of an account spares each the notices that are known to be another's. */
async function withOwnNotices(ports: Ports, sharers: readonly NoticeLocation[]): Promise<readonly NoticeLocation[]> {
  const [first, second] = sharers;
  if (!first || !second) return sharers;
  const ids = first.notices.flatMap(({ machineIds }) => machineIds);
  // Without an answer, each cluster is asked for itself.
  const owners = await providerAt(ports, first)
    .then((provider) => provider?.ownersOf?.(ids))
    .catch(() => undefined);
  return sharers.flatMap((sharer) => {
    const name = sharer.clusterName;
    const mayBeOwn = ({ machineIds }: Notice) => machineIds.some((id) => (owners?.get(id) ?? name) === name);
    const notices = sharer.notices.filter(mayBeOwn);
    return notices.length > 0 ? [{ ...sharer, notices }] : [];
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
