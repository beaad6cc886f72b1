import type { LoopName } from '../../events/wake.ts';
import { type EpochMs, HOUR_MS, MINUTE_MS, SECOND_MS } from '../model/time.ts';
import { isRelayCurrent, type LeaseTable } from '../state/lease-table.ts';

/** How long a loop may go without a pass while the relay sees nothing that concerns it. A little under whole ticks. */
const QUIET_MS = 5 * MINUTE_MS - 10 * SECOND_MS;
/** A cluster is at rest once the relay has woken no loop for this long. */
const AT_REST_AFTER_MS = HOUR_MS;
/** In a cluster at rest. It is under the longest delay of a message, so that a far timer is still set in time. */
const AT_REST_QUIET_MS = 14 * MINUTE_MS - 10 * SECOND_MS;
/** Disrupt reports what is stalled, and that alarm clears after ten minutes without a report. */
const AT_REST_DISRUPT_QUIET_MS = 9 * MINUTE_MS - 10 * SECOND_MS;

function quietMsOf(loop: LoopName, atRest: boolean): number {
  if (atRest) return loop === 'disrupt' ? AT_REST_DISRUPT_QUIET_MS : AT_REST_QUIET_MS;
  // What collect looks for happens outside the cluster, where the relay cannot see.
  return loop === 'collect' ? 0 : QUIET_MS;
}

function isAtRest(leaseTable: LeaseTable, now: EpochMs): boolean {
  const wakes = Object.values(leaseTable.relay?.wokeAt ?? {});
  // After the table is lost, work that the hourly caps held back falls due with no wake.
  const capsLiftAt = (leaseTable.lostAt ?? -Infinity) + HOUR_MS;
  return (
    isRelayCurrent(leaseTable, now) && wakes.length > 0 && now - Math.max(...wakes, capsLiftAt) >= AT_REST_AFTER_MS
  );
}

/** Whether a tick has anything to add to what the relay and the loop's timer already do, with a pass in `delayMs`. */
export function needsBackstop(leaseTable: LeaseTable, loop: LoopName, now: EpochMs, delayMs = 0): boolean {
  const { until, lookedAt, timerAt, failingSince } = leaseTable.lease(loop);
  if (until !== undefined) return until <= now;
  if (lookedAt === undefined || failingSince !== undefined) return true;
  const lostTimer = timerAt !== undefined && timerAt <= now;
  const lostWake = (leaseTable.relay?.wokeAt[loop] ?? 0) > lookedAt;
  const quietMs = quietMsOf(loop, isAtRest(leaseTable, now));
  return !isRelayCurrent(leaseTable, now) || lostTimer || lostWake || now + delayMs - lookedAt >= quietMs;
}

/** Whether the cluster is at rest, and the loop's pass is due to nothing but the time since its last. Each hour's first is not. */
export function isRoutine(leaseTable: LeaseTable, loop: string, now: EpochMs): boolean {
  const { lookedAt = now, timerAt = Infinity, failingSince } = leaseTable.lease(loop);
  const isUnasked = failingSince === undefined && timerAt > now && now - lookedAt >= QUIET_MS;
  return isUnasked && isAtRest(leaseTable, now) && Math.floor(lookedAt / HOUR_MS) === Math.floor(now / HOUR_MS);
}
