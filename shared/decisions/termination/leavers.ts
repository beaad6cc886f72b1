import type { NodeClaim } from '../../model/api/node-claim.ts';
import { classLabelOf, isDeleting, isServed } from '../../model/claim-records.ts';
import type { ClusterView } from '../../model/cluster-view.ts';
import { conditionOf } from '../../model/conditions.ts';
import { digest } from '../../model/digest.ts';
import { CLASS_KINDS } from '../../model/kinds.ts';
import { TERMINATION_FINALIZER } from '../../model/labels.ts';
import type { Node } from '../../model/node.ts';
import type { EpochMs } from '../../model/time.ts';

/** Each costs a pass two reads and a few writes. */
const MAX_A_PASS = 200;

export interface Leavers {
  /** Deleted claims, each with the name that its Node has, if it has one. */
  readonly claims: readonly { readonly claim: NodeClaim; readonly nodeName?: string }[];
  /** Deleted Nodes whose claim has yet to be deleted. */
  readonly deletedNodes: readonly { readonly claim: NodeClaim; readonly node: Node }[];
  /** Deleted Nodes that have lost their claim. They are drained and let go, and collect finds their machines. */
  readonly strays: readonly Node[];
  /** Whether any that were left for the next pass have not even begun. */
  readonly more?: 'unbegun' | 'begun';
}

export const hasBegun = (claim: NodeClaim): boolean => conditionOf(claim, 'Drained') !== undefined;

const isOurs = ({ labels, finalizers }: Node): boolean =>
  finalizers.includes(TERMINATION_FINALIZER) && CLASS_KINDS.some((kind) => classLabelOf(kind) in labels);

/** Those that have not begun come first. The rest take turns, so that no number of blocked drains starves one. */
function inTurn(claims: readonly NodeClaim[], now: EpochMs): NodeClaim[] {
  const rank = new Map(
    claims.map((claim) => [claim, `${Number(hasBegun(claim))}${digest([now, claim.metadata.name, now])}`]),
  );
  return claims.toSorted((a, b) => ((rank.get(a) ?? '') < (rank.get(b) ?? '') ? -1 : 1));
}

/** What one pass of terminate looks at. */
export function findLeavers({ claims, nodes, rejected }: ClusterView, now: EpochMs): Leavers {
  const nodeOf = new Map(nodes.map((node) => [node.providerId ?? '', node]));
  const claimOf = new Map(claims.map((claim) => [claim.status.providerID, claim]));
  const unreadable = new Set(rejected.map(({ providerId }) => providerId));
  const going = claims.filter(
    (claim) => isServed(claim) && isDeleting(claim) && claim.metadata.finalizers.includes(TERMINATION_FINALIZER),
  );
  const ordered = going.length > MAX_A_PASS ? inTurn(going, now) : going;
  const next = ordered[MAX_A_PASS];
  const deleted = nodes.filter((node) => node.deletedAt !== undefined && node.providerId !== undefined);
  return {
    claims: ordered.slice(0, MAX_A_PASS).map((claim) => {
      const { providerID, nodeName } = claim.status;
      return { claim, nodeName: (providerID && nodeOf.get(providerID)?.name) || nodeName };
    }),
    deletedNodes: deleted.flatMap((node) => {
      const claim = claimOf.get(node.providerId);
      return claim && isServed(claim) && !isDeleting(claim) ? [{ claim, node }] : [];
    }),
    strays: deleted.filter((node) => isOurs(node) && !claimOf.has(node.providerId) && !unreadable.has(node.providerId)),
    more: next && (hasBegun(next) ? 'begun' : 'unbegun'),
  };
}
