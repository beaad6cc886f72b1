import { z } from 'zod';
import {
  addedUp,
  type HistoryRecord,
  type LedgerAmount,
  type Measure,
  toMillionths,
  totalIn,
} from '../../../../shared/history/formats.ts';
import type { OpenHour } from './accrue.ts';

const leaving = z.object({ nodePool: z.string().default(''), cause: z.string(), pods: z.int().default(1) });

const COUNTED: Readonly<Partial<Record<string, Measure>>> = {
  Terminated: 'removed',
  Evicted: 'evicted',
  Disrupted: 'evicted',
};

function countsIn(records: readonly HistoryRecord[]): LedgerAmount[] {
  return records.flatMap(({ reason, facts }) => {
    const measure = COUNTED[reason];
    const left = measure && leaving.safeParse(facts).data;
    return measure && left ? { pool: left.nodePool, measure, name: left.cause, amount: left.pods } : [];
  });
}

/** Makes a pool's namespaces, idle room and unobserved time add up to its cost, and what is held add up to its idle room. */
function balanced(pool: string, amounts: readonly LedgerAmount[]): LedgerAmount[] {
  const observed = totalIn(amounts, 'cost') - totalIn(amounts, 'unobserved');
  const [used, held] = [totalIn(amounts, 'namespace'), totalIn(amounts, 'held')];
  const idle = Math.max(0, observed - used);
  // Between two readings a node may have gone with pods on it, or come with none.
  const scales: Partial<Record<Measure, number>> = {
    namespace: used > observed ? observed / used : 1,
    held: held > idle ? idle / held : 1,
  };
  return [
    ...amounts.map((each) => ({ ...each, amount: each.amount * (scales[each.measure] ?? 1) })),
    { pool, measure: 'idle', name: '', amount: idle },
    { pool, measure: 'held', name: 'NotInitialized', amount: Math.max(0, idle - held) },
  ];
}

/** An hour as the ledger keeps it. `records` are that hour's history. */
export function closeHour({ amounts }: OpenHour, records: readonly HistoryRecord[]): LedgerAmount[] {
  const pools = [...Map.groupBy(amounts, ({ pool }) => pool)].flatMap(([pool, own]) => balanced(pool, own));
  return addedUp([...pools, ...countsIn(records)])
    .map((each) => ({ ...each, amount: toMillionths(each.amount) }))
    .filter(({ amount }) => Math.abs(amount) > 0);
}
