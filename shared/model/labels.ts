export type Labels = Readonly<Record<string, string>>;

export const LABEL = {
  arch: 'kubernetes.io/arch',
  os: 'kubernetes.io/os',
  hostname: 'kubernetes.io/hostname',
  instanceType: 'node.kubernetes.io/instance-type',
  zone: 'topology.kubernetes.io/zone',
  region: 'topology.kubernetes.io/region',

  nodePool: 'karpenter.sh/nodepool',
  capacityType: 'karpenter.sh/capacity-type',
  registered: 'karpenter.sh/registered',
  initialized: 'karpenter.sh/initialized',
  /** A type's name in its class, for a provider whose nodes may give another as their instance type. */
  typeName: 'joiner.sh/type-name',
  account: 'joiner.sh/account',
  cluster: 'joiner.sh/cluster',
} as const;

export const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';
export const DO_NOT_EVICT = 'karpenter.sh/do-not-evict';
export const DO_NOT_CONSOLIDATE = 'karpenter.sh/do-not-consolidate';
/** The forerunners of do-not-disrupt, on pods and on nodes. Joiner obeys them, and Karpenter v1 does not. */
export const LEGACY_ANNOTATIONS: readonly string[] = [DO_NOT_EVICT, DO_NOT_CONSOLIDATE];
export const DO_NOT_REPAIR = 'karpenter.sh/do-not-repair';
export const SAFE_TO_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
export const SCALE_DOWN_DISABLED = 'cluster-autoscaler.kubernetes.io/scale-down-disabled';
/** On a pod that surge has taken from its ReplicaSet: `v1 <ReplicaSet> <template hash>`. */
export const RELEASED_FROM = 'joiner.sh/released-from';
/** On a Node whose kubelet registered with its claim's taints, so that registration adds none. */
export const SKIP_TAINTS_LABEL = 'karpenter.sh/do-not-sync-taints';
export const TERMINATION_FINALIZER = 'karpenter.sh/termination';

/** Older names for a label, which a node carries or a requirement may use in its place. */
export const LABEL_ALIASES: Labels = {
  'beta.kubernetes.io/arch': LABEL.arch,
  'beta.kubernetes.io/os': LABEL.os,
  'beta.kubernetes.io/instance-type': LABEL.instanceType,
  'failure-domain.beta.kubernetes.io/zone': LABEL.zone,
  'failure-domain.beta.kubernetes.io/region': LABEL.region,
  'topology.ebs.csi.aws.com/zone': LABEL.zone,
};

/** Labels that mean the same on every provider. Memory is in MiB. */
export const NEUTRAL_LABEL = {
  cpu: 'joiner.sh/instance-cpu',
  memory: 'joiner.sh/instance-memory',
  family: 'joiner.sh/instance-family',
  gpuCount: 'joiner.sh/instance-gpu-count',
} as const;

/** The name of the `InstanceType` that a node or claim with these labels is. */
export const typeNameOf = (labels: Labels): string => labels[LABEL.typeName] ?? labels[LABEL.instanceType] ?? '';

export const TENANCY = 'karpenter.k8s.aws/instance-tenancy';
