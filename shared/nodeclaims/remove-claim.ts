import type { NodeClaim } from '../model/api/node-claim.ts';
import { KIND } from '../model/kinds.ts';
import { isDeleting, REMOVAL, type Removal, removalOf } from '../model/records/claims.ts';
import type { Pass } from '../runtime/loop.ts';
import { patchClaim } from './claim-writes.ts';

export type Why = Omit<Removal, 'at'>;

/**
 * Records why a claim is going, then deletes it; terminate does the rest once it is woken. `conflict` means that the
 * claim has changed since it was read. A claim that is already going takes the new reason only if its deadline is sooner.
 */
export async function removeClaim(pass: Pass, claim: NodeClaim, why: Why): Promise<'removed' | 'already' | 'conflict'> {
  const never = Number.POSITIVE_INFINITY;
  // A claim that awaits a move does not count as deleting, so it takes the record, which lets its drain begin.
  if (isDeleting(claim) && (why.deadline ?? never) >= (removalOf(claim)?.deadline ?? never)) return 'already';
  const recorded = await patchClaim(pass, claim, { annotations: REMOVAL.write({ ...why, at: pass.clock.now() }) });
  if (!recorded) return 'conflict';
  if (!isDeleting(recorded)) await pass.kube.delete(KIND.nodeClaim, recorded.metadata, { uid: recorded.metadata.uid });
  return 'removed';
}
