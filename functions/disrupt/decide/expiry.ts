import type { Labels } from '../../../shared/model/labels.ts';
import { once } from '../../../shared/model/memo.ts';
import { awaitsMove, CLAIM_ANNOTATION, createdAtOf, deletedAtOf } from '../../../shared/model/records/claims.ts';
import { drainDeadline } from '../../../shared/model/records/drain-deadline.ts';
import {
  DAY_MS,
  type EpochMs,
  earliest,
  formatDuration,
  HOUR_MS,
  MINUTE_MS,
  parseDurationMs,
  SECOND_MS,
  toTimestamp,
} from '../../../shared/model/time.ts';
import { closedSpans, usualBudget } from './budgets.ts';
import { isLeaving, type Member } from './inventory.ts';
import type { Policy } from './policy.ts';

/** When a node falls due for removal, and a sentence for then. */
export interface Due {
  readonly at: EpochMs;
  readonly message: string;
}

/** The time allowed for one move, slow drains included. A short `expireAfter` allows less. */
const MOVE_MS = HOUR_MS;
/** A little more than a weekly window can stay closed. */
const LOOK_AHEAD_MS = 8 * DAY_MS;
/** Before a grace period forces pods out, their next nodes get this long to start. */
const LAUNCH_LEAD_MS = 5 * MINUTE_MS;

export function expiryOf({ claim }: Member): Due | undefined {
  const lifeMs = parseDurationMs(claim.spec.expireAfter) ?? Infinity;
  const createdAt = createdAtOf(claim);
  if (!Number.isFinite(lifeMs) || createdAt === 0) return undefined;
  const at = createdAt + lifeMs;
  return { at, message: `Its expireAfter of ${formatDuration(lifeMs)} ends at ${toTimestamp(at)}.` };
}

/**
 * When each of a pool's nodes must begin its move, for all to be gone by their `expireAfter` at the pace of the budget.
 * It works back from the last to expire, so nodes that were bought together go one wave after another.
 */
export function expiryStarts(policy: Policy, members: readonly Member[], now: EpochMs): Map<Member, Due> {
  const expiring = members.flatMap((member) => {
    const expiry = isLeaving(member) ? undefined : expiryOf(member);
    return expiry ? { member, ...expiry } : [];
  });
  expiring.sort((a, b) => b.at - a.at || (a.member.name < b.member.name ? 1 : -1));
  const width = Math.max(1, usualBudget(policy, 'Drifted', members.length));
  const waves = Math.ceil(expiring.length / width);
  const closed = once(() => closedSpans(policy, 'Drifted', now, now + LOOK_AHEAD_MS));
  const starts: EpochMs[] = [];
  return new Map(
    expiring.map(({ member, at, message }, index) => {
      const halfLifeMs = (at - createdAtOf(member.claim)) / 2;
      const moveMs = Math.min(MOVE_MS, halfLifeMs / Math.max(waves, 2));
      let endBy = Math.min(at, starts[index - width] ?? at);
      for (const { from, to } of endBy < now + LOOK_AHEAD_MS ? closed().toReversed() : []) {
        if (endBy > from && endBy - moveMs < to) endBy = from;
      }
      starts.push(endBy - moveMs);
      return [member, { at: Math.max(endBy - moveMs, at - halfLifeMs), message }];
    }),
  );
}

/** After a pause or an outage, many nodes may be long past their expiry, and each is still owed its whole grace period. */
function expiredSince(member: Member, now: EpochMs): EpochMs | undefined {
  const seenAt = Date.parse(member.claim.metadata.annotations[CLAIM_ANNOTATION.seenExpired] ?? '') || now;
  const expiry = expiryOf(member);
  return expiry && Math.max(expiry.at, seenAt);
}

/** The annotation that starts an expired node's grace period, if it has one that has not started. */
export function expiryNote(member: Member, now: EpochMs): Labels | undefined {
  const { metadata, spec } = member.claim;
  const isDue = spec.terminationGracePeriod !== undefined && now >= (expiryOf(member)?.at ?? Infinity);
  return isDue && !metadata.annotations[CLAIM_ANNOTATION.seenExpired]
    ? { [CLAIM_ANNOTATION.seenExpired]: toTimestamp(now) }
    : undefined;
}

/** When a `terminationGracePeriod` ends a node that has expired or lost its pool, whether or not it could be replaced. */
export function graceEndOf(member: Member, now: EpochMs): EpochMs | undefined {
  const { claim } = member;
  const graceMs = parseDurationMs(claim.spec.terminationGracePeriod ?? '');
  const since = earliest([expiredSince(member, now), awaitsMove(claim) ? deletedAtOf(claim) : undefined]);
  const own = graceMs === undefined || since === undefined ? undefined : since + graceMs;
  return earliest([own, awaitsMove(claim) ? drainDeadline(claim) : undefined]);
}

/** When such a node stops waiting for a move, so that its pods still get their whole grace periods. */
export function lastChanceOf(member: Member, now: EpochMs): Due | undefined {
  const endsAt = graceEndOf(member, now);
  if (endsAt === undefined) return undefined;
  const graceMs = parseDurationMs(member.claim.spec.terminationGracePeriod ?? '') ?? 0;
  const leadMs = LAUNCH_LEAD_MS + Math.max(0, ...member.movable.map(({ graceSeconds }) => graceSeconds * SECOND_MS));
  const message = `It could not be replaced first, and its terminationGracePeriod ends at ${toTimestamp(endsAt)}.`;
  return { at: endsAt - Math.min(leadMs, graceMs), message };
}
