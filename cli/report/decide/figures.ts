import { INTERRUPT_REASONS } from '../../../events/reasons/interrupt.ts';
import { addedUp, type LedgerAmount, type LedgerEntry, toMillionths } from '../../../shared/history/formats.ts';
import { sumBy } from '../../../shared/model/ranking.ts';
import { isConsolidation } from '../../../shared/model/records/moves.ts';
import { DAY_MS, type EpochMs, HOUR_MS, toTimestamp } from '../../../shared/model/time.ts';

export interface ReportSpan {
  /** Both are whole hours. */
  readonly since: EpochMs;
  readonly until: EpochMs;
  readonly step: 'hour' | 'day';
}

/** One line of the CSV. */
export interface LedgerRow extends LedgerAmount {
  readonly cluster: string;
  /** When its hour or UTC day starts. */
  readonly period: string;
}

const STEP_MS = { hour: HOUR_MS, day: DAY_MS };

export function periodsOf({ since, until, step }: ReportSpan): string[] {
  const first = Math.floor(since / STEP_MS[step]);
  return Array.from({ length: Math.ceil(until / STEP_MS[step]) - first }, (_, index) =>
    toTimestamp((first + index) * STEP_MS[step]),
  );
}

/** One cluster's entries, added up for each period. */
export function rowsOf(
  cluster: string,
  entries: readonly LedgerEntry[],
  { since, until, step }: ReportSpan,
): LedgerRow[] {
  const [first, end] = [toTimestamp(since), toTimestamp(until)];
  const within = entries.filter(({ hour }) => hour >= first && hour < end);
  const byPeriod = Map.groupBy(within, ({ hour }) => (step === 'hour' ? hour : `${hour.slice(0, 10)}T00:00:00Z`));
  return [...byPeriod].flatMap(([period, own]) =>
    addedUp(own).map((each) => ({ cluster, period, ...each, amount: toMillionths(each.amount) })),
  );
}

export const TOTALS = [
  'cost',
  'idle',
  'unobserved',
  'covered',
  'saved',
  'consolidated',
  'consolidationEvictions',
  'interrupted',
  'unpricedNodeHours',
  'observedHours',
] as const;
export type LedgerTotals = Record<(typeof TOTALS)[number], number>;

export const isInterruption = (cause: string): boolean => Object.hasOwn(INTERRUPT_REASONS, cause);

function totalNameOf({ measure, name }: LedgerAmount): keyof LedgerTotals | undefined {
  const consolidates = isConsolidation(name);
  if (measure === 'removed' && isInterruption(name)) return 'interrupted';
  if (measure === 'removed') return consolidates ? 'consolidated' : undefined;
  if (measure === 'evicted') return consolidates ? 'consolidationEvictions' : undefined;
  if (measure === 'unpriced-node-hours') return 'unpricedNodeHours';
  return measure === 'observed-hours' ? 'observedHours' : TOTALS.find((each) => each === measure);
}

const totalsFrom = (amountOf: (name: keyof LedgerTotals) => number): LedgerTotals =>
  Object.fromEntries(TOTALS.map((name) => [name, toMillionths(amountOf(name))])) as LedgerTotals;

export function totalsOf(amounts: readonly LedgerAmount[]): LedgerTotals {
  const byName = Map.groupBy(amounts, totalNameOf);
  return totalsFrom((name) => sumBy(byName.get(name) ?? [], ({ amount }) => amount));
}

export const sumOfTotals = (all: readonly (LedgerTotals | undefined)[]): LedgerTotals =>
  totalsFrom((name) => sumBy(all, (each) => each?.[name] ?? 0));

/** What a page draws of one cluster, or of the fleet. */
export interface LedgerFigures {
  readonly totals: LedgerTotals;
  /** For each of the span's periods. */
  readonly series: readonly LedgerTotals[];
  readonly amounts: readonly LedgerAmount[];
}

export function figuresOf(rows: readonly LedgerRow[], periods: readonly string[]): LedgerFigures {
  const byPeriod = Map.groupBy(rows, ({ period }) => period);
  return {
    totals: totalsOf(rows),
    series: periods.map((period) => totalsOf(byPeriod.get(period) ?? [])),
    amounts: addedUp(rows),
  };
}

export const fleetFiguresOf = (clusters: readonly LedgerFigures[], periods: readonly string[]): LedgerFigures => ({
  totals: sumOfTotals(clusters.map(({ totals }) => totals)),
  series: periods.map((_, index) => sumOfTotals(clusters.map(({ series }) => series[index]))),
  // A node's name means nothing without its cluster's.
  amounts: addedUp(clusters.flatMap(({ amounts }) => amounts.filter(({ measure }) => measure !== 'idle-node'))),
});
