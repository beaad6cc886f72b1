import type { ObjectMeta } from '../../../shared/model/api/metadata.ts';
import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { isTrue } from '../../../shared/model/conditions.ts';
import { digest } from '../../../shared/model/digest.ts';
import { LABEL, TERMINATION_FINALIZER } from '../../../shared/model/labels.ts';
import type { Node } from '../../../shared/model/node.ts';
import {
  classLabelOf,
  createdAtOf,
  hasBegunDraining,
  isDeleting,
  isGoing,
  removalOf,
} from '../../../shared/model/records/claims.ts';
import type { EpochMs } from '../../../shared/model/time.ts';
import { CLASS_KINDS, isServed } from '../../../shared/providers/registry.ts';

/** Each costs a pass two reads and a few writes. */
const MAX_A_PASS = 200;

export interface LeavingNodes {
  /** Deleted claims, each with the name that its Node has, if it has one. */
  readonly claims: readonly { readonly claim: NodeClaim; readonly nodeName?: string }[];
  /** Deleted Nodes whose claim has yet to be deleted. */
  readonly deletedNodes: readonly { readonly claim: NodeClaim; readonly node: Node }[];
  /** Deleted Nodes that have lost their claim. They are drained and let go, and collect finds their machines. */
  readonly strays: readonly Node[];
  /** Whether any that were left for the next pass have not even begun. */
  readonly more?: 'unbegun' | 'begun';
}

const isOurs = ({ labels, finalizers }: Node): boolean =>
  finalizers.includes(TERMINATION_FINALIZER) && CLASS_KINDS.some((kind) => classLabelOf(kind) in labels);

/** Those that have not begun come first. The rest take turns, so that no number of blocked drains starves one. */
function inTurn(claims: readonly NodeClaim[], now: EpochMs): NodeClaim[] {
  const rank = new Map(
    claims.map((claim) => [claim, `${Number(hasBegunDraining(claim))}${digest([now, claim.metadata.name, now])}`]),
  );
  return claims.toSorted((a, b) => ((rank.get(a) ?? '') < (rank.get(b) ?? '') ? -1 : 1));
}

/** What one pass of terminate looks at. */
export function findLeavingNodes({ claims, nodes, rejected }: ClusterView, now: EpochMs): LeavingNodes {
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
      return claim && isServed(claim) && !isDeleting(claim) && isGoing(claim, node) ? [{ claim, node }] : [];
    }),
    strays: deleted.filter((node) => isOurs(node) && !claimOf.has(node.providerId) && !unreadable.has(node.providerId)),
    more: next && (hasBegunDraining(next) ? 'begun' : 'unbegun'),
  };
}

/** A working node whose claim someone else deleted, which may have been Kubernetes, along with its pool. */
export const mayHaveLostPool = (claim: NodeClaim): boolean =>
  LABEL.nodePool in claim.metadata.labels &&
  isTrue(claim, 'Initialized') &&
  !removalOf(claim) &&
  !hasBegunDraining(claim);

/** `pool` is whatever now has the name of its pool. One that is younger than the claim has been deleted and made again. */
export const hasLostPool = (claim: NodeClaim, pool: ObjectMeta | undefined): boolean =>
  !pool || pool.deletionTimestamp !== undefined || Date.parse(pool.creationTimestamp ?? '') > createdAtOf(claim);
