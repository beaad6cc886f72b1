import { type Command, InvalidArgumentError } from 'commander';
import { InputError } from '../shared/model/input-error.ts';
import { DAY_MS, type EpochMs, parseDurationMs, toTimestamp, utcTimeOf } from '../shared/model/time.ts';

/** The longest that a deployment keeps anything. */
const LONGEST_DAYS = 3650;

/** As Go writes a duration, with days too: `30d`, `1d12h`, `90m`. */
export function durationOf(text: string): number | undefined {
  const inHours = text
    .trim()
    .toLowerCase()
    .replace(/(\d+(?:\.\d+)?)d/, (_, days) => `${days * 24}h`);
  const durationMs = parseDurationMs(inHours);
  return durationMs !== undefined && durationMs <= LONGEST_DAYS * DAY_MS ? durationMs : undefined;
}

export function parseLength(text: string): number {
  const durationMs = durationOf(text);
  if (durationMs === undefined) throw new InvalidArgumentError('Write a length such as 30m, 2h or 3d.');
  return durationMs;
}

export function parseMoment(text: string): string {
  if (durationOf(text) !== undefined || !Number.isNaN(utcTimeOf(text.trim()))) return text;
  throw new InvalidArgumentError(
    `Write an age such as 90m, 12h or 30d (up to ${LONGEST_DAYS}d), or a time such as 2026-01-31T09:00:00Z.`,
  );
}

export interface SpanOptions {
  readonly since: string;
  readonly until?: string;
}

export const withSpanOptions = (command: Command, since: string): Command =>
  command
    .option('--since <when>', 'from this long ago, or this UTC date or time', parseMoment, since)
    .option('--until <when>', 'up to this long ago, or this UTC date or time (default: now)', parseMoment);

export function spanOf(options: SpanOptions, now: EpochMs): { since: EpochMs; until: EpochMs } {
  function timeOf(text: string): EpochMs {
    const agoMs = durationOf(text);
    return agoMs === undefined ? utcTimeOf(text.trim()) : now - agoMs;
  }
  const since = Math.max(timeOf(options.since), now - LONGEST_DAYS * DAY_MS);
  const until = Math.min(timeOf(options.until ?? '0s'), now);
  if (since < until) return { since, until };
  const problem = `It is ${toTimestamp(since)}, which is not before ${toTimestamp(until)}.`;
  throw new InputError({
    where: `--since ${options.since}`,
    problem,
    fix: 'Give an earlier --since, or a later --until.',
  });
}
