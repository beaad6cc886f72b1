import { withinCommitments } from '../../../../shared/demand/within-commitments.ts';
import { sumBy } from '../../../../shared/model/ranking.ts';
import type { Moment } from '../../../../shared/model/settings.ts';
import { DAY_MS, type EpochMs } from '../../../../shared/model/time.ts';
import {
  atTheMargin,
  type Bought,
  boughtBy,
  boughtIn,
  boughtSoFar,
} from '../../../../shared/scheduling/cost/margin.ts';
import { createPlanner } from '../../../../shared/scheduling/planner.ts';
import { TREND } from '../../../../shared/scheduling/tuning.ts';
import { changesSlowly, type DemandHistory, type Overpayment } from '../demand-trend.ts';
import type { DisruptionPlan } from '../disruption-plan.ts';
import type { Round } from '../history.ts';
import type { Candidate, Inventory } from '../inventory.ts';
import { isCandidate, isLeaving, namesOf, podsOf, totalPrice } from '../inventory.ts';
import { type Hold, poolNamed } from '../kept.ts';
import { percent } from '../move.ts';

const { tolerated, measuredEveryMs, averagedOverMs } = TREND.overpayment;

/** Commitments are paid for anyway, so only what the pool adds to them is compared. Undefined if no share can be told. */
function measure(
  { view, market, pricing, inPool }: Inventory,
  pool: string,
  at: Moment,
): Required<Pick<Overpayment, 'latest' | 'podPrice'>> | undefined {
  const nodes = inPool(pool)
    .filter(isCandidate)
    .filter((node) => !isLeaving(node));
  const [names, claims] = [new Set<string | undefined>(namesOf(nodes)), new Set(nodes.map(({ claim }) => claim))];
  const rest = {
    ...view,
    claims: view.claims.filter((claim) => !claims.has(claim)),
    nodes: view.nodes.filter(({ name }) => !names.has(name)),
    pods: view.pods.filter(({ nodeName }) => !names.has(nodeName)),
  };
  const planner = createPlanner(rest, atTheMargin(market, rest), at.settings, at.now);
  const { launch, unschedulable } = withinCommitments(
    planner.place({ pods: podsOf(nodes), existing: false }),
    rest,
    market,
    at,
  );
  if (unschedulable.length > 0 || launch.length === 0) return undefined;
  const against = (price: number, freshPrice: number) => ({
    latest: price / freshPrice - 1,
    podPrice: freshPrice / podsOf(nodes).length,
  });
  if (!pricing) return against(totalPrice(nodes), totalPrice(launch));

  const billWith = (added: readonly Bought[]) => pricing.billOf([...boughtSoFar(rest), ...added]);
  const [none, own, fresh] = [billWith([]), billWith([...claims].map(boughtBy)), billWith(boughtIn(view, launch))];
  const added = fresh.paidPerHour - none.paidPerHour;
  // Room that is paid for and idle is never left to time.
  return added < 1e-9 || own.unusedPerHour > fresh.unusedPerHour + 1e-9
    ? undefined
    : against(own.paidPerHour - none.paidPerHour, added);
}

function next(before: Overpayment | undefined, measured: Overpayment): Overpayment {
  const { at, latest } = measured;
  if (latest === undefined) return { ...measured, mean: before?.mean };
  const weight = before?.mean === undefined ? 1 : 1 - Math.exp((before.at - at) / averagedOverMs);
  const mean = weight * latest + (1 - weight) * (before?.mean ?? 0);
  const since = before?.since ?? (mean > tolerated ? at : undefined);
  return { ...measured, mean, since: latest > tolerated ? since : undefined };
}

/** By day, with the rounds that have come since the pool was last measured. */
export function evictedThisWeek(
  known: Overpayment | undefined,
  rounds: readonly Round[],
  pool: string,
  now: EpochMs,
): NonNullable<Overpayment['evicted']> {
  const dayOf = (at: EpochMs) => Math.floor(at / DAY_MS);
  const since = rounds
    .filter(({ at }) => at > (known?.at ?? 0))
    .map(({ at, evictions }) => ({ day: dayOf(at), pods: evictions?.[pool] ?? 0 }));
  const recent = [...(known?.evicted ?? []), ...since].filter(
    ({ day, pods }) => pods > 0 && day >= dayOf(now - 7 * DAY_MS),
  );
  return [...Map.groupBy(recent, ({ day }) => day)].map(([day, all]) => ({
    day,
    pods: sumBy(all, ({ pods }) => pods),
  }));
}

/** The history with each slowly changing pool measured, or the same object if none is due. */
export function withOverpayments(
  history: DemandHistory | undefined,
  rounds: readonly Round[],
  inventory: Inventory,
  at: Moment,
): DemandHistory | undefined {
  const { now } = at;
  const measured = Object.entries(history?.pools ?? {}).flatMap(([name, known]) => {
    const before = known.overpayment;
    if (!changesSlowly(history, name, now) || (before && now < before.at + measuredEveryMs)) return [];
    const evicted = evictedThisWeek(before, rounds, name, now);
    const overpayment = next(before, { at: now, evicted, ...measure(inventory, name, at) });
    return [[name, { ...known, overpayment }]];
  });
  return measured.length === 0 ? history : { pools: { ...history?.pools, ...Object.fromEntries(measured) } };
}

/** Most waste in a changing pool ends by itself, as pods end or come. So pods are moved only while it has lasted, and lasts. */
export function overpaymentHold(
  { demand, now }: DisruptionPlan,
  { policy: { name }, movable }: Candidate,
): Hold | undefined {
  const { at = -Infinity, latest, since } = demand?.pools[name]?.overpayment ?? {};
  const until = at + measuredEveryMs;
  if (movable.length === 0 || now >= until || latest === undefined || since !== undefined) return undefined;
  const reason = `The workloads of NodePool ${name} keep changing, and it has not stayed over ${percent(tolerated)} dearer than fresh nodes would be.`;
  return { code: 'WouldNotRepay', reason, holder: poolNamed(name), until };
}
