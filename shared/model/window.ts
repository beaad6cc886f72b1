import { Cron } from 'croner';
import type { Problem } from './input-error.ts';
import { type EpochMs, parseDurationMs } from './time.ts';

/** A stretch of time that recurs: it opens on each tick of a cron schedule, and lasts for a duration. */
export interface Window {
  /** As the user wrote it, for messages. */
  readonly text: string;
  isOpen(at: EpochMs): boolean;
  /** The next time after `at` that it may open or close. */
  nextEdge(at: EpochMs): EpochMs | undefined;
}

export type WindowFault = Pick<Problem, 'problem' | 'fix'> & { readonly field: 'schedule' | 'duration' };

const DAYS = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];
const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];

export function readWindow(
  { schedule, duration }: { schedule?: string; duration?: string },
  timeZone: string,
): Window | WindowFault {
  if (schedule === undefined) {
    return { field: 'schedule', problem: 'A duration needs a schedule.', fix: 'Add one, such as "0 9 * * mon-fri".' };
  }
  const durationMs = parseDurationMs(duration ?? '');
  if (durationMs === undefined || !Number.isFinite(durationMs)) {
    const problem = duration === undefined ? 'A schedule needs a duration.' : `"${duration}" is not a duration.`;
    return { field: 'duration', problem, fix: 'Write hours and minutes, such as "8h" or "1h30m".' };
  }
  const cron = cronOf(schedule, timeZone, 'the annotation joiner.sh/budget-time-zone');
  if ('problem' in cron) return cron;

  const tickAfter = (at: EpochMs): EpochMs => cron.nextRun(new Date(at))?.getTime() ?? Infinity;
  return {
    text: `"${schedule}" for ${duration} (${timeZone})`,
    isOpen: (at) => tickAfter(at - durationMs) <= at,
    nextEdge(at) {
      const openedAt = tickAfter(at - durationMs);
      const edge = openedAt <= at ? Math.max(openedAt + durationMs, at + 1) : openedAt;
      return Number.isFinite(edge) ? edge : undefined;
    },
  };
}

/** `zoneField` is where the user can give a time zone. */
export const cronOf = (schedule: string, timeZone: string, zoneField: string): Cron | WindowFault =>
  backwardRange(schedule) ?? readCron(schedule, timeZone, zoneField);

export function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

function readCron(schedule: string, timezone: string, zoneField: string): Cron | WindowFault {
  const fault: WindowFault = {
    field: 'schedule',
    problem: `"${schedule}" is not a cron schedule.`,
    fix: 'Write five fields (minute, hour, day of month, month, day of week), such as "0 9 * * mon-fri", or "@daily".',
  };
  if (/^\s*(CRON_)?TZ=/.test(schedule)) {
    return { ...fault, fix: `Give the time zone in ${zoneField} instead.` };
  }
  // Croner would take text with a colon for a single date.
  if (schedule.includes(':')) return fault;
  try {
    const pattern = schedule.trim().replaceAll('?', '*');
    const cron = new Cron(pattern, { timezone, mode: pattern.startsWith('@') ? 'auto' : '5-part', sloppyRanges: true });
    if (cron.nextRun(new Date(0))) return cron;
    return { field: 'schedule', problem: `"${schedule}" never comes round.`, fix: 'Check its day and month.' };
  } catch {
    return fault;
  }
}

/** Croner reads `sat-sun` as a weekend and Karpenter refuses it. A pool must mean one thing under both. */
function backwardRange(schedule: string): WindowFault | undefined {
  const fields = schedule.trim().split(/\s+/);
  if (fields.length !== 5) return undefined;
  const named = [
    { index: 3, names: MONTHS, first: 1, because: 'January is month 1' },
    { index: 4, names: DAYS, first: 0, because: 'Sunday is day 0' },
  ];
  for (const { index, names, first, because } of named) {
    const position = (word: string): number => (/^\d+$/.test(word) ? Number(word) - first : names.indexOf(word));
    const field = fields[index]?.toLowerCase() ?? '';
    const mended = field.replace(/(\w+)-(\w+)/g, (range, low: string, high: string) => {
      const [from, to] = [position(low), position(high)];
      const backwards = to >= 0 && from > to && from < names.length;
      return backwards ? [...names.slice(from), ...names.slice(0, to + 1)].join(',') : range;
    });
    if (mended === field) continue;
    const problem = `"${schedule}" runs backwards, because ${because}.`;
    return { field: 'schedule', problem, fix: `Write "${fields.with(index, mended).join(' ')}".` };
  }
  return undefined;
}
