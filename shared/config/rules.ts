import type { Problem } from '../model/input-error.ts';
import { MAX_ROLE_NAME_LENGTH, namesOf } from './names.ts';
import { type Cluster, clusterNameOf, type Deployment, isEks } from './schema.ts';

/** Mistakes that involve more than one key. Each `where` is a path from the top of the file. */
export function* conflictsIn(deployment: Deployment): Generator<Problem> {
  for (const [index, cluster] of deployment.clusters.entries()) {
    const earlier = deployment.clusters.slice(0, index);
    for (const problem of [
      ...repeats(deployment, cluster, earlier),
      ...mismatches(cluster),
      ...longNames(deployment, cluster),
    ]) {
      yield { ...problem, where: `clusters[${index}].${problem.where}` };
    }
  }
}

/** Where a cluster's instances are, and the tag that tells them from their neighbours'. */
function fleetsOf(deployment: Deployment, cluster: Cluster): string[] {
  if (cluster.clusterApi) return [];
  const accounts = [
    cluster.account ?? deployment.account,
    ...Object.values(cluster.accounts).map(({ account }) => account),
  ];
  return accounts.map((account) => [account, cluster.region ?? deployment.region, clusterNameOf(cluster)].join('/'));
}

function* repeats(deployment: Deployment, cluster: Cluster, earlier: readonly Cluster[]): Generator<Problem> {
  const fleets = fleetsOf(deployment, cluster);
  // IAM does not tell role names apart by case.
  if (earlier.some(({ name }) => name.toLowerCase() === cluster.name.toLowerCase())) {
    yield {
      where: 'name',
      problem: `"${cluster.name}" is used twice.`,
      fix: 'Give each cluster its own name, and put the name that they share in clusterName.',
    };
  } else if (earlier.some((other) => fleetsOf(deployment, other).some((fleet) => fleets.includes(fleet)))) {
    yield {
      where: 'clusterName',
      problem: `Another cluster has nodes tagged "${clusterNameOf(cluster)}" in the same account and region, so each could end the other's.`,
      fix: 'List a cluster once, and give same-named clusters their own account or region.',
    };
  }
  if (new Set(fleets).size < fleets.length) {
    yield {
      where: 'accounts',
      problem: "An account is listed twice, or is the cluster's own.",
      fix: "Give each further account one alias. Classes with no alias use the cluster's own account.",
    };
  }
}

function* mismatches(cluster: Cluster): Generator<Problem> {
  const hasAccounts = Object.keys(cluster.accounts).length > 0;
  if (isEks(cluster) && hasAccounts) {
    yield {
      where: 'accounts',
      problem:
        'EKS admits no node from another account: access entries refuse the role, and its cloud controller deletes the Node.',
      fix: 'Run a cluster in each account, which one hub can serve, or use a self-managed cluster (docs/accounts.md).',
    };
  }
  if (isEks(cluster) && cluster.join) {
    yield {
      where: 'join',
      problem: 'EKS gives these itself.',
      fix: 'Remove join, or add kubeconfig if this is not EKS.',
    };
  }
  if (isEks(cluster) && typeof cluster.install === 'object') {
    yield {
      where: 'install',
      problem: 'On EKS the installer has an access entry of its own.',
      fix: 'Write true or false.',
    };
  }
  if (!cluster.clusterApi) return;
  if (isEks(cluster)) {
    yield {
      where: 'kubeconfig',
      problem: 'A Cluster API cluster needs a kubeconfig for its Nodes and Pods.',
      fix: 'Add kubeconfig: { clusterApiSecret: { namespace: NAMESPACE, name: CLUSTER-kubeconfig } }.',
    };
  }
  const { account, region, nodeRoles, join, kmsKeys, imageParameters } = cluster;
  const ec2Only = {
    account,
    region,
    nodeRoles,
    join,
    accounts: hasAccounts,
    kmsKeys: kmsKeys[0],
    imageParameters: imageParameters[0],
  };
  for (const [where, value] of Object.entries(ec2Only)) {
    if (value)
      yield { where, problem: 'This is for EC2, and this cluster scales through Cluster API.', fix: 'Remove it.' };
  }
}

function* longNames(deployment: Deployment, cluster: Cluster): Generator<Problem> {
  const names = namesOf(deployment.name);
  for (const alias of Object.keys(cluster.accounts)) {
    const role = names.poolsRole(cluster.name, alias);
    if (role.length <= MAX_ROLE_NAME_LENGTH) continue;
    yield {
      where: `accounts.${alias}`,
      problem: `The role name "${role}" is over IAM's ${MAX_ROLE_NAME_LENGTH} characters.`,
      fix: "Shorten the alias or the cluster's name.",
    };
  }
}
