import type { AwsNotice } from '../../../events/notices/notice.ts';
import { DETAIL_TYPE } from '../../../events/notices/patterns.ts';
import type { INTERRUPT_REASONS } from '../../../events/reasons/interrupt.ts';
import { type EpochMs, HOUR_MS, MINUTE_MS, toTimestamp } from '../../model/time.ts';

/** On a NodePool: `"true"` replaces a spot node as soon as EC2 says that it is at risk. */
export const REPLACE_ON_REBALANCE = 'joiner.sh/replace-on-rebalance';

const WARNING_LEAD_MS = 2 * MINUTE_MS;
/** Leaves a day for PDBs and long jobs. */
const MAINTENANCE_LEAD_MS = 24 * HOUR_MS;
const LEAST_MAINTENANCE_DRAIN_MS = 15 * MINUTE_MS;

/** What is happening to a machine. */
export interface Interruption {
  readonly reason: keyof typeof INTERRUPT_REASONS;
  readonly message: string;
  /** When the machine goes, if that is known. */
  readonly deadline?: EpochMs;
  /** Set on maintenance that is too far off to act on. */
  readonly startsAt?: EpochMs;
}

export interface Notice extends Interruption {
  readonly account: string;
  readonly region: string;
  readonly machineIds: readonly string[];
}

export function maintenanceAt(startsAt: EpochMs, now: EpochMs): Interruption {
  const message = `Its machine has maintenance scheduled for ${toTimestamp(startsAt)}.`;
  return startsAt - now > MAINTENANCE_LEAD_MS
    ? { reason: 'ScheduledMaintenance', message, startsAt }
    : { reason: 'ScheduledMaintenance', message, deadline: Math.max(startsAt, now + LEAST_MAINTENANCE_DRAIN_MS) };
}

/** It has no deadline: a notice can be stale, and terminate forces a drain only on seeing the state for itself. */
export function endingIn(state: string): Interruption | undefined {
  const message = `Its machine is ${state}.`;
  if (state === 'stopping' || state === 'stopped') return { reason: 'InstanceStopping', message };
  const ending = state === 'shutting-down' || state === 'terminating' || state === 'terminated';
  return ending ? { reason: 'InstanceTerminating', message } : undefined;
}

function fromHealth(
  { detail, ...event }: Extract<AwsNotice, { source: 'aws.health' }>,
  now: EpochMs,
): Notice | undefined {
  if (detail.service !== 'EC2' || detail.eventTypeCategory !== 'scheduledChange' || detail.statusCode === 'closed') {
    return undefined;
  }
  return {
    ...maintenanceAt(detail.startTime ?? event.time, now),
    account: detail.affectedAccount ?? event.account,
    region: detail.eventRegion ?? event.region,
    machineIds: detail.affectedEntities
      .filter(({ status }) => status !== 'RESOLVED')
      .flatMap(({ entityValue }) => /\bi-[0-9a-f]+$/.exec(entityValue)?.[0] ?? []),
  };
}

function fromEc2(event: Extract<AwsNotice, { source: 'aws.ec2' }>): Interruption | undefined {
  switch (event['detail-type']) {
    case DETAIL_TYPE.spotWarning: {
      const deadline = event.time + (event.detail['instance-action'] === 'hibernate' ? 0 : WARNING_LEAD_MS);
      return {
        reason: 'SpotInterrupted',
        message: `EC2 takes its spot instance back at ${toTimestamp(deadline)}.`,
        deadline,
      };
    }
    case DETAIL_TYPE.reservationWarning: {
      const deadline = event.detail['instance-termination-time'] ?? event.time + WARNING_LEAD_MS;
      const message = `The owner of its reservation takes the capacity back at ${toTimestamp(deadline)}.`;
      return { reason: 'CapacityReservationInstanceInterrupted', message, deadline };
    }
    case DETAIL_TYPE.rebalance:
      return {
        reason: 'SpotRebalanceRecommendation',
        message: 'EC2 says that its spot instance is likely to be interrupted.',
      };
    case DETAIL_TYPE.stateChange:
      return endingIn(event.detail.state);
  }
}

/** Undefined for an event that calls for nothing. */
export function noticeOf(event: AwsNotice, now: EpochMs): Notice | undefined {
  if (event.source === 'aws.health') return fromHealth(event, now);
  const interruption = fromEc2(event);
  const { account, region } = event;
  return interruption && { ...interruption, account, region, machineIds: [event.detail['instance-id']] };
}
