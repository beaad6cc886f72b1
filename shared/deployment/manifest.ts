import type { KubeObject } from '../model/kinds.ts';

export const JOINER_NAMESPACE = 'joiner-system';
export const JOINER_GROUP = 'joiner';

/** On everything that Joiner installs, which is how it tells its own CRDs from Karpenter's. */
export const MANAGED_BY = { 'app.kubernetes.io/managed-by': 'joiner' } as const;

export interface Manifest extends KubeObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: KubeObject['metadata'] & { readonly name: string };
}

export const manifest = (apiVersion: string, kind: string, metadata: Manifest['metadata'], body: object): Manifest => ({
  apiVersion,
  kind,
  metadata: { ...metadata, labels: { ...MANAGED_BY } },
  ...body,
});

export type Subject =
  | { readonly kind: 'Group' | 'User'; readonly name: string }
  | { readonly kind: 'ServiceAccount'; readonly name: string; readonly namespace: string };

/** What one API server holds for Joiner: Nodes and Pods; pools, classes and claims; Cluster API's objects. */
export type ServerContents = 'nodes' | 'pools' | 'clusterApi';

export interface ManifestOptions {
  /** @default ['nodes', 'pools'] */
  readonly holds?: readonly ServerContents[];
  /** Who Joiner is on this API server. @default the group `joiner` */
  readonly subjects?: readonly Subject[];
  /** Lets Joiner relabel a lone replica, so that its successor starts before it is evicted. @default false */
  readonly surge?: boolean;
  /** Where Cluster API's objects are. @default 'default' */
  readonly clusterApiNamespace?: string;
  /** Kubeconfig Secrets in that namespace which Joiner may read. @default none */
  readonly clusterApiSecrets?: readonly string[];
}

export const withDefaults = (options: ManifestOptions): Required<ManifestOptions> => ({
  holds: options.holds ?? ['nodes', 'pools'],
  subjects: options.subjects ?? [{ kind: 'Group', name: JOINER_GROUP }],
  surge: options.surge ?? false,
  clusterApiNamespace: options.clusterApiNamespace ?? 'default',
  clusterApiSecrets: options.clusterApiSecrets ?? [],
});
