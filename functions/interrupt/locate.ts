import pMap from 'p-map';
import type { Notice } from '../../shared/decisions/interruption.ts';
import type { Machine } from '../../shared/model/machine.ts';
import type { ClusterConfig } from '../../shared/runtime/cluster-config.ts';
import { providersOf } from '../../shared/runtime/pass.ts';
import type { Ports } from '../../shared/runtime/ports.ts';

/** What one account of one cluster says of a batch's instances. */
export interface Whereabouts {
  readonly cluster: ClusterConfig;
  readonly scope: string;
  /** The notices from that account and region. */
  readonly notices: readonly Notice[];
  /** Those that are tagged for the cluster. Undefined when EC2 did not answer. */
  readonly machines?: readonly Machine[];
}

/** An account with no id in the config is the process's own, which could be any. */
function accountsOf({ ec2 }: ClusterConfig): { scope: string; accountId?: string }[] {
  if (!ec2) return [];
  const further = Object.entries(ec2.accounts).map(([alias, { accountId }]) => ({ scope: `ec2/${alias}`, accountId }));
  return [{ scope: 'ec2', accountId: ec2.accountId }, ...further];
}

/**
 * A notice names an account, a region and an instance, but no cluster. The instance's tags do, so this needs no
 * index that could be lost, and the state changes of other people's instances never reach an API server.
 */
export async function locate(ports: Ports, all: readonly Notice[]): Promise<Whereabouts[]> {
  const candidates = (await ports.clusters.all()).flatMap((cluster) =>
    accountsOf(cluster).flatMap(({ scope, accountId }) => {
      const notices = all.filter(
        ({ account, region }) => region === cluster.ec2?.region && account === (accountId ?? account),
      );
      return notices.length > 0 ? [{ cluster, scope, notices }] : [];
    }),
  );
  async function ask(candidate: Whereabouts): Promise<Whereabouts> {
    const { cluster, scope, notices } = candidate;
    const ids = [...new Set(notices.flatMap(({ machineIds }) => machineIds))];
    try {
      const provider = providersOf(ports, cluster).all.find((each) => each.scope === scope);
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
