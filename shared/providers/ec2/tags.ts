import type { Filter, Tag } from '@aws-sdk/client-ec2';
import type { Account } from './account.ts';

export type Tags = Readonly<Record<string, string>>;

/** Karpenter's keys are kept, so that either controller can take over the other's instances. */
export const TAG = {
  eksCluster: 'eks:eks-cluster-name',
  nodePool: 'karpenter.sh/nodepool',
  nodeClaim: 'karpenter.sh/nodeclaim',
  ec2NodeClass: 'karpenter.k8s.aws/ec2nodeclass',
  templateClass: 'joiner.sh/launchtemplatenodeclass',
  clusterUid: 'joiner.sh/cluster-uid',
  launchId: 'joiner.sh/launch-id',
  launchPart: 'joiner.sh/launch-part',
  classHash: 'joiner.sh/class-hash',
  caHash: 'joiner.sh/ca-hash',
  name: 'Name',
} as const;

export const clusterTags = ({ config: { clusterName } }: Account): Tags => ({
  [`kubernetes.io/cluster/${clusterName}`]: 'owned',
  [TAG.eksCluster]: clusterName,
});

export const toTagList = (tags: Tags): Required<Tag>[] =>
  Object.entries(tags)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([Key, Value]) => ({ Key, Value }));

export const fromTagList = (list: readonly Tag[] = []): Tags =>
  Object.fromEntries(list.map(({ Key = '', Value = '' }) => [Key, Value]));

/** A value of `*` asks only that the key be there. */
export const tagFilters = (tags: Tags = {}): Filter[] =>
  Object.entries(tags).map(([key, value]) =>
    value === '*' ? { Name: 'tag-key', Values: [key] } : { Name: `tag:${key}`, Values: [value] },
  );
