import type { ClusterConfigInput, Home } from '../../deployment/cluster-config.ts';
import { MAX_ROLE_NAME_LENGTH, namesOf, roleArn } from '../../deployment/names.ts';
import type { Cluster, Deployment } from '../../deployment/schema.ts';
import { clusterNameOf, isEks } from '../../deployment/schema.ts';
import type { Problem } from '../../model/input-error.ts';
import type { ProviderEntry } from '../definition.ts';

/** Where a cluster's instances are, and the tag that tells them from their neighbours'. */
function ownersOf(deployment: Deployment, cluster: Cluster): string[] {
  const further = Object.values(cluster.accounts).map(({ account }) => account);
  const accounts = [cluster.account ?? deployment.account, ...further];
  return accounts.map((account) => [account, cluster.region ?? deployment.region, clusterNameOf(cluster)].join('/'));
}

function* longNames(deployment: Deployment, cluster: Cluster): Generator<Problem> {
  const names = namesOf(deployment.name);
  for (const alias of Object.keys(cluster.accounts)) {
    const role = names.poolsRole(cluster.name, alias);
    if (role.length <= MAX_ROLE_NAME_LENGTH) continue;
    const problem = `The role name "${role}" is over IAM's ${MAX_ROLE_NAME_LENGTH} characters.`;
    yield { where: `accounts.${alias}`, problem, fix: "Shorten the alias or the cluster's name." };
  }
}

function* conflictsIn(cluster: Cluster, earlier: readonly Cluster[], deployment: Deployment): Generator<Problem> {
  const owners = ownersOf(deployment, cluster);
  if (earlier.some((other) => ownersOf(deployment, other).some((owner) => owners.includes(owner)))) {
    yield {
      where: 'clusterName',
      problem: `Another cluster has nodes tagged "${clusterNameOf(cluster)}" in the same account and region, so each could end the other's.`,
      fix: 'List a cluster once, and give same-named clusters their own account or region.',
    };
  }
  if (new Set(owners).size < owners.length) {
    const fix = "Give each further account one alias. Classes with no alias use the cluster's own account.";
    yield { where: 'accounts', problem: "An account is listed twice, or is the cluster's own.", fix };
  }
  if (isEks(cluster) && Object.keys(cluster.accounts).length > 0) {
    yield {
      where: 'accounts',
      problem:
        'EKS admits no node from another account: access entries refuse the role, and its cloud controller deletes the Node.',
      fix: 'Run a cluster in each account, which one hub can serve, or use a self-managed cluster (docs/accounts.md).',
    };
  }
  if (isEks(cluster) && cluster.join) {
    const problem = 'EKS gives these itself.';
    yield { where: 'join', problem, fix: 'Remove join, or add kubeconfig if this is not EKS.' };
  }
  yield* longNames(deployment, cluster);
}

function configOf(cluster: Cluster, deployment: Deployment, home: Home): Partial<ClusterConfigInput> {
  const names = namesOf(deployment.name);
  const accountId = cluster.account ?? home.account;
  const accounts = Object.entries(cluster.accounts).map(([alias, { account }]) => [
    alias,
    { accountId: account, roleArn: roleArn(home.partition, account, names.poolsRole(cluster.name, alias)) },
  ]);
  const ec2 = {
    region: cluster.region ?? home.region,
    accountId,
    roleArn: accountId && roleArn(home.partition, accountId, names.clusterRole(cluster.name)),
    clusterName: clusterNameOf(cluster),
    join: cluster.join,
    accounts: Object.fromEntries(accounts),
  };
  return { ec2 };
}

export const ec2Entry: ProviderEntry = {
  ownKeys: [
    'account',
    'region',
    'nodeRoles',
    'join',
    'accounts',
    'kmsKeys',
    'imageParameters',
    'kopsStateStore',
    'windows',
  ],
  configOf,
  conflictsIn,
};
