import { KEPT_CONDITION, withConditions } from '../../../shared/model/conditions.ts';
import { describeProblem } from '../../../shared/model/input-error.ts';
import { KIND } from '../../../shared/model/kinds.ts';
import { podKey } from '../../../shared/model/pod.ts';
import { FAILED_IMAGES, ROLLOUT, ROLLOUT_ANNOTATION } from '../../../shared/model/records/rollouts.ts';
import { toTimestamp } from '../../../shared/model/time.ts';
import { patchClaim, patchClaimStatus } from '../../../shared/nodeclaims/claim-writes.ts';
import { classKindOf } from '../../../shared/providers/registry.ts';
import type { Pass } from '../../../shared/runtime/loop.ts';
import type { ImageNote } from '../decide/failed-images.ts';
import { CLAIM_CONDITIONS, type ClaimNote, type PoolNote } from '../decide/notes.ts';
import type { RolloutNote } from '../decide/rollouts.ts';
import { keptReport } from './reports.ts';

/** Keeps an event small. */
const MOST_PODS = 100;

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

export async function writeRolloutNote(pass: Pass, { pool, record, pods }: RolloutNote): Promise<void> {
  const { stop, resumedAt } = record;
  const annotations = stop || resumedAt ? ROLLOUT.write(record) : { [ROLLOUT_ANNOTATION]: null };
  const { outcome } = await pass.kube.patch(KIND.nodePool, pool.metadata, { metadata: { annotations } });
  if (outcome !== 'written' || !stop) return;
  const { name, uid } = pool.metadata;
  const message = `NodePool ${name} moves no more pods. ${stop.message}`;
  const facts = { nodePool: name, pods: pods.slice(0, MOST_PODS).map(podKey) };
  pass.report({ reason: 'RolloutStopped', message, regarding: [{ kind: 'NodePool', name, uid }], facts });
}

export async function writeImageNote(pass: Pass, { nodeClass, record, images, message }: ImageNote): Promise<void> {
  const { ref, metadata } = nodeClass;
  const kind = classKindOf(ref);
  const patch = { metadata: { annotations: FAILED_IMAGES.write(record) } };
  if (!kind || (await pass.kube.patch(kind, metadata, patch)).outcome !== 'written') return;
  const regarding = [{ kind: ref.kind, name: ref.name, uid: metadata.uid }];
  if (images.length > 0)
    pass.report({ reason: 'ImageSetAside', message, regarding, facts: { nodeClass: ref.name, images: [...images] } });
  await pass.wake('resolve');
}
