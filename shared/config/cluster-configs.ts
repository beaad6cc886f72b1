import type { ClusterConfigInput } from '../runtime/cluster-config.ts';
import { namesOf, roleArn } from './names.ts';
import { type Cluster, clusterNameOf, type Deployment } from './schema.ts';

/** Where Joiner itself runs. */
export interface Home {
  readonly partition: string;
  readonly region: string;
  /** Absent for a process, which uses its own credentials for any cluster that names no account. */
  readonly account?: string;
}

/** One entry of `joiner.yaml` with its defaults and role ARNs worked out, as the functions read it. */
export function clusterConfigOf(deployment: Deployment, cluster: Cluster, home: Home): ClusterConfigInput {
  const { name, mode, settings, clusterApi } = cluster;
  const clusterName = clusterNameOf(cluster);
  const connections = {
    nodes: cluster.kubeconfig ?? { eks: clusterName },
    pools: cluster.poolsKubeconfig,
    clusterApi: clusterApi?.kubeconfig,
  };
  const common = { version: 1, name, mode, connections, settings } as const;
  if (clusterApi) {
    return {
      ...common,
      clusterApi: { namespace: clusterApi.namespace, clusterName: clusterApi.clusterName ?? clusterName },
    };
  }

  const names = namesOf(deployment.name);
  const accountId = cluster.account ?? home.account;
  const accounts = Object.entries(cluster.accounts).map(([alias, { account }]) => [
    alias,
    { accountId: account, roleArn: roleArn(home.partition, account, names.poolsRole(name, alias)) },
  ]);
  const ec2 = {
    region: cluster.region ?? home.region,
    accountId,
    roleArn: accountId && roleArn(home.partition, accountId, names.clusterRole(name)),
    clusterName,
    join: cluster.join,
    accounts: Object.fromEntries(accounts),
  };
  return { ...common, ec2 };
}
