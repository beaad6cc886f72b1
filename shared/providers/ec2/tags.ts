import type { Filter, Tag } from '@aws-sdk/client-ec2';
import type { Account } from './account.ts';
import { TAG } from './api/tag-keys.ts';

export type Tags = Readonly<Record<string, string>>;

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
