import { z } from 'zod';
import type { NodePool } from '../api/node-pool.ts';
import { type ClaimRecord, claimRecord, recordedTime } from '../records/claims.ts';
import type { Moment, Settings } from '../settings.ts';
import { type EpochMs, earliest, parseDurationMs, toTimestamp } from '../time.ts';
import { endOfPeriods, isInForce, nextStartOf, type SleepPeriod } from './periods.ts';
import { countAt, nextCountChange, termsOf } from './terms.ts';

/** On a NodePool: what `joiner sleep` and `joiner wake` last asked for. */
export const SLEEP_ORDER_ANNOTATION = 'joiner.sh/sleep-order';

const sleepOrder = z.object({
  sleep: z.object({ until: recordedTime.optional(), graceMs: z.number().optional() }).optional(),
  /** With no `until`, it lasts until the scheduled sleep that it broke into would have ended. */
  wake: z.object({ at: recordedTime, until: recordedTime.optional() }).optional(),
});
export type SleepOrder = z.output<typeof sleepOrder>;

export const SLEEP_ORDER: ClaimRecord<SleepOrder> = claimRecord(SLEEP_ORDER_ANNOTATION, sleepOrder);

/** A pool that drains to no nodes, and buys none. */
export interface Sleep {
  /** When it begins to buy again. Absent if only `joiner wake` ends it. */
  readonly until?: EpochMs;
  /** How long PodDisruptionBudgets may hold a drain. Absent, they are never overridden. */
  readonly graceMs?: number;
}

export const sleepPeriodsOf = (pool: NodePool, { sleep }: Settings): SleepPeriod[] => [
  ...termsOf(pool).sleep,
  ...sleep,
];

/** Of periods that overlap, the one that is gentlest with PodDisruptionBudgets counts. */
export function graceOf(periods: readonly SleepPeriod[]): number | undefined {
  const longest = Math.max(
    ...periods.map(({ terminationGracePeriod = '' }) => parseDurationMs(terminationGracePeriod) ?? Infinity),
  );
  return Number.isFinite(longest) ? longest : undefined;
}

/** Undefined while the pool is awake. */
export function sleepOf(pool: NodePool, { now, settings }: Moment): Sleep | undefined {
  const { sleep, wake } = SLEEP_ORDER.read(pool) ?? {};
  if (now < (wake?.until ?? -Infinity)) return undefined;
  if (sleep && now < (sleep.until ?? Infinity)) return sleep;

  const periods = sleepPeriodsOf(pool, settings);
  const until = endOfPeriods(periods, now) - settings.scheduleLead;
  const wasWoken = wake && wake.until === undefined && endOfPeriods(periods, wake.at) > Math.max(now, wake.at);
  if (until <= now || wasWoken) return undefined;
  return { until: earliest([until]), graceMs: graceOf(periods.filter((period) => isInForce(period, now))) };
}

/** By name. */
export const sleepingPools = (pools: readonly NodePool[], at: Moment): Map<string, Sleep> =>
  new Map(
    pools.flatMap((pool) => {
      const sleep = sleepOf(pool, at);
      return sleep ? [[pool.metadata.name, sleep]] : [];
    }),
  );

export const describeSleep = (pool: string, { until }: Sleep): string =>
  `NodePool ${pool} is asleep until ${until === undefined ? 'it is woken' : toTimestamp(until)}.`;

/** The fewest nodes that a pool which also scales is to have. */
export function floorOf(pool: NodePool, at: Moment): number {
  const floor = pool.metadata.deletionTimestamp === undefined ? countAt(termsOf(pool).minNodes, at) : 0;
  return floor > 0 && sleepOf(pool, at) ? 0 : floor;
}

/** For a pool that is awake. */
export function nextSleepOf(pool: NodePool, { now, settings }: Moment): EpochMs | undefined {
  const awakeUntil = Math.max(now, SLEEP_ORDER.read(pool)?.wake?.until ?? now);
  return sleepOf(pool, { now: awakeUntil, settings })
    ? awakeUntil
    : nextStartOf(sleepPeriodsOf(pool, settings), awakeUntil);
}

/** When any of the pools may next fall asleep, wake, or want another floor. */
export function nextCapacityChange(pools: readonly NodePool[], at: Moment): EpochMs | undefined {
  const times = pools.flatMap((pool) => [
    (sleepOf(pool, at) ?? { until: nextSleepOf(pool, at) }).until,
    nextCountChange(termsOf(pool).minNodes, at),
  ]);
  return earliest(times.filter((time) => time !== undefined && time > at.now));
}
