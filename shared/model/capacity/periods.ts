import type { Cron } from 'croner';
import { z } from 'zod';
import { memo } from '../memo.ts';
import { type EpochMs, earliest, parseDurationMs, SECOND_MS } from '../time.ts';
import { cronOf, isTimeZone } from '../window.ts';

/** A stretch of time that begins on each tick of `schedule`. With no schedule, it is all the time. */
export interface Period {
  readonly schedule?: string;
  /** It ends on the next tick of this, which keeps to the wall clock when summer time begins. */
  readonly until?: string;
  readonly duration?: string;
  readonly timeZone?: string;
}

export const finiteDuration = z
  .string()
  .refine((text) => Number.isFinite(parseDurationMs(text)), 'Write a duration such as "5m" or "1h30m".');

export const periodFields = {
  schedule: z.string().optional().describe('When it begins, in cron form.'),
  until: z.string().optional().describe('When it ends, in cron form.'),
  duration: finiteDuration.optional().describe('How long it lasts, in place of until.'),
  timeZone: z
    .string()
    .refine(isTimeZone, 'Write an IANA time zone, such as "Europe/Berlin".')
    .optional()
    .describe('Of both schedules. UTC if left out.'),
};

export function checkPeriod({ schedule, until, duration, timeZone = 'UTC' }: Period, context: z.RefinementCtx): void {
  const refuse = (message: string, ...path: string[]) => context.addIssue({ code: 'custom', message, path });
  const ends = Number(until !== undefined) + Number(duration !== undefined);
  if (ends !== Number(schedule !== undefined)) refuse('A period needs a schedule, and one of until and duration.');
  for (const [field, text] of Object.entries({ schedule, until })) {
    const cron = text !== undefined && isTimeZone(timeZone) && cronOf(text, timeZone, 'timeZone');
    if (cron && 'problem' in cron) refuse(`${cron.problem} ${cron.fix}`, field);
  }
}

export const sleepPeriod = z
  .strictObject({
    ...periodFields,
    schedule: periodFields.schedule.unwrap(),
    terminationGracePeriod: finiteDuration
      .optional()
      .describe('How long PodDisruptionBudgets may hold pods back. Left out, they keep their nodes awake.'),
  })
  .superRefine(checkPeriod);
export type SleepPeriod = z.infer<typeof sleepPeriod>;

const CRONS = new Map<string, ReturnType<typeof cronOf>>();

function ticksOf(text: string | undefined, timeZone = 'UTC'): Cron | undefined {
  const cron = text && memo(CRONS, `${timeZone} ${text}`, () => cronOf(text, timeZone, 'timeZone'));
  return !cron || 'problem' in cron ? undefined : cron;
}

const tickAfter = (cron: Cron | undefined, at: EpochMs): EpochMs => cron?.nextRun(new Date(at))?.getTime() ?? Infinity;

/** When the last turn of the period to begin by `at` ends, or ended. */
function endOfTurn({ schedule, until, duration = '', timeZone }: Period, at: EpochMs): EpochMs {
  if (schedule === undefined) return Infinity;
  const endOfSecond = Math.floor(at / SECOND_MS) * SECOND_MS + SECOND_MS - 1;
  const began = ticksOf(schedule, timeZone)?.previousRuns(1, new Date(endOfSecond))[0]?.getTime();
  if (began === undefined) return -Infinity;
  return until === undefined ? began + (parseDurationMs(duration) ?? 0) : tickAfter(ticksOf(until, timeZone), began);
}

export const isInForce = (period: Period, at: EpochMs): boolean => endOfTurn(period, at) > at;

/** Bounds the work for periods that follow one another without end. */
const MOST_TURNS = 100;

/** When none of the periods is in force any more, which is `at` if none is now. */
export function endOfPeriods(periods: readonly Period[], at: EpochMs): EpochMs {
  let end = at;
  for (let turns = 0; turns < MOST_TURNS && Number.isFinite(end); turns++) {
    const later = Math.max(...periods.map((period) => endOfTurn(period, end)));
    if (later <= end) break;
    end = later;
  }
  return end;
}

export const nextStartOf = (periods: readonly Period[], at: EpochMs): EpochMs | undefined =>
  earliest(periods.map(({ schedule, timeZone }) => tickAfter(ticksOf(schedule, timeZone), at)));
