import { DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { z } from 'zod';
import { InputError } from '../../model/input-error.ts';
import { MINUTE_MS } from '../../model/time.ts';
import { type Account, homeOf, unless } from './account.ts';
import { datedRecord, recent } from './recent.ts';
import type { ClusterJoin } from './user-data/bootstrap.ts';

const join = z.object({
  name: z.string(),
  endpoint: z.string(),
  caBundle: z.string(),
  kubernetesVersion: z.string(),
  serviceCidr: z.string().optional(),
});
export const EKS_JOIN = datedRecord('eks-join', join);

async function describe(home: Account): Promise<ClusterJoin> {
  const name = home.eksName ?? home.config.clusterName;
  const eks = home.aws.client(EKSClient, home.target);
  const { cluster } = (await unless(/^ResourceNotFound/, eks.send(new DescribeClusterCommand({ name })))) ?? {};
  if (!cluster) {
    const problem = `${home.config.region} has no EKS cluster of this name, so nodes cannot be told how to join.`;
    const fix = "For a cluster that is not EKS, give its endpoint, CA and version under join in Joiner's config.";
    throw new InputError({ where: `cluster ${name}`, problem, fix });
  }
  const network = cluster.kubernetesNetworkConfig;
  return join.parse({
    name,
    endpoint: cluster.endpoint,
    caBundle: cluster.certificateAuthority?.data,
    kubernetesVersion: cluster.version,
    serviceCidr: network?.serviceIpv6Cidr ?? network?.serviceIpv4Cidr,
  });
}

/** From the config if it says, and otherwise from EKS. */
export async function clusterJoinOf(account: Account, maxAgeMs = 5 * MINUTE_MS): Promise<ClusterJoin> {
  const { clusterName, join: given } = account.config;
  if (!given) return recent(homeOf(account), EKS_JOIN, maxAgeMs, () => describe(homeOf(account)));
  const isPem = given.caBundle.includes('-----BEGIN');
  const caBundle = isPem ? Buffer.from(given.caBundle).toString('base64') : given.caBundle.replace(/\s/g, '');
  const kubernetesVersion = /\d+\.\d+/.exec(given.kubernetesVersion)?.[0] ?? given.kubernetesVersion;
  return { ...given, name: clusterName, caBundle, kubernetesVersion };
}
