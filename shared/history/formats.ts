import { z } from 'zod';
import { outgoing } from '../../events/outgoing.ts';
import { sumBy } from '../model/ranking.ts';
import { type EpochMs, HOUR_MS } from '../model/time.ts';

/** A line of the history: a report as it went to EventBridge, with what a search needs. */
export const historyRecord = outgoing.extend({
  /** Each as `namespace/name`. */
  pods: z.array(z.string()).readonly().optional(),
  workloads: z.array(z.string()).readonly().optional(),
});
export type HistoryRecord = z.infer<typeof historyRecord>;

/** What the ledger counts, and in what. Money is at list prices. docs/history.md says what each means. */
export const MEASURES = {
  cost: 'dollars',
  'on-demand': 'dollars',
  namespace: 'dollars',
  idle: 'dollars',
  unobserved: 'dollars',
  covered: 'dollars',
  saved: 'dollars',
  held: 'dollars',
  'idle-node': 'dollars',
  'node-hours': 'hours',
  'unpriced-node-hours': 'hours',
  'observed-hours': 'hours',
  removed: 'nodes',
  evicted: 'pods',
} as const;
export type Measure = keyof typeof MEASURES;

export const ledgerAmount = z.object({
  /** Empty for nodes of no pool, and for what belongs to the whole cluster. */
  pool: z.string(),
  measure: z.enum(Object.keys(MEASURES) as Measure[]),
  /** The namespace, code, node or cause, for a measure that is split by one. */
  name: z.string(),
  amount: z.number(),
});
export type LedgerAmount = z.infer<typeof ledgerAmount>;

/** A line of the ledger. */
export const ledgerEntry = z.object({
  version: z.literal(1),
  hour: z.iso.datetime(),
  cluster: z.string(),
  ...ledgerAmount.shape,
});
export type LedgerEntry = z.infer<typeof ledgerEntry>;

/** One amount for each pool, measure and name. */
export function addedUp(amounts: Iterable<LedgerAmount>): LedgerAmount[] {
  const sums = new Map<string, LedgerAmount>();
  for (const { pool, measure, name, amount } of amounts) {
    const key = `${pool}\n${measure}\n${name}`;
    sums.set(key, { pool, measure, name, amount: amount + (sums.get(key)?.amount ?? 0) });
  }
  return [...sums.values()];
}

export const toMillionths = (amount: number): number => Math.round(amount * 1e6) / 1e6;

export const hourOf = (at: EpochMs): EpochMs => Math.floor(at / HOUR_MS) * HOUR_MS;

export const totalIn = (amounts: readonly LedgerAmount[], wanted: Measure): number =>
  sumBy(amounts, ({ measure, amount }) => (measure === wanted ? amount : 0));
