import type { NodeClaim } from '../model/api/node-claim.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { LABEL } from '../model/labels.ts';
import { isDeleting } from '../model/records/claims.ts';
import { MOVE, MOVE_ANNOTATION } from '../model/records/moves.ts';

/** The claims that count toward a static pool's replicas. A node and its replacement count as one. */
export function replicasOf(pool: string, { claims }: ClusterView): NodeClaim[] {
  const staying = claims.filter((claim) => claim.metadata.labels[LABEL.nodePool] === pool && !isDeleting(claim));
  const moves = new Set(staying.flatMap((claim) => MOVE.read(claim)?.id ?? []));
  return staying.filter(({ metadata }) => !moves.has(metadata.annotations[MOVE_ANNOTATION.replacementFor] ?? ''));
}
