import type { Logger } from '@aws-lambda-powertools/logger';
import type { Kube } from '../cluster/kube.ts';
import { accountOf } from '../model/account.ts';
import { KIND } from '../model/kinds.ts';
import type { AwsAccess } from '../runtime/aws.ts';
import type { Clock } from '../runtime/clock.ts';
import type { ClusterConfig } from '../runtime/cluster-config.ts';
import type { Blobs, Store } from '../runtime/store.ts';
import { createClusterApiProvider } from './cluster-api/provider.ts';
import type { Account } from './ec2/account.ts';
import { createEc2Provider } from './ec2/provider.ts';
import type { Providers } from './provider.ts';

export interface ProviderPorts {
  readonly cluster: ClusterConfig;
  readonly aws: AwsAccess;
  readonly store: Store;
  readonly blobs: Blobs;
  readonly clock: Clock;
  readonly kube: Kube;
  readonly logger: Logger;
}

const EC2_KINDS = [KIND.ec2NodeClass.kind, KIND.launchTemplateNodeClass.kind];

const ec2Scope = (alias: string | undefined): string => (alias ? `ec2/${alias}` : 'ec2');

/** The cluster's own account first, then those that its config names for pools. */
export function ec2Accounts({ cluster, aws, store, blobs, clock, logger }: Omit<ProviderPorts, 'kube'>): Account[] {
  const { ec2: config, connections, settings } = cluster;
  if (!config) return [];
  const eksName = 'eks' in connections.nodes ? connections.nodes.eks : undefined;
  const account = (alias: string | undefined, roleArn: string | undefined): Account => ({
    ...{ aws, store, blobs, clock, logger, config, settings, eksName, alias },
    scope: ec2Scope(alias),
    target: { region: config.region, roleArn },
  });
  return [
    account(undefined, config.roleArn),
    ...Object.entries(config.accounts).map(([alias, { roleArn }]) => account(alias, roleArn)),
  ];
}

/** Make these anew for each pass: they remember what they have just seen. */
export function createProviders(ports: ProviderPorts): Providers {
  const { clusterApi: place, settings } = ports.cluster;
  const clusterApi = place && createClusterApiProvider(ports.kube, place, settings);
  const all = [...ec2Accounts(ports).map(createEc2Provider), ...(clusterApi ? [clusterApi] : [])];
  const find = (kind = '', alias?: string) => {
    if (kind === KIND.clusterApiNodeClass.kind) return clusterApi;
    return EC2_KINDS.includes(kind) ? all.find(({ scope }) => scope === ec2Scope(alias)) : undefined;
  };
  return {
    all,
    forClass: (nodeClass) => find(nodeClass.kind, accountOf(nodeClass)),
    forClaim: ({ spec, metadata }) =>
      find(spec.nodeClassRef.kind, accountOf({ metadata: { labels: metadata.labels } })),
  };
}
