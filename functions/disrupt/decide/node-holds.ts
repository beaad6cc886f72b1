import { LABEL } from '../../../shared/model/labels.ts';
import { classKeyOf } from '../../../shared/model/market.ts';
import type { Node } from '../../../shared/model/node.ts';
import { removalOf } from '../../../shared/model/records/claims.ts';
import { toTimestamp } from '../../../shared/model/time.ts';
import { unreadableHold } from './blockers.ts';
import { type Inventory, isInitialized, isLeaving, type Member, neverInitialized } from './inventory.ts';
import { type Hold, poolNamed } from './kept.ts';
import { replacesMove } from './underway.ts';

/** Why a node without a claim that Joiner serves is left alone. */
export function unmanagedHold({ view }: Inventory, { providerId, labels }: Node): Hold {
  const rejected = providerId && view.rejected.find((each) => each.providerId === providerId);
  if (rejected) return unreadableHold(rejected);
  const claim = providerId && view.claims.find(({ status }) => status.providerID === providerId);
  if (claim) {
    const { group, kind } = claim.spec.nodeClassRef;
    const holder = { kind: 'NodeClaim', name: claim.metadata.name };
    return { code: 'Unmanaged', reason: `Its class is a ${kind}.${group}, which Joiner does not serve.`, holder };
  }
  const pool = labels[LABEL.nodePool];
  const reason = pool ? `It is labelled as part of NodePool ${pool}, but has no NodeClaim.` : 'It has no NodeClaim.';
  return { code: 'Unmanaged', reason };
}

/** A node that is on its way out, or is part of a move, is no subject for another. */
export function busyHold(
  member: Member,
  liveMoves: ReadonlySet<string | undefined>,
  isBroken: boolean,
): Hold | undefined {
  const { claim, move } = member;
  const holder = { kind: 'NodeClaim', name: claim.metadata.name };
  if (isLeaving(member)) {
    const removal = removalOf(claim);
    const reason = removal ? `It is being removed (${removal.reason}). ${removal.message}` : 'It is being removed.';
    return { code: 'Terminating', reason, holder };
  }
  if (move) {
    const reason = `It is tainted for removal (${move.reason}), with a deadline of ${toTimestamp(move.deadline)}. ${move.message}`;
    return { code: 'Moving', reason, holder };
  }
  const replaces = replacesMove(member);
  // The drain of the node that it replaces may be waiting for the very pods that fail here.
  if (replaces === undefined || !liveMoves.has(replaces) || isBroken) return undefined;
  return { code: 'Replacement', reason: 'It was launched to take the pods of a node that has not yet gone.', holder };
}

/** Why a member is not a candidate. */
export function unfitHold({ view }: Inventory, member: Member): Hold {
  const { claim, labels } = member;
  const holder = { kind: 'NodeClaim', name: claim.metadata.name };
  if (!isInitialized(member) && !neverInitialized(member)) {
    const unreadable = view.rejected.find(({ providerId }) => providerId && providerId === claim.status.providerID);
    if (unreadable) return unreadableHold(unreadable);
    const lack = member.node ? 'is not Initialized yet' : 'has no Node';
    return { code: 'NotInitialized', reason: `NodeClaim ${holder.name} ${lack}.`, holder };
  }
  const pool = labels[LABEL.nodePool];
  if (pool === undefined) return { code: 'NoPool', reason: `NodeClaim ${holder.name} belongs to no NodePool.`, holder };
  const unreadable = view.rejected.find(({ kind, name }) => kind === 'NodePool' && name === pool);
  if (unreadable) return unreadableHold(unreadable);
  return { code: 'NoPool', reason: `Its NodePool, ${pool}, was not found.`, holder: poolNamed(pool) };
}

/** A zone that is shifted away from keeps its nodes, so that it can take its traffic back at once. */
export function shiftHold({ market }: Inventory, { claim, labels }: Member): Hold | undefined {
  const zone = labels[LABEL.zone] ?? '';
  if (!market.get(classKeyOf(claim))?.shiftedZones?.includes(zone)) return undefined;
  return { code: 'ZonalShift', reason: `A zonal shift has moved the cluster away from ${zone}.` };
}
