import { trueSince } from '../../model/conditions.ts';
import { digest } from '../../model/digest.ts';
import { isDaemon, podKey } from '../../model/pod.ts';
import { type EpochMs, SECOND_MS, toTimestamp } from '../../model/time.ts';
import type { Candidate, Member } from './fleet.ts';
import { type Hold, poolNamed } from './kept.ts';
import { PODS_SEEN, type PodsSeen } from './records.ts';

/** Even with `consolidateAfter: 0s`, a node must be given time to take the pods that it was bought for. */
const SETTLE_MS = 15 * SECOND_MS;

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
export function quietHold(node: Candidate, now: EpochMs): Hold | undefined {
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
  const until = (trueSince(claim, 'Initialized') ?? 0) + SETTLE_MS;
  return until > now ? { code: 'Settling', reason: 'It has only just started.', until } : undefined;
}
