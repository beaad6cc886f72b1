import type { RequestContext } from './policy.ts';

export type Tags = Record<string, string>;

export const fromTagList = (list: readonly { Key?: string; Value?: string }[] = []): Tags =>
  Object.fromEntries(list.map(({ Key = '', Value = '' }) => [Key, Value]));

export const toTagList = (tags: Tags): { Key: string; Value: string }[] =>
  Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));

export const prefixed = (prefix: string, tags: Tags): Tags =>
  Object.fromEntries(Object.entries(tags).map(([key, value]) => [`${prefix}/${key}`, value]));

export const resourceTags = (tags: Tags): RequestContext => ({
  ...prefixed('aws:ResourceTag', tags),
  ...prefixed('ec2:ResourceTag', tags),
});

export const requestTags = (tags: Tags): RequestContext => ({
  ...prefixed('aws:RequestTag', tags),
  'aws:TagKeys': Object.keys(tags),
});
