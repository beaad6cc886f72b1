import type { Cluster } from '@aws-sdk/client-eks';
import type { Problem } from '../model/input-error.ts';

/** What would otherwise fail a first deploy later, with a message that names no cause. */
export function firstBlocker(name: string, cluster: Cluster | undefined, inVpc: boolean): Problem | undefined {
  const where = `EKS cluster ${name}`;
  if (!cluster) {
    const fix = "Correct the cluster's name, account or region in joiner.yaml.";
    return { where, problem: 'It does not exist in this account and region.', fix };
  }
  if ((cluster.accessConfig?.authenticationMode ?? 'CONFIG_MAP') === 'CONFIG_MAP') {
    return {
      where: `${where}: accessConfig.authenticationMode`,
      problem: 'It is CONFIG_MAP, which takes no access entries.',
      fix: `Run "aws eks update-cluster-config --name ${name} --access-config authenticationMode=API_AND_CONFIG_MAP", which keeps aws-auth working and cannot be undone.`,
    };
  }
  const { endpointPublicAccess = true, publicAccessCidrs = [] } = cluster.resourcesVpcConfig ?? {};
  const isOpen = endpointPublicAccess && (publicAccessCidrs.length === 0 || publicAccessCidrs.includes('0.0.0.0/0'));
  if (!isOpen && !inVpc) {
    return {
      where: `${where}: resourcesVpcConfig`,
      problem: `Its endpoint is ${endpointPublicAccess ? 'limited to some addresses' : 'private'}, and the functions run outside any VPC.`,
      fix: 'Set network, and privateEndpoint on this cluster, in joiner.yaml.',
    };
  }
  return undefined;
}
