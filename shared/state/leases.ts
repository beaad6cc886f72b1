import type { LoopName } from '../../events/wake.ts';
import { FUNCTIONS } from '../deployment/functions.ts';
import { type EpochMs, SECOND_MS } from '../model/time.ts';
import type { StatePorts } from './backends/backends.ts';
import { MAX_DELAY_MS } from './backends/backends.ts';
import { type LeaseEntry, type LeaseTable, readLeaseTable } from './lease-table.ts';

const MAX_RACES = 8;
/** A decision that always asks for "now" must not spin. */
const MIN_TIMER_MS = SECOND_MS;
/** How long a write whose reply never came may still take effect. */
const WRITE_SETTLES_MS = 5 * SECOND_MS;

const lengthMs = (name: LoopName | 'capacity'): number =>
  name === 'capacity'
    ? Math.max(lengthMs('provision'), lengthMs('disrupt'))
    : FUNCTIONS[name].timeoutSeconds * SECOND_MS;

/** An emptied table forgets who held a lease, so each counts as held for as long as one can last. */
const freeAt = (leaseTable: LeaseTable, name: LoopName | 'capacity'): EpochMs =>
  Math.max(leaseTable.lease(name).until ?? 0, leaseTable.lostAt === undefined ? 0 : leaseTable.lostAt + lengthMs(name));

export interface LeaseRequest {
  readonly loop: LoopName;
  readonly cluster: string;
  /** When the invocation will be stopped. */
  readonly until: EpochMs;
  /** Set when only timers asked for this turn: the times that they were set for. */
  readonly timers?: readonly EpochMs[];
  /** Saves a read, if the caller has just made it. */
  readonly leaseTable?: LeaseTable;
}

export interface PassOutcome {
  readonly lookAgainAt?: EpochMs;
  readonly failingSince?: EpochMs;
}

/** A loop's sole right to one cluster, until `end` or the invocation's end. */
export interface LoopLease {
  readonly leaseTable: LeaseTable;
  readonly failingSince?: EpochMs;
  end(outcome: PassOutcome): Promise<void>;
}

function isTimerDue({ timerAt, lookedAt }: LeaseEntry, timers: readonly EpochMs[], now: EpochMs): boolean {
  if (timerAt === undefined) return lookedAt === undefined;
  return timerAt <= now || timers.includes(timerAt);
}

/** Further off than a message can wait, a timer is left for a later pass to set again. */
async function sendTimer(ports: StatePorts, { loop, cluster }: LeaseRequest, at: EpochMs): Promise<void> {
  const delayMs = at - ports.clock.now();
  if (delayMs <= MAX_DELAY_MS) await ports.queues.send(loop, { version: 1, type: 'timer', cluster, at }, delayMs);
}

/** Undefined when there is nothing to do now: the timer was superseded, or the lease is held and the wake noted. */
export async function takeLoopLease(ports: StatePorts, request: LeaseRequest): Promise<LoopLease | undefined> {
  const { loop, cluster, until, timers } = request;
  for (let races = 0; races < MAX_RACES; races++) {
    const leaseTable = (races === 0 && request.leaseTable) || (await readLeaseTable(ports, cluster));
    const entry = leaseTable.lease(loop);
    const now = ports.clock.now();
    if (timers && !isTimerDue(entry, timers, now)) return undefined;

    const timerAt = freeAt(leaseTable, loop);
    if (timerAt > now) {
      if (entry.again && entry.timerAt === timerAt && !timers) return undefined;
      // The holder sees `again` when it lets go. The timer is for a holder that dies first.
      if (!(await leaseTable.swap(loop, { ...entry, again: true, timerAt }))) continue;
      await sendTimer(ports, request, timerAt);
      return undefined;
    }

    const holder = ports.newId(12);
    if (!(await leaseTable.swap(loop, { ...entry, again: undefined, holder, until }))) continue;
    const end = (outcome: PassOutcome) =>
      endLoopLease(ports, { ...request, leaseTable, holder, beganAt: now }, outcome);
    return { leaseTable, failingSince: entry.failingSince, end };
  }
  throw new Error(`The ${loop} lease of cluster ${cluster} changed under ${MAX_RACES} tries in a row.`);
}

interface Held extends LeaseRequest {
  readonly leaseTable: LeaseTable;
  readonly holder: string;
  readonly beganAt: EpochMs;
}

async function endLoopLease(ports: StatePorts, held: Held, { lookAgainAt, failingSince }: PassOutcome): Promise<void> {
  const { loop, cluster } = held;
  const wake = (delayMs: number) => ports.queues.send(loop, { version: 1, type: 'wake', cluster }, delayMs);
  const now = ports.clock.now();
  const wantedAt = lookAgainAt === undefined ? undefined : Math.ceil(Math.max(lookAgainAt, now + MIN_TIMER_MS));

  let { leaseTable } = held;
  while (leaseTable.lease(loop).holder === held.holder) {
    const { again, timerAt: before } = leaseTable.lease(loop);
    const timerAt = again ? now : wantedAt;
    if (await leaseTable.swap(loop, { lookedAt: held.beganAt, timerAt, failingSince })) {
      if (again) return wake(0);
      const alreadySent = timerAt === before && before !== undefined && before - held.beganAt < 60 * SECOND_MS;
      if (timerAt !== undefined && !alreadySent) await sendTimer(ports, held, timerAt);
      return;
    }
    leaseTable = await readLeaseTable(ports, cluster);
  }
  // The row has gone, and with it any note of a wake.
  await wake(0);
}

/** Runs `work` under the cluster's one capacity lease, or gives `busy`. `since` is a lease table that was read earlier. */
export async function withCapacityLease<Result>(
  ports: StatePorts,
  { cluster, until, since }: { readonly cluster: string; readonly until: EpochMs; readonly since: LeaseTable },
  work: (lease: HeldLease) => Promise<Result>,
): Promise<Result | 'busy'> {
  const leaseTable = await readLeaseTable(ports, cluster);
  if (freeAt(leaseTable, 'capacity') > ports.clock.now()) return 'busy';
  const revision = since.revisionOf('capacity');
  const wasUnused =
    revision !== undefined && revision === leaseTable.revisionOf('capacity') && !since.lease('capacity').until;
  if (!(await leaseTable.swap('capacity', { holder: ports.newId(12), until }))) return 'busy';

  const release = (entry: LeaseEntry): Promise<unknown> =>
    leaseTable
      .swap('capacity', entry)
      .catch((error) => ports.logger.warn('The capacity lease must run out.', { error }));
  try {
    const result = await work({ wasUnused });
    await release({});
    return result;
  } catch (error) {
    // A claim may still be on its way to being created, and the next holder must see it.
    await release({ until: Math.min(until, ports.clock.now() + WRITE_SETTLES_MS) });
    throw error;
  }
}

export interface HeldLease {
  /** No one has held it since before this pass began, so no claim has been made that the pass's view lacks. */
  readonly wasUnused: boolean;
}
