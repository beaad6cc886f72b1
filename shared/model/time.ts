export type EpochMs = number;

export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;
/** As AWS counts it in a monthly price. */
export const HOURS_A_MONTH = 730;

const UNIT_MS: Readonly<Record<string, number>> = { h: HOUR_MS, m: MINUTE_MS, s: SECOND_MS, ms: 1 };
const PART = /(\d+(?:\.\d+)?)(ms|h|m|s)/g;

/** Reads a Go-style duration such as `1h30m`. `Never` is Infinity. */
export function parseDurationMs(text: string): number | undefined {
  if (text === 'Never') return Infinity;
  if (text === '' || text.replace(PART, '') !== '') return undefined;
  let totalMs = 0;
  for (const [, amount, unit = ''] of text.matchAll(PART)) totalMs += Number(amount) * (UNIT_MS[unit] ?? 0);
  return totalMs;
}

export function formatDuration(durationMs: number): string {
  if (durationMs === Infinity) return 'Never';
  const seconds = Math.max(0, Math.round(durationMs / SECOND_MS));
  const parts = [`${Math.floor(seconds / 3600)}h`, `${Math.floor(seconds / 60) % 60}m`, `${seconds % 60}s`];
  return parts.filter((part) => !part.startsWith('0')).join('') || '0s';
}

/** Whole seconds, which is all that the API server keeps. */
export const toTimestamp = (at: EpochMs): string => new Date(at).toISOString().replace(/\.\d+Z$/, 'Z');

export function earliest(times: Iterable<EpochMs | undefined>): EpochMs | undefined {
  let first = Infinity;
  for (const at of times) if (at !== undefined && at < first) first = at;
  return Number.isFinite(first) ? first : undefined;
}

/** An ISO time, or NaN. Without a zone, Date would read it in this machine's. */
export const utcTimeOf = (text: string): EpochMs =>
  /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(/[T ][\d:.]+$/.test(text) ? `${text}Z` : text) : Number.NaN;
