import type { FunctionName } from './functions.ts';

export const MAX_ROLE_NAME_LENGTH = 64;
export const LIST_PARAMETER = '.list';

/** Fixed names let stacks in different accounts refer to each other's roles with nothing exported between them. */
export interface Names {
  readonly table: string;
  readonly bus: string;
  readonly noticeBus: string;
  readonly clustersPath: string;
  /** Beside the clusters' own parameters, under a name that no cluster can have. */
  readonly listParameter: string;
  /** The functions may read every secret whose name starts so, with no statement for each. */
  readonly kubeconfigPrefix: string;
  /** Holds the bucket's name, which CloudFormation chooses. */
  readonly bucketParameter: string;
  queue(name: FunctionName | 'dead-letters'): string;
  function(name: FunctionName): string;
  functionRole(name: FunctionName | '*'): string;
  forwarderRole(region: string): string;
  clusterRole(cluster: string): string;
  poolsRole(cluster: string, alias: string): string;
  nodeRole(cluster: string, alias?: string): string;
  windowsRole(cluster: string): string;
}

export const namesOf = (deployment: string): Names => ({
  table: `${deployment}-state`,
  bus: deployment,
  noticeBus: `${deployment}-notices`,
  clustersPath: `/${deployment}/clusters`,
  listParameter: `/${deployment}/clusters/${LIST_PARAMETER}`,
  kubeconfigPrefix: `${deployment}/kubeconfigs/`,
  bucketParameter: `/${deployment}/bucket`,
  queue: (name) => `${deployment}-${name}`,
  function: (name) => `${deployment}-${name}`,
  functionRole: (name) => `${deployment}-function-${name}`,
  forwarderRole: (region) => `${deployment}-forwarder-${region}`,
  clusterRole: (cluster) => `${deployment}-cluster-${cluster}`,
  poolsRole: (cluster, alias) => `${deployment}-pools-${cluster}-${alias}`,
  nodeRole: (cluster, alias) => [deployment, 'node', cluster, alias].filter(Boolean).join('-'),
  windowsRole: (cluster) => `${deployment}-win-${cluster}`,
});

export const roleArn = (partition: string, account: string, name: string): string =>
  `arn:${partition}:iam::${account}:role/${name}`;
