import { type Cluster, type Deployment, isEks } from '../shared/deployment/schema.ts';
import { InputError, type Problem } from '../shared/model/input-error.ts';
import { type Place, placeOf, samePlace } from './sites.ts';

/** Refuses what `joiner run` accepts but Lambda cannot do, and networks that cannot work. */
export function checkDeployable(deployment: Deployment, hub: Place, source: string): void {
  for (const [index, cluster] of deployment.clusters.entries()) {
    const [problem] = [...processOnly(cluster), ...unreachable(deployment, cluster, hub)];
    if (problem) throw new InputError({ ...problem, where: `${source}: clusters[${index}].${problem.where}` });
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
