import { z } from 'zod';
import { addedUp, hourOf, type LedgerAmount, ledgerAmount, type Measure } from '../../../../shared/history/formats.ts';
import { canonicalJson } from '../../../../shared/model/digest.ts';
import { memo } from '../../../../shared/model/memo.ts';
import { sumBy } from '../../../../shared/model/ranking.ts';
import { DAY_MS, type EpochMs, HOUR_MS, MINUTE_MS } from '../../../../shared/model/time.ts';
import { type LedgerReading, type PaidMachine, paidMachine } from './reading.ts';
import { creditsAfter, type MachineChange, moveCredit } from './savings.ts';

const openHour = z.object({ start: z.number(), amounts: z.array(ledgerAmount) });
export type OpenHour = z.infer<typeof openHour>;

/** The last reading, and the hours that have not been entered yet. */
export const openLedger = z.object({
  version: z.literal(1),
  at: z.number(),
  machines: z.array(paidMachine),
  rates: z.array(ledgerAmount).readonly(),
  credits: z.array(moveCredit),
  hours: z.array(openHour),
});
export type OpenLedger = z.infer<typeof openLedger>;

/** A reading with no news is stored this often, to show that the cluster was in sight. */
const STORED_EVERY_MS = 20 * MINUTE_MS;
/** Pods come and go at every pass of a busy cluster, so a small change of rates waits this long. */
const RATES_STORED_EVERY_MS = 2 * MINUTE_MS;
const LARGE_CHANGE = 0.1;
/** With longer between two readings, the cluster was out of sight. */
const GAP_AFTER_MS = 2 * STORED_EVERY_MS;
const GAP_FILLED_FOR_MS = 7 * DAY_MS;
/** By then every pass that began in an hour has written its history. */
const CLOSED_AFTER_MS = HOUR_MS + 2 * MINUTE_MS;

export const isOver = ({ start }: OpenHour, now: EpochMs): boolean => now >= start + CLOSED_AFTER_MS;

const runningIn = ({ machines }: LedgerReading): PaidMachine[] =>
  machines.filter(({ endedAt }) => endedAt === undefined).map(({ startedAt: _, endedAt: __, ...machine }) => machine);

/** How much of the bill has moved between namespaces, codes and pools, from 0 to about 2. */
function changeOf(before: readonly LedgerAmount[], after: readonly LedgerAmount[]): number {
  const difference = addedUp([...after, ...before.map((rate) => ({ ...rate, amount: -rate.amount }))]);
  const sizeOf = (rates: readonly LedgerAmount[]) =>
    sumBy(rates, ({ measure, amount }) => (measure === 'idle-node' ? 0 : Math.abs(amount)));
  return sizeOf(difference) / (sizeOf(before) || 1);
}

/** A reading that is not stored changes nothing: the next one covers its time at the same rates. */
export function isWorthStoring(before: OpenLedger, reading: LedgerReading): boolean {
  const ageMs = reading.at - before.at;

  return (
    ageMs >= STORED_EVERY_MS ||
    before.hours.some((hour) => isOver(hour, reading.at)) ||
    changeOf(before.rates, reading.rates) > (ageMs < RATES_STORED_EVERY_MS ? LARGE_CHANGE : 1e-6) ||
    canonicalJson(before.machines) !== canonicalJson(runningIn(reading))
  );
}

/** So much an hour, for a time. */
interface Charge extends LedgerAmount {
  readonly from: EpochMs;
  readonly to: EpochMs;
}

const chargeOf = (pool: string, measure: Measure, amount: number, from: EpochMs, to: EpochMs): Charge => ({
  pool,
  measure,
  name: '',
  amount,
  from,
  to,
});

