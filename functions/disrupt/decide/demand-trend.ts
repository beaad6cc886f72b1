import { z } from 'zod';
import { digest } from '../../../shared/model/digest.ts';
import { ownerKey, type Pod } from '../../../shared/model/pod.ts';
import { sumBy } from '../../../shared/model/ranking.ts';
import type { Resources } from '../../../shared/model/resources.ts';
import type { EpochMs } from '../../../shared/model/time.ts';
import { COST, TREND } from '../../../shared/scheduling/tuning.ts';
import { type Inventory, podsOf } from './inventory.ts';

const change = z.object({ at: z.number(), cores: z.number() });

const overpayment = z.object({
  at: z.number(),
  /** The share by which a pool's nodes cost more than fresh ones for its pods: when last measured, and on average. */
  latest: z.number().optional(),
  mean: z.number().optional(),
  /** Both were then more than is tolerated, and `latest` has been since. Pods are moved only while it is set. */
  since: z.number().optional(),
  /** Dollars an hour for an average pod on fresh nodes. */
  podPrice: z.number().optional(),
  /** How many pods the pool has had on average, over about a week or since `firstAt`. */
  pods: z.number().optional(),
  firstAt: z.number().optional(),
  /** The pods that consolidation evicted on each of the last days, up to `at`. */
  evicted: z.array(z.object({ day: z.number(), pods: z.number() })).optional(),
});
export type Overpayment = z.infer<typeof overpayment>;

/** By pool: what its workloads last asked for, and the latest times at which that changed. */
export const demandHistory = z.object({
  pools: z.record(
    z.string(),
    z.object({ digest: z.string(), changes: z.array(change), overpayment: overpayment.optional() }),
  ),
});
export type DemandHistory = z.infer<typeof demandHistory>;

/** A pool whose workloads keep changing. A saving there lasts for only a few changes. */
export interface Trend {
  readonly direction: 'rising' | 'level' | 'falling';
  /** The usual time between changes. */
  readonly gapMs: number;
  /** When it will count as steady, if nothing else changes. */
  readonly steadyAt: EpochMs;
}

/** Going by what controllers want, which Joiner's own evictions do not change. */
function demandOf({ replicas, inPool }: Inventory, pool: string): { digest: string; cores: number } {
  const owners = new Map<string, Pod>();
  for (const pod of podsOf(inPool(pool))) if (pod.owner) owners.set(ownerKey(pod.namespace, pod.owner), pod);
  const wanted = [...owners].map(([key, { shape }]) => ({
    key,
    count: replicas.ownedBy(key).wanted,
    size: coresOf(shape.requests),
  }));
  return {
    digest: digest(wanted.map(({ key, count }) => `${key} ${count}`).sort()),
    cores: sumBy(wanted, ({ count, size }) => count * size),
  };
}

const coresOf = (requests: Resources): number =>
  sumBy(Object.entries(COST.coresPerUnit), ([name, cores]) => (requests[name] ?? 0) * cores);

/** The history with this moment in it, or the same object if there is nothing to add. */
export function withDemandNow(
  before: DemandHistory | undefined,
  inventory: Inventory,
  now: EpochMs,
): DemandHistory | undefined {
  const pools = inventory.policies.map(({ name }) => {
    const known = before?.pools[name];
    const changes = known?.changes.filter(({ at }) => now - at < TREND.rememberedMs) ?? [];

    if (known && now - (changes.at(-1)?.at ?? 0) < TREND.shortestGapMs) return [name, known] as const;
    const { digest, cores } = demandOf(inventory, name);
    return [
      name,
      digest === known?.digest
        ? known
        : { ...known, digest, changes: [...changes, { at: now, cores }].slice(-TREND.changesKept) },
    ] as const;
  });
  return pools.every(([name, value]) => before?.pools[name] === value) ? before : { pools: Object.fromEntries(pools) };
}

function usualGapOf(changes: readonly { readonly at: EpochMs }[]): number {
  const gaps = changes
    .slice(1)
    .map(({ at }, index) => at - (changes[index]?.at ?? 0))
    .sort((a, b) => a - b);
  return gaps[Math.floor(gaps.length / 2)] ?? 0;
}

/** Whether the pool's workloads have lately been changing, minutes or hours apart. */
export function changesSlowly(history: DemandHistory | undefined, pool: string, now: EpochMs): boolean {
  const changes = history?.pools[pool]?.changes ?? [];
  const since = changes.at(-TREND.fewestChanges)?.at ?? -Infinity;
  return now - since < TREND.rememberedMs && usualGapOf(changes) >= TREND.slowGapMs;
}

/** Whether the pool's last change came by itself after that time, and left most of its demand. */
export function changedALittleSince(history: DemandHistory | undefined, pool: string, since: EpochMs): boolean {
  const changes = history?.pools[pool]?.changes ?? [];
  const [last, previous, then] = [changes.at(-1), changes.at(-2), changes.findLast(({ at }) => at <= since)];
  if (!last || last.cores === then?.cores || last.at - (previous?.at ?? -Infinity) < TREND.slowGapMs) return false;
  return last.cores >= (1 - TREND.overpayment.gross) * (then?.cores ?? 0);
}

export function trendOf(history: DemandHistory | undefined, pool: string, now: EpochMs): Trend | undefined {
  const changes = history?.pools[pool]?.changes ?? [];
  const [last, earlier] = [changes.at(-1), changes.at(-TREND.direction.changes)];
  if (!last || !earlier || changes.length < TREND.fewestChanges) return undefined;
  const gapMs = usualGapOf(changes);
  const steadyAt = last.at + TREND.steadyAfterGaps * gapMs;
  if (now >= steadyAt) return undefined;
  const growth = last.cores / earlier.cores - 1;
  const direction = growth > TREND.direction.share ? 'rising' : growth < -TREND.direction.share ? 'falling' : 'level';
  return { direction, gapMs, steadyAt };
}
