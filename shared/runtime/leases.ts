import type { LoopName } from '../../events/wake.ts';
import { type EpochMs, SECOND_MS } from '../model/time.ts';
import { MAX_DELAY_MS } from './backends/backends.ts';
import { FUNCTIONS } from './functions.ts';
import { type LeaseEntry, type Ledger, readLedger } from './ledger.ts';
import type { HeldLease } from './loop.ts';
import type { Ports } from './ports.ts';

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
const freeAt = (ledger: Ledger, name: LoopName | 'capacity'): EpochMs =>
  Math.max(ledger.lease(name).until ?? 0, ledger.lostAt === undefined ? 0 : ledger.lostAt + lengthMs(name));

export interface TurnRequest {
  readonly loop: LoopName;
  readonly cluster: string;
  /** When the invocation will be stopped. */
  readonly until: EpochMs;
  /** Set when only timers asked for this turn: the times that they were set for. */
  readonly timers?: readonly EpochMs[];
  /** Saves a read, if the caller has just made it. */
  readonly ledger?: Ledger;
}

export interface TurnOutcome {
  readonly lookAgainAt?: EpochMs;
  readonly failingSince?: EpochMs;
}

/** A loop's sole right to one cluster, until `end` or the invocation's end. */
export interface Turn {
  readonly ledger: Ledger;
  readonly failingSince?: EpochMs;
  end(outcome: TurnOutcome): Promise<void>;
}

function isTimerDue({ timerAt, lookedAt }: LeaseEntry, timers: readonly EpochMs[], now: EpochMs): boolean {
  if (timerAt === undefined) return lookedAt === undefined;
  return timerAt <= now || timers.includes(timerAt);
}

/** Further off than a message can wait, a timer is left for a later pass to set again. */
async function sendTimer(ports: Ports, { loop, cluster }: TurnRequest, at: EpochMs): Promise<void> {
  const delayMs = at - ports.clock.now();
  if (delayMs <= MAX_DELAY_MS) await ports.queues.send(loop, { version: 1, type: 'timer', cluster, at }, delayMs);
}

/** Undefined when there is nothing to do now: the timer was superseded, or the lease is held and the wake noted. */
export async function takeTurn(ports: Ports, request: TurnRequest): Promise<Turn | undefined> {
  const { loop, cluster, until, timers } = request;
  for (let races = 0; races < MAX_RACES; races++) {
    const ledger = (races === 0 && request.ledger) || (await readLedger(ports, cluster));
    const entry = ledger.lease(loop);
    const now = ports.clock.now();
    if (timers && !isTimerDue(entry, timers, now)) return undefined;

    const timerAt = freeAt(ledger, loop);
    if (timerAt > now) {
      if (entry.again && entry.timerAt === timerAt && !timers) return undefined;
      // The holder sees `again` when it lets go. The timer is for a holder that dies first.
      if (!(await ledger.swap(loop, { ...entry, again: true, timerAt }))) continue;
      await sendTimer(ports, request, timerAt);
      return undefined;
    }

    const holder = ports.newId(12);
    if (!(await ledger.swap(loop, { ...entry, again: undefined, holder, until }))) continue;
    const end = (outcome: TurnOutcome) => endTurn(ports, { ...request, ledger, holder, beganAt: now }, outcome);
    return { ledger, failingSince: entry.failingSince, end };
  }
  throw new Error(`The ${loop} lease of cluster ${cluster} changed under ${MAX_RACES} tries in a row.`);
}

interface Held extends TurnRequest {
  readonly ledger: Ledger;
  readonly holder: string;
  readonly beganAt: EpochMs;
}

async function endTurn(ports: Ports, held: Held, { lookAgainAt, failingSince }: TurnOutcome): Promise<void> {
  const { loop, cluster } = held;
  const wake = (delayMs: number) => ports.queues.send(loop, { version: 1, type: 'wake', cluster }, delayMs);
  const now = ports.clock.now();
  const wantedAt = lookAgainAt === undefined ? undefined : Math.ceil(Math.max(lookAgainAt, now + MIN_TIMER_MS));

  let { ledger } = held;
  while (ledger.lease(loop).holder === held.holder) {
    const { again, timerAt: before } = ledger.lease(loop);
    const timerAt = again ? now : wantedAt;
    if (await ledger.swap(loop, { lookedAt: held.beganAt, timerAt, failingSince })) {
      if (again) return wake(0);
      const alreadySent = timerAt === before && before !== undefined && before - held.beganAt < 60 * SECOND_MS;
      if (timerAt !== undefined && !alreadySent) await sendTimer(ports, held, timerAt);
      return;
    }
    ledger = await readLedger(ports, cluster);
  }
  // The row has gone, and with it any note of a wake.
  await wake(0);
}

/** Runs `work` under the cluster's one capacity lease, or gives `busy`. `since` is a ledger that was read earlier. */
export async function withCapacityLease<Result>(
  ports: Ports,
  { cluster, until, since }: { readonly cluster: string; readonly until: EpochMs; readonly since: Ledger },
  work: (lease: HeldLease) => Promise<Result>,
): Promise<Result | 'busy'> {
  const ledger = await readLedger(ports, cluster);
  if (freeAt(ledger, 'capacity') > ports.clock.now()) return 'busy';
  const revision = since.revisionOf('capacity');
  const layIdle =
    revision !== undefined && revision === ledger.revisionOf('capacity') && !since.lease('capacity').until;
  if (!(await ledger.swap('capacity', { holder: ports.newId(12), until }))) return 'busy';

  const release = (entry: LeaseEntry): Promise<unknown> =>
    ledger.swap('capacity', entry).catch((error) => ports.logger.warn('The capacity lease must run out.', { error }));
  try {
    const result = await work({ layIdle });
    await release({});
    return result;
  } catch (error) {
    // A claim may still be on its way to being created, and the next holder must see it.
    await release({ until: Math.min(until, ports.clock.now() + WRITE_SETTLES_MS) });
    throw error;
  }
}
