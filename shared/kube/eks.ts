import { DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { SignatureV4 } from '@smithy/signature-v4';
import type { AwsTarget } from '../deployment/cluster-config.ts';
import type { EpochMs } from '../model/time.ts';
import type { AwsAccess } from '../platform/aws.ts';

export interface EksCluster extends AwsTarget {
  readonly name: string;
}

/** The endpoint and CA as they are now, since the CA can rotate. Each request brings its own token. */
export async function eksKubeconfig(aws: AwsAccess, { name, ...target }: EksCluster): Promise<string> {
  const { cluster } = await aws.client(EKSClient, target).send(new DescribeClusterCommand({ name }));
  if (!cluster?.endpoint) throw new Error(`EKS cluster ${name} has no endpoint yet.`);
  const server = { server: cluster.endpoint, 'certificate-authority-data': cluster.certificateAuthority?.data };
  const clusters = [{ name, cluster: server }];
  const users = [{ name, user: {} }];
  const contexts = [{ name, context: { cluster: name, user: name } }];
  return JSON.stringify({ apiVersion: 'v1', kind: 'Config', clusters, users, contexts, 'current-context': name });
}

/** A presigned STS GetCallerIdentity URL, which EKS calls to learn who is asking. It is good for 15 minutes. */
export async function eksToken(aws: AwsAccess, { name, ...target }: EksCluster, now: EpochMs): Promise<string> {
  const { region, credentials } = aws.config(target);
  const { sha256 } = aws.client(EKSClient, target).config;
  const hostname = `sts.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
  const { query = {} } = await new SignatureV4({ service: 'sts', region, credentials, sha256 }).presign(
    {
      method: 'GET',
      protocol: 'https:',
      hostname,
      path: '/',
      query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
      headers: { host: hostname, 'x-k8s-aws-id': name },
    },
    { expiresIn: 60, signingDate: new Date(now) },
  );
  const pairs = Object.entries(query).map(([key, value]) => `${key}=${encodeURIComponent(`${value}`)}`);
  return `k8s-aws-v1.${Buffer.from(`https://${hostname}/?${pairs.join('&')}`).toString('base64url')}`;
}
