/** Karpenter's keys are kept, so that either controller can take over the other's instances. */
export const TAG = {
  eksCluster: 'eks:eks-cluster-name',
  nodePool: 'karpenter.sh/nodepool',
  nodeClaim: 'karpenter.sh/nodeclaim',
  ec2NodeClass: 'karpenter.k8s.aws/ec2nodeclass',
  templateClass: 'joiner.sh/launchtemplatenodeclass',
  kopsClass: 'joiner.sh/kopsnodeclass',
  clusterUid: 'joiner.sh/cluster-uid',
  launchId: 'joiner.sh/launch-id',
  launchPart: 'joiner.sh/launch-part',
  classHash: 'joiner.sh/class-hash',
  caHash: 'joiner.sh/ca-hash',
  standby: 'joiner.sh/standby',
  name: 'Name',
} as const;
