import type { LaunchRecord } from '../../../shared/model/records/claims.ts';
import { type EpochMs, MINUTE_MS, SECOND_MS } from '../../../shared/model/time.ts';

/** Past this, marking offerings is evidently not moving the claim on. */
const MAX_IMMEDIATE_RETRIES = 20;

/** The gist of a provider's answer that left some claims without a machine. */
export interface Shortfall {
  /** Every kind of failure that came with it. */
  readonly kinds: readonly string[];
  readonly spent: boolean;
  /** Some offerings are now marked, so the next try asks for others. */
  readonly marked: boolean;
  /** The id may have been sent before this call. */
  readonly replayed: boolean;
}

/** The record of a claim that an answer left without a machine. */
export function afterShortfall(
  before: LaunchRecord,
  { kinds, spent, marked, replayed }: Shortfall,
  now: EpochMs,
): LaunchRecord {
  const unknown = kinds.includes('unknown');
  if (unknown && spent) return { ...before, doubtSince: now };
  const failures = before.failures + 1;
  const failure = ['unknown', 'throttled', 'wait'].find((kind) => kinds.includes(kind)) ?? kinds[0] ?? 'unknown';
  // A refusal of this call says nothing of an earlier one whose answer was lost, so then the id must stay.
  const keepsId = !spent && (replayed || ['unknown', 'throttled', 'wait'].includes(failure));
  const longestMs = failure === 'throttled' || failure === 'wait' ? 8 * SECOND_MS : MINUTE_MS;
  const atOnce = marked && failure !== 'throttled' && failures <= MAX_IMMEDIATE_RETRIES;
  const retryAt = atOnce ? undefined : now + Math.min(longestMs, SECOND_MS * 2 ** before.failures);
  return { id: keepsId ? before.id : undefined, failures, failure, retryAt };
}
