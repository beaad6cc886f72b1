import { trueSince } from '../../../shared/model/conditions.ts';
import { digest } from '../../../shared/model/digest.ts';
import { isDaemon, podKey } from '../../../shared/model/pod.ts';
import { PODS_SEEN, type PodsSeen } from '../../../shared/model/records/moves.ts';
import { type EpochMs, SECOND_MS, toTimestamp } from '../../../shared/model/time.ts';
import { CONSOLIDATION } from '../../../shared/scheduling/tuning.ts';
import type { Candidate, Member } from './inventory.ts';
import { type Hold, poolNamed } from './kept.ts';

export const podsDigest = ({ movable }: Member): string => digest(movable.map(podKey).sort());

/** With `0s` or `Never` the time of the last change decides nothing, so no write is spent on it. */
const isTracked = ({ policy }: Candidate): boolean =>
  !policy.isStatic && policy.consolidateAfterMs > 0 && Number.isFinite(policy.consolidateAfterMs);

/** The record to write on the claim, if the one there is missing or out of date. */
export function podsSeenUpdate(node: Candidate, now: EpochMs): PodsSeen | undefined {
  if (!isTracked(node)) return undefined;
  const seen = PODS_SEEN.read(node.claim);
  const pods = podsDigest(node);
  if (seen?.pods === pods) return undefined;
  return { pods, since: seen ? now : lastKnownEvent(node, now) };
}

/** When a pod last came to the node or left it. */
export function lastPodEventAt(node: Candidate, now: EpochMs): EpochMs {
  const seen = isTracked(node) ? (podsSeenUpdate(node, now) ?? PODS_SEEN.read(node.claim)) : undefined;
  return Math.max(lastKnownEvent(node, now), seen?.since ?? 0);
}

function lastKnownEvent({ claim, pods }: Candidate, now: EpochMs): EpochMs {
  let last = Math.max(trueSince(claim, 'Initialized') ?? 0, Date.parse(claim.status.lastPodEventTime ?? '') || 0);
  for (const pod of pods) {
    if (isDaemon(pod)) continue;
    const leftAt = pod.deletedAt === undefined ? 0 : pod.deletedAt - pod.graceSeconds * SECOND_MS;
    last = Math.max(last, pod.startedAt ?? pod.createdAt, leftAt);
  }
  // Another machine's clock wrote these, and one that runs ahead must not hold the node for ever.
  return Math.min(last, now);
}

/** Why the node's pool does not consolidate it yet, or at all. */
export function consolidateAfterHold(node: Candidate, now: EpochMs): Hold | undefined {
  const { name, isStatic, consolidateAfterMs, pool } = node.policy;
  const holder = poolNamed(name);
  if (isStatic) {
    return { code: 'StaticPool', reason: `NodePool ${name} is static, with ${pool.spec.replicas} replicas.`, holder };
  }
  if (!Number.isFinite(consolidateAfterMs)) {
    return { code: 'ConsolidationOff', reason: `NodePool ${name} has consolidateAfter: Never.`, holder };
  }
  const until = lastPodEventAt(node, now) + consolidateAfterMs;
  if (until <= now) return undefined;
  const wait = `consolidateAfter: ${pool.spec.disruption.consolidateAfter}`;
  const reason = `Its pods changed recently, and NodePool ${name} (${wait}) waits until ${toTimestamp(until)}.`;
  return { code: 'ConsolidateAfter', reason, holder, until };
}

export function settlingHold({ claim }: Candidate, now: EpochMs): Hold | undefined {
  const until = (trueSince(claim, 'Initialized') ?? 0) + CONSOLIDATION.settleMs;
  return until > now ? { code: 'Settling', reason: 'It has only just started.', until } : undefined;
}
