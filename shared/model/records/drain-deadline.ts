import type { NodeClaim } from '../api/node-claim.ts';
import type { Pod } from '../pod.ts';
import { type EpochMs, earliest, MINUTE_MS, parseDurationMs, SECOND_MS } from '../time.ts';
import { deletedAtOf, removalOf } from './claims.ts';

/** Karpenter keeps its deadline here, and its users set it by hand to end a stuck drain. */
const DEADLINE_ANNOTATION = 'karpenter.sh/nodeclaim-termination-timestamp';

/** How long a repair drains a node that is not Ready, as in Karpenter. */
export const REPAIR_DRAIN_MS = 10 * MINUTE_MS;
/** How long it tries to evict a pod that is not Ready, which a PDB may hold until that very pod has run elsewhere. */
export const UNREADY_EVICTION_MS = 30 * SECOND_MS;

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
