import { z } from 'zod';
import { settings } from '../model/settings.ts';
import { connection, MODES } from './cluster-config.ts';
import { STATE_STORE, STATE_STORE_FIX } from './state-store-url.ts';

/** Text of a given form. A CDK token passes too, since its value is known only at deploy time. */
const text = (pattern: string, fix: string) => z.string(fix).regex(new RegExp(`^(?:${pattern})$|\\$\\{Token\\[`), fix);

/** Names become parts of stack and role names, so they must be known at synth. */
const name = (maxLength: number) => {
  const fix = `Use up to ${maxLength} letters, digits, hyphens and underscores, starting with a letter or digit.`;
  return z.string(fix).regex(new RegExp(`^[A-Za-z0-9][\\w-]{0,${maxLength - 1}}$`), fix);
};

const ACCOUNT_FIX = 'Write the 12-digit account id in quotes, such as "012345678901".';
const account = z.union(
  [
    text('\\d{12}', ACCOUNT_FIX),
    // YAML reads a bare id as a number, which is safe unless it dropped a leading zero.
    z
      .int()
      .min(1e11, ACCOUNT_FIX)
      .max(1e12 - 1, ACCOUNT_FIX)
      .transform(String),
  ],
  ACCOUNT_FIX,
);
const region = text('[a-z]{2,4}(?:-[a-z]+)+-\\d+', 'Write a region such as "us-east-1".');
const securityGroupId = text('sg-[0-9a-f]+', 'Write a security group id such as "sg-0123abcd".');
const roleNames = z.array(
  text('[\\w+=,.@/-]{1,576}', "Write the role's name, with its path if it has one, not its ARN."),
);

const network = z.strictObject({
  vpcId: text('vpc-[0-9a-f]+', 'Write a VPC id such as "vpc-0123abcd".'),
  subnetIds: z
    .array(text('subnet-[0-9a-f]+', 'Write a subnet id such as "subnet-0123abcd".'))
    .min(1, 'List at least one private subnet.')
    .describe('Private subnets, with a route to the API servers and to AWS.'),
});
export type Network = z.infer<typeof network>;

const poolAccount = z.strictObject({
  account,
  nodeRoles: roleNames.default([]).describe('Existing roles there that node classes may name.'),
});

const cluster = z.strictObject({
  name: name(40).describe(
    "Unique within the deployment. Also the EKS cluster's name, unless clusterName says otherwise.",
  ),
  clusterName: text('[\\w.-]{1,100}', "Write the cluster's name, not its ARN.")
    .optional()
    .describe("The name that EKS or kOps knows it by, and that its instances' tags carry. Default: name."),
  mode: z
    .enum(MODES)
    .default('active')
    .describe('observe writes nothing; provision-only starts no voluntary disruption.'),
  account: account.optional().describe("Where its nodes run. Default: the hub's."),
  region: region.optional().describe("Where its nodes run. Default: the hub's."),
  nodeRoles: roleNames
    .optional()
    .describe(
      'Existing roles that node classes may name, beside the one the stack makes. Default: KarpenterNodeRole-<clusterName>.',
    ),
  imageParameters: z
    .array(text('[\\w./*-]+', 'Write a parameter\'s name, such as "/images/*".'))
    .default([])
    .describe("SSM parameters of your own that node classes may name. AWS's public ones are always allowed."),
  kopsStateStore: text(STATE_STORE, STATE_STORE_FIX)
    .optional()
    .describe("kOps's state store, where KopsNodeClasses may read this cluster's instance groups."),
  kmsKeys: z
    .array(text('arn:[\\w-]+:kms:.+:key/.+', "Write the key's ARN."))
    .default([])
    .describe('Customer-managed keys that encrypt its disks or images.'),
  privateEndpoint: z
    .strictObject({
      securityGroupId: securityGroupId
        .optional()
        .describe("The API server's security group, opened to Joiner on port 443."),
      network: network
        .optional()
        .describe("Where a spoke's installer runs. A cluster beside the hub uses the hub's network."),
    })
    .optional()
    .describe('Set when the API server can be reached only from a VPC.'),
  kubeconfig: connection.optional().describe('Set for a cluster that is not EKS: how to reach its Nodes and Pods.'),
  poolsKubeconfig: connection
    .optional()
    .describe('Where its NodePools, classes and claims live. Default: with its Nodes.'),
  join: z
    .strictObject({
      endpoint: text('https://.+', 'Write the URL that kubelets use, such as "https://api.internal.example.com".'),
      caBundle: text('[A-Za-z0-9+/=]+', 'Write the CA certificate in base64, as a kubeconfig holds it.'),
      kubernetesVersion: text('1\\.\\d+', 'Write the version in quotes, such as "1.34".'),
      serviceCidr: text('[0-9a-f.:]+/\\d+', 'Write a range such as "10.96.0.0/12".').optional(),
    })
    .optional()
    .describe('How nodes join a cluster that is not EKS. Not needed when the user data is your own.'),
  interruptionQueue: text('[\\w-]{1,80}|https?://.+', "Write the SQS queue's name or URL.")
    .optional()
    .describe('For "joiner run": the SQS queue that gets its EC2 and Health notices. The stack makes its own.'),
  accounts: z.record(name(20), poolAccount).default({}).describe('Further accounts for its pools, by alias.'),
  clusterApi: z
    .strictObject({
      namespace: z.string(),
      clusterName: z.string().optional().describe("The Cluster object's name. Default: clusterName."),
      kubeconfig: connection.optional().describe('The management cluster. Default: where the NodePools live.'),
    })
    .optional()
    .describe('Scale through Cluster API instead of EC2.'),
  windows: z
    .boolean()
    .optional()
    .describe(
      'On EKS, also make a role and an access entry for Windows nodes, which cannot share those of Linux nodes.',
    ),
  install: z
    .union([z.boolean(), z.strictObject({ secretId: z.string() })], 'Write true, false, or { secretId: NAME }.')
    .default(true)
    .describe(
      "Whether the stack installs the CRDs and RBAC. A secretId names an administrator's kubeconfig to do it with.",
    ),
  surge: z.boolean().default(false).describe("Let Joiner change pods' labels, which pools that turn on surge need."),
  ownStack: z
    .boolean()
    .optional()
    .describe("Keep its roles and access entries in a stack of their own. Default: the deployment's ownStack."),
  settings: settings.optional(),
});

