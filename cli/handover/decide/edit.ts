import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import type { Kind } from '../../../shared/model/kinds.ts';
import type { Node } from '../../../shared/model/node.ts';
import { isServed } from '../../../shared/providers/registry.ts';

/** One merge patch. A handover is planned again and again until it has none left, so it can be cut short at any point. */
export interface Edit {
  readonly kind: Kind;
  readonly object: { readonly name: string; readonly resourceVersion: string };
  readonly patch: object;
}

/** All of a cluster that a handover looks at. */
export type HandoverObjects = Pick<ClusterView, 'pools' | 'claims' | 'nodeClasses' | 'nodes'>;

/** Leaves out what belongs to a controller that Joiner never replaces, such as EKS Auto Mode. */
export function servedPartOf({ pools, claims, nodeClasses, nodes }: HandoverObjects): HandoverObjects {
  const served = claims.filter(isServed);
  const providerIds = new Set(served.map(({ status }) => status.providerID));
  return {
    pools: pools.filter(isServed),
    claims: served,
    nodeClasses,
    nodes: nodes.filter(({ providerId }: Node) => providerId !== undefined && providerIds.has(providerId)),
  };
}

export const KARPENTER_HASH = {
  pool: 'karpenter.sh/nodepool-hash',
  class: 'karpenter.k8s.aws/ec2nodeclass-hash',
} as const;

export const versionKeyOf = (hashKey: string): string => `${hashKey}-version`;

export const namesOf = (claims: readonly NodeClaim[]): string =>
  claims
    .slice(0, 5)
    .map(({ metadata }) => metadata.name)
    .join(', ') + (claims.length > 5 ? ` and ${claims.length - 5} more` : '');
