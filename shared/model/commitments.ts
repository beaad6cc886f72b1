import { z } from 'zod';
import { sumBy } from './ranking.ts';

/** In the order in which AWS applies them. */
export const COMMITMENT_KINDS = ['zonal', 'regional', 'family-plan', 'compute-plan'] as const;

/** Reserved Instances or a Savings Plan: an amount that is paid for each hour, whether or not it is used. */
export const commitment = z.object({
  id: z.string(),
  kind: z.enum(COMMITMENT_KINDS),
  /** In normalized units for instances, and in dollars for a plan. */
  amount: z.number(),
  /** By instance type: how much of the amount one instance takes. */
  rates: z.record(z.string(), z.number()),
  zone: z.string().optional(),
  costPerHour: z.number(),
  endsAt: z.number().optional(),
});
export type Commitment = z.infer<typeof commitment>;

/** On-demand instances that are alike. */
export const usage = z.object({
  type: z.string(),
  zone: z.string(),
  count: z.number(),
  listPrice: z.number(),
  /** Another cluster has only just bought them, and will give them up if both have counted on the same spare hour. */
  yields: z.boolean().optional(),
});
export type Usage = z.infer<typeof usage>;

/** What one account has committed to in one region. */
export const commitments = z.object({
  /** Classes with the same one draw on the same commitments. */
  scope: z.string(),
  items: z.array(commitment),
  /** What runs there that is not this cluster's. */
  others: z.array(usage),
  /** They could not be read again, so this is the last answer. */
  isStale: z.boolean().optional(),
});
export type Commitments = z.infer<typeof commitments>;

export interface Coverage {
  /** Dollars an hour for what no commitment covers. */
  readonly onDemand: number;
  /** For each commitment, the share that is used. */
  readonly used: ReadonlyMap<Commitment, number>;
}

const isPlan = ({ kind }: Commitment): boolean => kind.endsWith('plan');

/** One hour of AWS's billing. Instances cover the smallest size first, and a plan the deepest discount. */
export function coverageOf(items: readonly Commitment[], running: readonly Usage[]): Coverage {
  const lines = running.map((each) => ({ ...each }));
  const used = new Map<Commitment, number>();
  for (const kind of COMMITMENT_KINDS) {
    const ofKind = items.filter((item) => item.kind === kind);
    const uses = ofKind.flatMap((item) =>
      lines.flatMap((line) => {
        const rate = item.rates[line.type];
        return rate && (item.zone ?? line.zone) === line.zone
          ? { item, line, rate, rank: isPlan(item) ? rate / line.listPrice : rate }
          : [];
      }),
    );
    for (const { item, line, rate } of uses.sort((a, b) => a.rank - b.rank || a.rate - b.rate)) {
      const covered = Math.min(line.count, (item.amount * (1 - (used.get(item) ?? 0))) / rate);
      if (!(covered > 0)) continue;
      line.count -= covered;
      used.set(item, (used.get(item) ?? 0) + (covered * rate) / item.amount);
    }
  }
  return { onDemand: sumBy(lines, ({ count, listPrice }) => count * listPrice), used };
}

/** Fewer lines for the same instances. */
export function mergedUsage(lines: readonly Usage[]): Usage[] {
  const alike = Map.groupBy(lines, ({ type, zone, yields }) => `${type} ${zone} ${yields}`);
  return [...alike.values()].flatMap(([first, ...rest]) =>
    first ? { ...first, count: first.count + sumBy(rest, ({ count }) => count) } : [],
  );
}
