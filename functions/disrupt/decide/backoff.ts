import { createdAtOf } from '../../../shared/model/records/claims.ts';
import {
  BACKOFF,
  type Backoff,
  isConsolidation,
  MOVE_ANNOTATION,
  type MoveReason,
} from '../../../shared/model/records/moves.ts';
import { type EpochMs, HOUR_MS, MINUTE_MS, toTimestamp } from '../../../shared/model/time.ts';
import { podsDigest } from './consolidate-after.ts';
import type { DisruptionHistory } from './history.ts';
import type { Inventory, Member } from './inventory.ts';
import { type Hold, poolNamed } from './kept.ts';

const FIRST_WAIT_MS = { launch: 5 * MINUTE_MS, objection: MINUTE_MS };
const LONGEST_WAIT_MS = 6 * HOUR_MS;
/** This many nodes whose replacements failed point at the pool rather than at the nodes. */
const POOL_FAILURES = 3;
/** A node bought this soon after a consolidation, for the same pods, is taken to have been bought because of it. */
const BOUGHT_BACK_WITHIN_MS = 3 * MINUTE_MS;

const urgencyOf = (reason: MoveReason): number => (isConsolidation(reason) ? 0 : reason === 'Unhealthy' ? 2 : 1);

/** The node's back-off, unless it came from a less urgent move: a failed consolidation delays no drift, nor that a repair. */
export function backoffOf({ claim }: Member, reason: MoveReason): Backoff | undefined {
  const backoff = BACKOFF.read(claim);
  return urgencyOf(backoff?.reason ?? 'Underutilized') >= urgencyOf(reason) ? backoff : undefined;
}

export function nextBackoff(
  node: Member,
  failure: Pick<Backoff, 'message'> & { cause: 'launch' | 'objection'; reason: MoveReason },
  now: EpochMs,
): Backoff {
  const before = backoffOf(node, failure.reason);
  const attempts = before && now < before.until + LONGEST_WAIT_MS ? before.attempts + 1 : 1;
  const waitMs = Math.min(LONGEST_WAIT_MS, FIRST_WAIT_MS[failure.cause] * 2 ** (attempts - 1));
  return { ...failure, attempts, until: now + waitMs };
}

/** A wait that was about replacements, or about pods, means nothing for a node that is now empty. */
export function backoffHold(node: Member, now: EpochMs, backoff: Backoff | undefined): Hold | undefined {
  if (!backoff || backoff.until <= now) return undefined;
  if (node.movable.length === 0 && backoff.cause !== 'objection' && !node.policy?.isStatic) return undefined;
  if (backoff.pods !== undefined && backoff.pods !== podsDigest(node)) return undefined;
  const { cause, message, until } = backoff;
  const holder = { kind: 'NodeClaim', name: node.claim.metadata.name };
  const next = `The next try is at ${toTimestamp(until)}.`;
  return cause === 'bought-back'
    ? { code: 'BoughtBack', reason: `${message} ${next}`, holder, until }
    : { code: 'BackingOff', reason: `Its last move was undone. ${message} ${next}`, holder, until };
}

/** Keeps a pool that cannot launch from trying each of its nodes in turn. */
export function poolBackoffHold(
  inventory: Inventory,
  pool: string,
  reason: MoveReason,
  now: EpochMs,
): Hold | undefined {
  const failures = inventory
    .inPool(pool)
    .flatMap((member) => backoffOf(member, reason) ?? [])
    .filter(({ cause, until }) => cause === 'launch' && until > now)
    .sort((a, b) => b.until - a.until);
  const until = failures[POOL_FAILURES - 1]?.until;
  if (until === undefined) return undefined;
  const sentence = `Replacements for several nodes of NodePool ${pool} have failed, so it launches no more until ${toTimestamp(until)}.`;
  return { code: 'BackingOff', reason: sentence, holder: poolNamed(pool), until };
}

/**
 * kube-scheduler can strand pods that a move had found room for, and provisioning then buys a node for them.
 * Left alone, consolidation would remove that node and the two would go round for ever.
 */
export function boughtBack(node: Member, { rounds }: DisruptionHistory, now: EpochMs): Backoff | undefined {
  const { claim, movable } = node;
  if (BACKOFF.read(claim) || MOVE_ANNOTATION.replacementFor in claim.metadata.annotations) return undefined;
  // The API server keeps whole seconds.
  const createdAt = createdAtOf(claim) + 999;
  const cause = rounds
    .filter(({ at }) => at <= createdAt && createdAt < at + BOUGHT_BACK_WITHIN_MS)
    .find(({ shapes }) => movable.some(({ shape }) => shapes.includes(shape.id)));
  if (!cause) return undefined;
  const message = 'It was bought for pods that found no place after a consolidation.';
  return { attempts: 1, cause: 'bought-back', message, until: now + LONGEST_WAIT_MS, pods: podsDigest(node) };
}
