import { namesOf } from '../shared/deployment/names.ts';
import { type Cluster, type Deployment, isEks } from '../shared/deployment/schema.ts';
import { InputError, type Problem } from '../shared/model/input-error.ts';
import { sumBy } from '../shared/model/ranking.ts';
import { secretsOf } from './secrets.ts';
import { type Place, placeOf, samePlace, sitesOf } from './sites.ts';

/** Refuses what `joiner run` accepts but Lambda cannot do, and networks that cannot work. */
export function checkDeployable(deployment: Deployment, hub: Place, source: string): void {
  for (const [index, cluster] of deployment.clusters.entries()) {
    const [problem] = [
      ...processOnly(cluster),
      ...unreachable(deployment, cluster, hub),
      ...exposed(deployment, cluster),
    ];
    if (problem) throw new InputError({ ...problem, where: `${source}: clusters[${index}].${problem.where}` });
  }
  const [problem] = tooLarge(deployment, hub);
  if (problem) throw new InputError({ ...problem, where: `${source}: ${problem.where}` });
}

/** A bus's policy holds 10,240 characters, of which an account takes up to 40. */
const MAX_LISTED_ACCOUNTS = 240;
/** A role has one inline policy and ten managed ones. Each secret takes its name and about 150 characters more. */
const MAX_SECRET_CHARACTERS = 60_000;

function* tooLarge(deployment: Deployment, hub: Place): Generator<Problem> {
  const accounts = new Set(sitesOf(deployment, hub).map(({ account }) => account)).size;
  if (accounts > MAX_LISTED_ACCOUNTS && !deployment.organization) {
    yield {
      where: 'organization',
      problem: `Nodes run in ${accounts} accounts, and the policy of the hub's event bus can list ${MAX_LISTED_ACCOUNTS}.`,
      fix: 'Give the id of their AWS organization, such as "o-a1b2c3d4e5".',
    };
  }
  const secrets = secretsOf(deployment);
  if (sumBy(secrets, ({ length }) => length + 150) > MAX_SECRET_CHARACTERS) {
    yield {
      where: 'clusters',
      problem: `They name ${secrets.length} secrets, which are more than a role's policies can list.`,
      fix: `Start the kubeconfigs' names with "${namesOf(deployment.name).kubeconfigPrefix}". One statement covers all of those.`,
    };
  }
}

function* exposed({ name }: Deployment, { install }: Cluster): Generator<Problem> {
  const prefix = namesOf(name).kubeconfigPrefix;
  if (
    typeof install === 'object' &&
    (install.secretId.startsWith(prefix) || install.secretId.includes(`:secret:${prefix}`))
  ) {
    const problem = `Every function may read the secrets under "${prefix}", and this one is an administrator's.`;
    yield { where: 'install.secretId', problem, fix: 'Give it another name.' };
  }
}

function* processOnly(cluster: Cluster): Generator<Problem> {
  if (cluster.interruptionQueue) {
    const problem = 'This is for "joiner run". The stack makes a queue of its own, and the rules that feed it.';
    yield { where: 'interruptionQueue', problem, fix: 'Remove it.' };
  }
  const connections = {
    kubeconfig: cluster.kubeconfig,
    poolsKubeconfig: cluster.poolsKubeconfig,
    'clusterApi.kubeconfig': cluster.clusterApi?.kubeconfig,
  };
  for (const [where, connection] of Object.entries(connections)) {
    if (!connection || 'secretId' in connection || 'clusterApiSecret' in connection) continue;
    yield {
      where,
      problem: 'A Lambda function can read a kubeconfig only from Secrets Manager or from a Cluster API Secret.',
      fix: "Store the kubeconfig in the hub's account and write { secretId: NAME }. For an EKS cluster, leave the key out.",
    };
  }
  const isSplit = cluster.poolsKubeconfig ?? cluster.clusterApi?.kubeconfig;
  if (isSplit && cluster.install !== false) {
    yield {
      where: 'install',
      problem: "The stack installs into one API server, and this cluster's objects are on several.",
      fix: 'Write install: false, and apply what "joiner manifests" prints for each server.',
    };
  }
}

function* unreachable(deployment: Deployment, cluster: Cluster, hub: Place): Generator<Problem> {
  const { privateEndpoint } = cluster;
  if (!privateEndpoint) return;
  const isBesideHub = samePlace(placeOf(cluster, hub), hub);
  if (!deployment.network) {
    const problem = 'The functions run outside any VPC, so they cannot reach this API server.';
    yield { where: 'privateEndpoint', problem, fix: 'Add network: { vpcId, subnetIds } beside clusters.' };
  }
  const spokeInstalls = !isBesideHub && isEks(cluster) && cluster.install !== false;
  if (spokeInstalls && !privateEndpoint.network) {
    yield {
      where: 'privateEndpoint.network',
      problem: "A spoke's installer runs in the spoke, and needs subnets there to reach the API server.",
      fix: "Add the cluster's own { vpcId, subnetIds }, or write install: false.",
    };
  }
  if (!spokeInstalls && privateEndpoint.network) {
    const fix = "Remove it: the hub's network is used.";
    yield { where: 'privateEndpoint.network', problem: 'Nothing would run there.', fix };
  }
  if (!spokeInstalls && !isBesideHub && privateEndpoint.securityGroupId) {
    yield {
      where: 'privateEndpoint.securityGroupId',
      problem: 'The hub cannot open a security group in another account or region.',
      fix: "Remove it, and allow port 443 from the hub's subnets yourself.",
    };
  }
}
