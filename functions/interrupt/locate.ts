import pMap from 'p-map';
import type { ClusterConfig } from '../../shared/deployment/cluster-config.ts';
import type { Machine } from '../../shared/model/machine.ts';
import type { Notice } from '../../shared/nodeclaims/decide/interruption.ts';
import { accountsOf } from '../../shared/providers/registry.ts';
import { providersOf } from '../../shared/runtime/pass.ts';
import type { Ports } from '../../shared/runtime/ports.ts';

/** What one account of one cluster says of a batch's instances. */
export interface NoticeLocation {
  readonly cluster: ClusterConfig;
  readonly scope: string;
  /** The notices from that account and region. */
  readonly notices: readonly Notice[];
  /** Those that are tagged for the cluster. Undefined when EC2 did not answer. */
  readonly machines?: readonly Machine[];
}

/**
 * A notice names an account, a region and an instance, but no cluster. The instance's tags do, so this needs no
 * index that could be lost, and the state changes of other people's instances never reach an API server.
 */
export async function locate(ports: Ports, all: readonly Notice[]): Promise<NoticeLocation[]> {
  const candidates = (await ports.clusters.all()).flatMap((cluster) =>
    accountsOf(cluster).flatMap(({ scope, region: own, accountId }) => {
      // An account with no id in the config is the process's own, which could be any.

      const notices = all.filter(({ account, region }) => region === own && account === (accountId ?? account));
      return notices.length > 0 ? [{ cluster, scope, notices }] : [];
    }),
  );
  async function ask(candidate: NoticeLocation): Promise<NoticeLocation> {
    const { cluster, scope, notices } = candidate;
    const ids = [...new Set(notices.flatMap(({ machineIds }) => machineIds))];
    try {
      const provider = (await providersOf(ports, cluster)).all.find((each) => each.scope === scope);
      return { ...candidate, machines: await provider?.list({ ids }) };
    } catch (error) {
      ports.logger.warn('EC2 did not say whose these instances are, so the claims are asked.', {
        cluster: cluster.name,
        error,
      });
      return candidate;
    }
  }
  return pMap(candidates, ask, { concurrency: 10 });
}