function withCharges(hours: readonly OpenHour[], charges: readonly Charge[]): OpenHour[] {
  const byStart = new Map(hours.map(({ start, amounts }) => [start, [...amounts]]));
  for (const { from, to, ...rate } of charges) {
    for (let start = hourOf(from); start < to && from < to; start += HOUR_MS) {
      const part = (Math.min(to, start + HOUR_MS) - Math.max(from, start)) / HOUR_MS;
      memo(byStart, start, () => []).push({ ...rate, amount: rate.amount * part });
    }
  }
  return [...byStart].sort(([a], [b]) => a - b).map(([start, amounts]) => ({ start, amounts: addedUp(amounts) }));
}

/** What started and ended between two readings, in order. An end that no claim recorded is put at `unknownEnd`. */
function changesIn(before: OpenLedger, reading: LedgerReading, from: EpochMs, unknownEnd: EpochMs): MachineChange[] {
  const within = (at: EpochMs) => Math.min(reading.at, Math.max(from, at));
  const known = new Set(before.machines.map(({ id }) => id));
  const present = new Map(reading.machines.map((machine) => [machine.id, machine]));
  const changes: MachineChange[] = [];
  for (const machine of before.machines) {
    const latest = present.get(machine.id);
    const endedAt = latest ? latest.endedAt : unknownEnd;
    if (endedAt === undefined) continue;
    changes.push({
      at: within(endedAt),
      started: false,
      machine: { ...machine, leavesIn: machine.leavesIn ?? latest?.leavesIn },
    });
  }
  for (const { startedAt, endedAt, ...machine } of reading.machines) {
    // One that ended at an earlier reading keeps its claim for a while.
    if (known.has(machine.id) || (endedAt !== undefined && startedAt <= from)) continue;
    changes.push({ at: within(startedAt), started: true, machine });
    if (endedAt !== undefined) changes.push({ at: within(endedAt), started: false, machine });
  }
  return changes.sort((a, b) => a.at - b.at);
}

/** Machines are charged to the second. Who used them is taken to be as at the earlier reading. */
export function accrue(before: OpenLedger | undefined, reading: LedgerReading): OpenLedger {
  const { at: to, rates } = reading;
  const latest = { version: 1 as const, at: to, machines: runningIn(reading), rates };
  if (!before) return { ...latest, credits: [], hours: [] };

  const isGap = to - before.at > GAP_AFTER_MS;
  const from = Math.max(before.at, to - GAP_FILLED_FOR_MS);
  const changes = changesIn(before, reading, from, isGap ? from : to);
  const charges: Charge[] = [];
  function chargeMachine({ pool, isSpot, pricePerHour = 0 }: PaidMachine, sign: number, since: EpochMs): void {
    charges.push(chargeOf(pool, 'cost', sign * pricePerHour, since, to), chargeOf(pool, 'node-hours', sign, since, to));
    if (!isSpot) charges.push(chargeOf(pool, 'on-demand', sign * pricePerHour, since, to));
    if (pricePerHour === 0) charges.push(chargeOf(pool, 'unpriced-node-hours', sign, since, to));
    if (isGap) charges.push(chargeOf(pool, 'unobserved', sign * pricePerHour, since, to));
  }
  for (const machine of before.machines) chargeMachine(machine, 1, from);
  const standing = addedUp(charges.splice(0)).map((rate) => ({ ...rate, from, to }));
  for (const { machine, started, at } of changes) chargeMachine(machine, started ? 1 : -1, at);
  if (isGap) return { ...latest, credits: [], hours: withCharges(before.hours, [...standing, ...charges]) };

  let { credits } = before;
  let creditedTo = from;
  function creditUntil(at: EpochMs): void {
    for (const { pool, perHour, until } of credits)
      charges.push(chargeOf(pool, 'saved', perHour, creditedTo, Math.min(at, until)));
    creditedTo = at;
  }
  for (const change of changes) {
    creditUntil(change.at);
    credits = creditsAfter(credits, change);
  }
  creditUntil(to);
  const observed = [
    chargeOf('', 'observed-hours', 1, from, to),
    ...before.rates.map((rate) => ({ ...rate, from, to })),
  ];
  return {
    ...latest,
    credits: credits.filter(({ until }) => until > to),
    hours: withCharges(before.hours, [...standing, ...charges, ...observed]),
  };
}
