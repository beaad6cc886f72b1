import { sumBy } from '../../../../shared/model/ranking.ts';
import { DAY_MS, type EpochMs } from '../../../../shared/model/time.ts';
import type { Overpayment } from '../demand-trend.ts';
import type { Round } from '../history.ts';

type ByDay = NonNullable<Overpayment['evicted']>;

const dayOf = (at: EpochMs): number => Math.floor(at / DAY_MS);

export const podsIn = (evicted: ByDay): number => sumBy(evicted, ({ pods }) => pods);

/** What consolidation has evicted from a pool since it was last measured. */
export const evictedSince = (known: Overpayment | undefined, rounds: readonly Round[], pool: string): ByDay =>
  rounds
    .filter(({ at }) => at > (known?.at ?? 0))
    .map(({ at, evictions }) => ({ day: dayOf(at), pods: evictions?.[pool] ?? 0 }));

export function evictedThisWeek(known: Overpayment | undefined, since: ByDay, now: EpochMs): ByDay {
  const recent = [...(known?.evicted ?? []), ...since].filter(({ day, pods }) => pods > 0 && day >= dayOf(now) - 7);
  return [...Map.groupBy(recent, ({ day }) => day)].map(([day, all]) => ({ day, pods: podsIn(all) }));
}
