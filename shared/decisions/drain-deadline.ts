import type { NodeClaim } from '../model/api/node-claim.ts';
import { deletedAtOf, removalOf } from '../model/claim-records.ts';
import type { Pod } from '../model/pod.ts';
import { type EpochMs, earliest, parseDurationMs, SECOND_MS } from '../model/time.ts';

/** Karpenter keeps its deadline here, and its users set it by hand to end a stuck drain. */
const DEADLINE_ANNOTATION = 'karpenter.sh/nodeclaim-termination-timestamp';

/** When a deleted claim's drain ends whatever its pods say: its grace period, or the machine's own end. */
export function drainDeadline(claim: NodeClaim): EpochMs | undefined {
  const deletedAt = deletedAtOf(claim);
  if (deletedAt === undefined) return undefined;
  const graceMs = parseDurationMs(claim.spec.terminationGracePeriod ?? '');
  const annotated = Date.parse(claim.metadata.annotations[DEADLINE_ANNOTATION] ?? '') || undefined;
  return earliest([removalOf(claim)?.deadline, annotated, graceMs === undefined ? undefined : deletedAt + graceMs]);
}

/** The last moment at which deleting a pod still leaves it its whole grace period. */
export const forcedOutAt = (pod: Pod, deadline: EpochMs): EpochMs => deadline - pod.graceSeconds * SECOND_MS;
