import type { ClusterConfig } from '../deployment/cluster-config.ts';
import type { Kube, ListOptions } from '../kube/kube.ts';
import { KIND, type Kind, type KubeObject } from '../model/kinds.ts';
import { LABEL } from '../model/labels.ts';
import { CLASS_KINDS, PROVIDERS } from '../providers/registry.ts';

export const SERVER_ROLES = ['nodes', 'pools', 'clusterApi'] as const;
export type ServerRole = (typeof SERVER_ROLES)[number];

/** Something for each of a cluster's API servers. Often all three are one. */
export type Servers<Each> = Readonly<Record<ServerRole, Each>>;

const POOL_GROUPS = new Set([KIND.nodePool, ...CLASS_KINDS].map(({ group }) => group));

export function roleOf({ group }: Pick<Kind, 'group'>): ServerRole {
  if (POOL_GROUPS.has(group)) return 'pools';
  return PROVIDERS.some(({ management }) => management?.groups.test(group)) ? 'clusterApi' : 'nodes';
}

/** Which of the pools, classes and claims on an API server are one cluster's. */
export interface Scope {
  readonly cluster: string;
  /** They live apart from its nodes, where other clusters' may too, so each must carry its label. */
  readonly inHub: boolean;
}

export function selectionOf(scope: Scope, kind: Kind, options: ListOptions = {}): ListOptions {
  if (!scope.inHub || roleOf(kind) !== 'pools') return options;
  const labelSelector = [options.labelSelector, `${LABEL.cluster}=${scope.cluster}`].filter(Boolean).join(',');
  return { ...options, labelSelector };
}

/** A hub may be scaled too. Its own objects need no label, and its spokes' are not its own. */
export function isInScope(scope: Scope, kind: Kind, { metadata }: KubeObject): boolean {
  if (roleOf(kind) !== 'pools') return true;
  const label: unknown = Object(metadata.labels)[LABEL.cluster];
  return label === undefined ? !scope.inHub : label === scope.cluster;
}

function labelled(scope: Scope, kind: Kind, object: KubeObject): KubeObject {
  if (!scope.inHub || roleOf(kind) !== 'pools') return object;
  const labels = { ...Object(object.metadata.labels), [LABEL.cluster]: scope.cluster };
  return { ...object, metadata: { ...object.metadata, labels } };
}

/** A garbage collector that cannot find an owner deletes the object, so no reference may cross to another server. */
function withLocalOwners<Body extends object>(servers: Servers<Kube>, kind: Kind, body: Body): Body {
  const metadata: { ownerReferences?: { apiVersion: string }[] | null } = Object(Object(body).metadata);
  if (!metadata.ownerReferences) return body;
  const ownerReferences = metadata.ownerReferences.filter(
    ({ apiVersion }) => servers[roleOf({ group: apiVersion.split('/')[0] ?? '' })] === servers[roleOf(kind)],
  );
  return { ...body, metadata: { ...metadata, ownerReferences } };
}

/** One client over all of a cluster's servers, which sees that cluster's objects alone. */
export function routeKube(servers: Servers<Kube>, scope: Scope): Kube {
  const serverOf = (kind: Kind): Kube => servers[roleOf(kind)];
  const prepared = (kind: Kind, object: KubeObject) => labelled(scope, kind, withLocalOwners(servers, kind, object));
  return {
    async get(kind, name) {
      const object = await serverOf(kind).get(kind, name);
      return object && isInScope(scope, kind, object) ? object : undefined;
    },
    async list(kind, options) {
      const objects = await serverOf(kind).list(kind, selectionOf(scope, kind, options));
      return objects.filter((object) => isInScope(scope, kind, object));
    },
    create: (kind, object) => serverOf(kind).create(kind, prepared(kind, object)),
    apply: (kind, object) => serverOf(kind).apply(kind, prepared(kind, object)),
    patch: (kind, object, patch, subresource) =>
      serverOf(kind).patch(kind, object, withLocalOwners(servers, kind, patch), subresource),
    delete: (kind, object, options) => serverOf(kind).delete(kind, object, options),
    evict: (pod) => servers.nodes.evict(pod),
  };
}

/** Calls `make` once for each distinct server, so that those which were one stay one. */
export function mapServers<From, To>(servers: Servers<From>, make: (from: From) => To): Servers<To> {
  const nodes = make(servers.nodes);
  const pools = servers.pools === servers.nodes ? nodes : make(servers.pools);
  return { nodes, pools, clusterApi: servers.clusterApi === servers.pools ? pools : make(servers.clusterApi) };
}

export const scopeOf = ({ name, connections }: ClusterConfig): Scope => ({ cluster: name, inHub: !!connections.pools });