/** `joiner.yaml`, and the props of the constructs. */
export const deploymentSchema = z.strictObject({
  version: z.literal(1).default(1),
  name: z
    .string()
    .regex(/^[a-z][a-z0-9-]{0,14}$/, 'Use up to 15 lower-case letters, digits and hyphens, starting with a letter.')
    .default('joiner')
    .describe(
      'Starts the name of every stack, role and queue. Two deployments that share an account need different names.',
    ),
  account: account.optional().describe("The hub's account. Default: that of the credentials."),
  region: region.optional().describe("The hub's region. Default: that of the credentials."),
  organization: text('o-[a-z0-9]{10,32}', 'Write an organization id such as "o-a1b2c3d4e5".')
    .optional()
    .describe('Takes notices from the spokes of this AWS organization, so that the hub need not list their accounts.'),
  ownStack: z
    .boolean()
    .optional()
    .describe(
      'Give each cluster a stack of its own. Default: only in an account and region whose clusters would not fit in one.',
    ),
  alarmTopic: text('arn:[\\w-]+:sns:.+', "Write the SNS topic's ARN.").optional().describe('Where alarms go.'),
  network: network.optional().describe('Runs the functions in a VPC, which private endpoints need.'),
  relay: z.boolean().default(true).describe('Off, every loop waits for its schedule and lists the cluster itself.'),
  relayMemoryMb: z
    .int()
    .min(256)
    .max(10240)
    .optional()
    .describe('Raise to 1024 for a cluster of over 20,000 pods. Default: 240, and more with many clusters.'),
  logRetentionDays: z.literal([1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365]).default(30),
  historyDays: z
    .int()
    .min(1)
    .max(3650)
    .default(90)
    .describe('How long decisions are kept. The ledger is kept for 400 days, or this if longer.'),
  clusters: z.array(cluster).min(1, 'List at least one cluster, such as "- name: production".'),
});

export type DeploymentInput = z.input<typeof deploymentSchema>;

/** Settings stay as written, because the functions parse them again. */
export type Cluster = Omit<z.output<typeof cluster>, 'settings'> & Pick<z.input<typeof cluster>, 'settings'>;
export type Deployment = Omit<z.output<typeof deploymentSchema>, 'clusters'> & {
  clusters: Cluster[];
};

export const clusterNameOf = (of: Cluster): string => of.clusterName ?? of.name;
export const isEks = (of: Cluster): boolean => of.kubeconfig === undefined;
