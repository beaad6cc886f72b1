import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import { clusterConfigOf } from '../../shared/config/cluster-configs.ts';
import { type ClusterConfig, clusterConfig } from '../../shared/deployment/cluster-config.ts';
import { messageOf } from '../../shared/kube/kube.ts';
import { type AwsAccess, createAwsAccess } from '../../shared/platform/aws.ts';
import { providerOf } from '../../shared/providers/registry.ts';
import { type DoctorContext, Skipped } from './finding.ts';

export interface OwnAccess extends NonNullable<DoctorContext['config']> {
  readonly aws: AwsAccess;
  /** As a process would have it: with the user's own credentials, and no role. */
  readonly resolved: ClusterConfig;
}

/** The user's own way into the cluster's account. Joiner's roles trust its functions alone. */
export async function ownAccess({ host, config }: DoctorContext): Promise<OwnAccess> {
  if (!config) throw new Skipped('There is no joiner.yaml here. Give one with --config.');
  const { deployment, cluster } = config;
  const provider = providerOf(cluster);
  if (!provider?.accountsOf) throw new Skipped(`This cluster scales through ${provider?.title}.`);
  const region = cluster.region ?? deployment.region ?? host.env.AWS_REGION ?? host.env.AWS_DEFAULT_REGION;
  if (!region) throw new Skipped('No region is known. Give one in joiner.yaml, or set AWS_REGION.');
  const aws = createAwsAccess({ ...host.outside?.aws, region, sessionName: 'joiner-doctor' });
  const { Account } = await aws
    .client(STSClient)
    .send(new GetCallerIdentityCommand({}))
    .catch((cause: unknown) => {
      throw new Skipped(`AWS does not know you: ${messageOf(cause)}`, { cause });
    });
  const wanted = cluster.account ?? deployment.account ?? Account;
  if (wanted !== Account)
    throw new Skipped(`Your credentials are for account ${Account}, and the cluster is in ${wanted}.`);
  const input = clusterConfigOf(
    deployment,
    { ...cluster, account: undefined, accounts: {} },
    { partition: 'aws', region },
  );
  return { ...config, aws, resolved: clusterConfig.parse(input) };
}
