import { z } from 'zod';
import { settings } from '../model/settings.ts';

export const MODES = ['observe', 'provision-only', 'active'] as const;
export type Mode = (typeof MODES)[number];

export const connection = z.union([
  z.strictObject({ eks: z.string() }),
  z.strictObject({ secretId: z.string(), context: z.string().optional() }),
  z.strictObject({ file: z.string(), context: z.string().optional() }),
  z.strictObject({ inCluster: z.literal(true) }),
  /** Cluster API's own kubeconfig Secret, read through the `clusterApi` connection. */
  z.strictObject({ clusterApiSecret: z.strictObject({ namespace: z.string(), name: z.string() }) }),
]);
export type Connection = z.infer<typeof connection>;

const account = z.strictObject({ accountId: z.string(), roleArn: z.string() });

const ec2 = z.strictObject({
  region: z.string(),
  accountId: z.string().optional(),
  /** Absent means the process's own credentials. */
  roleArn: z.string().optional(),
  /** The name in its instances' tags and user data. */
  clusterName: z.string(),
  /** How nodes join a cluster that is not EKS. */
  join: z
    .strictObject({
      endpoint: z.string(),
      caBundle: z.string(),
      kubernetesVersion: z.string(),
      serviceCidr: z.string().optional(),
    })
    .optional(),
  /** Further accounts for its pools, by alias. */
  accounts: z.record(z.string(), account).default({}),
});
export type Ec2Config = z.infer<typeof ec2>;

/** One cluster as the functions see it, worked out from `joiner.yaml`. */
export const clusterConfig = z.strictObject({
  version: z.literal(1),
  /** Unique within the deployment. */
  name: z.string(),
  mode: z.enum(MODES).default('active'),
  /** Nodes and Pods; NodePools, classes and claims; Cluster API's objects. Each defaults to the one before. */
  connections: z.strictObject({ nodes: connection, pools: connection.optional(), clusterApi: connection.optional() }),
  ec2: ec2.optional(),
  clusterApi: z.strictObject({ namespace: z.string(), clusterName: z.string() }).optional(),
  settings: settings.prefault({}),
});
export type ClusterConfig = z.infer<typeof clusterConfig>;
export type ClusterConfigInput = z.input<typeof clusterConfig>;

/** Where Joiner itself runs. */
export interface Home {
  readonly partition: string;
  readonly region: string;
  /** Absent for a process, which uses its own credentials for any cluster that names no account. */
  readonly account?: string;
}

/** Where a call goes, and as whom. Absent parts are the process's own. */
export interface AwsTarget {
  readonly region?: string;
  readonly roleArn?: string;
}
