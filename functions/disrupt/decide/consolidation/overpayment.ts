import { withinCommitments } from '../../../../shared/demand/within-commitments.ts';
import type { Moment } from '../../../../shared/model/settings.ts';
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
import { evictedSince, evictedThisWeek, podsIn } from './eviction-count.ts';

const { tolerated, measuredEveryMs, averagedOverMs, podsAveragedOverMs, evictionCharge } = TREND.overpayment;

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

/** A mean in which the past fades over `spanMs`. */
const fadingMean = (before: number | undefined, value: number, elapsedMs: number, spanMs: number): number =>
  before === undefined ? value : value + (before - value) * Math.exp(-elapsedMs / spanMs);

/** Evictions are paid for out of the waste that has built up, so a pool that has just been moved must waste more before it is again. */
function next(
  before: Overpayment | undefined,
  reading: Overpayment & { readonly pods: number },
  evictions: number,
): Overpayment {
  const { at, latest } = reading;
  const elapsedMs = at - (before?.at ?? at);
  const firstAt = before?.firstAt ?? at;
  // While the past is short, its first reading must not stand for all of it.
  const spanMs = Math.min(at - firstAt + measuredEveryMs, podsAveragedOverMs);
  const pods = fadingMean(before?.pods, reading.pods, elapsedMs, spanMs);
  if (latest === undefined) return { ...reading, pods, firstAt, mean: before?.mean };
  const charge = before ? (evictionCharge * evictions) / Math.max(1, reading.pods) : 0;
  const mean = Math.max(0, fadingMean(before?.mean, latest, elapsedMs, averagedOverMs) - charge);
  const since = before?.since ?? (mean > tolerated ? at : undefined);
  return { ...reading, pods, firstAt, mean, since: latest > tolerated ? since : undefined };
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
    const evicted = evictedSince(before, rounds, name);
    const pods = podsOf(inventory.inPool(name)).length;
    const reading = { at: now, pods, evicted: evictedThisWeek(before, evicted, now), ...measure(inventory, name, at) };
    const overpayment = next(before, reading, podsIn(evicted));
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
