import { patchClaim, patchClaimStatus } from '../../shared/claims/claim-writes.ts';
import {
  CLAIM_CONDITIONS,
  type ClaimNote,
  KEPT_CONDITION,
  type PoolNote,
} from '../../shared/decisions/disruption/notes.ts';
import { withConditions } from '../../shared/model/conditions.ts';
import { describeProblem } from '../../shared/model/input-error.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { toTimestamp } from '../../shared/model/time.ts';
import type { Pass } from '../../shared/runtime/loop.ts';
import { keptReport } from './reports.ts';

/** A note that loses a race is dropped, and the next pass works it out afresh. */
export async function writeClaimNote(pass: Pass, note: ClaimNote): Promise<void> {
  const { node, annotations, conditions, news, lastPodEventAt } = note;
  const claim = annotations ? await patchClaim(pass, node.claim, { annotations }) : node.claim;
  if (!claim || !conditions) return;
  // Kept is always True, so it is written anew for its time to say when the reason was last given.
  const carried = claim.status.conditions.filter(
    ({ type }) =>
      !CLAIM_CONDITIONS.includes(type) || (type !== KEPT_CONDITION && conditions.some((each) => each.type === type)),
  );
  const fields = lastPodEventAt ? { lastPodEventTime: toTimestamp(lastPodEventAt) } : {};
  const written = await patchClaimStatus(pass, { ...claim, status: { conditions: carried } }, conditions, fields);
  const report = written && news && keptReport(node, news);
  if (report) pass.report(report);
}

export async function writePoolNote(pass: Pass, { pool, condition, problems }: PoolNote): Promise<void> {
  const conditions = withConditions(pool.status.conditions, [condition], pass.clock.now());
  const { outcome } = await pass.kube.patch(KIND.nodePool, pool.metadata, { status: { conditions } }, 'status');
  const { name, uid } = pool.metadata;
  for (const problem of outcome === 'written' ? problems : []) {
    pass.report({
      reason: 'DisruptionPolicyProblem',
      message: describeProblem(problem),
      regarding: [{ kind: 'NodePool', name, uid }],
      facts: { nodePool: name, valid: condition.status === 'True' },
    });
  }
}
