import type { Regarding } from '../../events/report.ts';
import type { Written } from '../kube/kube.ts';
import type { NodeClaim } from '../model/api/node-claim.ts';
import { type ConditionChange, withConditions } from '../model/conditions.ts';
import { KIND } from '../model/kinds.ts';
import { parseObject } from '../model/kubernetes/parse.ts';
import { LABEL } from '../model/labels.ts';
import type { Node } from '../model/node.ts';
import { isDeleting, REMOVAL, type Removal, removalOf } from '../model/records/claims.ts';
import type { Pass } from '../runtime/loop.ts';
import { nodeClaim } from '../view/karpenter.ts';

const claimIn = (written: Written): NodeClaim | undefined =>
  written.outcome === 'written' ? parseObject(nodeClaim, written.object) : undefined;

export interface MetadataPatch {
  /** Null removes a key. */
  readonly labels?: Readonly<Record<string, string | null>>;
  readonly annotations?: Readonly<Record<string, string | null>>;
  readonly finalizers?: readonly string[];
}

/** The claim as written, or undefined if it has changed or gone since it was read. */
export const patchClaim = async (
  pass: Pass,
  claim: NodeClaim,
  metadata: MetadataPatch,
): Promise<NodeClaim | undefined> => claimIn(await pass.kube.patch(KIND.nodeClaim, claim.metadata, { metadata }));

/** As `patchClaim`, for conditions and other status fields. */
export async function patchClaimStatus(
  pass: Pass,
  claim: NodeClaim,
  changes: readonly ConditionChange[],
  fields: Partial<NodeClaim['status']> = {},
): Promise<NodeClaim | undefined> {
  const observed = changes.map((change) => ({ ...change, observedGeneration: claim.metadata.generation }));
  const conditions = withConditions(claim.status.conditions, observed, pass.clock.now());
  return claimIn(
    await pass.kube.patch(KIND.nodeClaim, claim.metadata, { status: { ...fields, conditions } }, 'status'),
  );
}

export const regardingClaim = ({ metadata: { name, uid } }: NodeClaim): Regarding => ({ kind: 'NodeClaim', name, uid });
export const regardingNode = ({ name, uid }: Node): Regarding => ({ kind: 'Node', name, uid });

export const factsOfClaim = ({ metadata }: NodeClaim): { nodeClaim: string; nodePool?: string } => ({
  nodeClaim: metadata.name,
  nodePool: metadata.labels[LABEL.nodePool],
});

export type Why = Omit<Removal, 'at'>;

/**
 * Records why a claim is going, then deletes it; terminate does the rest once it is woken. `conflict` means that the
 * claim has changed since it was read. A claim that is already going takes the new reason only if its deadline is sooner.
 */
export async function removeClaim(pass: Pass, claim: NodeClaim, why: Why): Promise<'removed' | 'already' | 'conflict'> {
  const never = Infinity;
  // A claim that awaits a move does not count as deleting, so it takes the record, which lets its drain begin.
  if (isDeleting(claim) && (why.deadline ?? never) >= (removalOf(claim)?.deadline ?? never)) return 'already';
  const recorded = await patchClaim(pass, claim, { annotations: REMOVAL.write({ ...why, at: pass.clock.now() }) });
  if (!recorded) return 'conflict';
  if (!isDeleting(recorded)) await pass.kube.delete(KIND.nodeClaim, recorded.metadata, { uid: recorded.metadata.uid });
  return 'removed';
}
