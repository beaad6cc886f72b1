import type { LoopName } from '../../events/wake.ts';
import { type EpochMs, MINUTE_MS, SECOND_MS } from '../model/time.ts';
import { isRelayCurrent, type LeaseTable } from '../state/lease-table.ts';

/** How long a loop may go without a pass while the relay sees nothing that concerns it. A little under whole ticks. */
const QUIET_MS = 5 * MINUTE_MS - 10 * SECOND_MS;

/** Whether a tick has anything to add to what the relay and the loop's timer already do. */
export function needsBackstop(leaseTable: LeaseTable, loop: LoopName, now: EpochMs): boolean {
  const { until, lookedAt, timerAt, failingSince } = leaseTable.lease(loop);
  if (until !== undefined) return until <= now;
  // What collect looks for happens outside the cluster, where the relay cannot see.
  if (loop === 'collect' || lookedAt === undefined || failingSince !== undefined) return true;
  const lostTimer = timerAt !== undefined && timerAt <= now;
  const lostWake = (leaseTable.relay?.wokeAt[loop] ?? 0) > lookedAt;
  return !isRelayCurrent(leaseTable, now) || lostTimer || lostWake || now - lookedAt >= QUIET_MS;
}
