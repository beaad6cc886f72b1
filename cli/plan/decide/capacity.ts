import type { Kept } from '../../../functions/disrupt/decide/kept.ts';
import { capacityNotesOf } from '../../../shared/demand/capacity-notes.ts';
import { standbyOffersOf, whyNoStandby } from '../../../shared/demand/standby-offers.ts';
import { endOfPeriods, nextStartOf, type Period } from '../../../shared/model/capacity/periods.ts';
import { graceOf, sleepPeriodsOf } from '../../../shared/model/capacity/sleep.ts';
import { standbyPriceOf } from '../../../shared/model/capacity/standby.ts';
import { CAPACITY_ANNOTATIONS, termsOf } from '../../../shared/model/capacity/terms.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { canonicalJson } from '../../../shared/model/digest.ts';
import { LABEL } from '../../../shared/model/labels.ts';
import { classKeyOf, type Market } from '../../../shared/model/market.ts';
import { once } from '../../../shared/model/memo.ts';
import type { Moment } from '../../../shared/model/settings.ts';
import { DAY_MS, HOURS_A_MONTH } from '../../../shared/model/time.ts';
import { annotationField } from '../../../shared/model/yaml-annotation.ts';
import { createPlanner } from '../../../shared/scheduling/planner.ts';
import { lookAhead, withSleepFixed } from './look-ahead.ts';
import { wholeBill } from './savings.ts';

/** Scripts rely on these types, as on those of the rest of a plan. */
export interface SleepSaving {
  /** Those that share a schedule. */
  readonly nodePools: readonly string[];
  readonly hoursAMonth: number;
  readonly savingPerMonth: number;
  /** The nodes that would not go. */
  readonly awake: readonly Pick<Kept, 'node' | 'code' | 'reason'>[];
}

export interface StandbyCost {
  readonly nodePool: string;
  /** The most that it keeps at any time. */
  readonly nodes: number;
  readonly instanceType: string;
  readonly costPerMonth: number;
}

export interface CapacityPlan {
  readonly notes: readonly string[];
  readonly sleep: readonly SleepSaving[];
  readonly standby: readonly StandbyCost[];
  readonly warnings: readonly string[];
}

/** Whole weeks, and long enough for a schedule by month or season. */
const YEAR_MS = 364 * DAY_MS;
const MOST_SLEEPS = 1000;

const cents = (dollars: number): number => Math.round(dollars * 100) / 100;

function shareOfTimeAsleep(periods: readonly Period[], { now, settings }: Moment): number {
  const start = nextStartOf(periods, now) ?? now;
  let [at, asleepMs] = [start, 0];
  for (let sleeps = 0; at < start + YEAR_MS && sleeps < MOST_SLEEPS; sleeps++) {
    const end = Math.min(start + YEAR_MS, endOfPeriods(periods, at));
    asleepMs += Math.max(0, end - at - settings.scheduleLead);
    at = Math.min(start + YEAR_MS, nextStartOf(periods, end) ?? Infinity);
  }
  return asleepMs / (at - start);
}

/** The bill at rest with every pool awake, less that with these pools asleep. So pods that move to another pool save nothing. */
function sleepSavings(view: ClusterView, market: Market, at: Moment): SleepSaving[] {
  const scheduled = view.pools.map((pool) => ({
    name: pool.metadata.name,
    periods: sleepPeriodsOf(pool, at.settings),
  }));
  const groups = Map.groupBy(
    scheduled.filter(({ periods }) => periods.length > 0),
    ({ periods }) => canonicalJson(periods),
  );
  const byDay = once(() => lookAhead(withSleepFixed(view, new Map(), at.now), market, at).view);

  return [...groups.values()].map((pools) => {
    const periods = pools[0]?.periods ?? [];
    const asleep = new Map(pools.map(({ name }) => [name, { graceMs: graceOf(periods) }]));
    const byNight = lookAhead(withSleepFixed(byDay(), asleep, at.now), market, at);
    const hoursAMonth = shareOfTimeAsleep(periods, at) * HOURS_A_MONTH;
    const savingPerHour = wholeBill(byDay(), market).pricePerHour - wholeBill(byNight.view, market).pricePerHour;
    const left = new Set(
      byNight.view.nodes.filter(({ labels }) => asleep.has(labels[LABEL.nodePool] ?? '')).map(({ name }) => name),
    );
    return {
      nodePools: [...asleep.keys()],
      hoursAMonth: Math.round(hoursAMonth),
      savingPerMonth: cents(savingPerHour * hoursAMonth),
      awake: byNight.kept
        .filter(({ node }) => left.has(node))
        .map(({ node, code, reason }) => ({ node, code, reason })),
    };
  });
}

/** What the owner's terms do just now, and what they save and cost in a month. */
export function decideCapacity(view: ClusterView, market: Market, at: Moment): CapacityPlan {
  const planner = once(() => createPlanner({ ...view, pods: [] }, market, at.settings, at.now));
  const standby: StandbyCost[] = [];
  const warnings: string[] = [];
  for (const pool of view.pools) {
    const [terms, offer] = [termsOf(pool).standby, market.get(classKeyOf(pool))];
    if (!terms || !offer || offer.notReady) continue;
    const offers = standbyOffersOf(planner(), pool);
    const refusal = whyNoStandby(offer, offers);
    const [nodePool, instanceType] = [pool.metadata.name, offers[0]?.type.name ?? ''];
    const nodes = Math.max(0, ...terms.nodes.map((period) => period.nodes));
    if (refusal)
      warnings.push(
        `NodePool/${nodePool}: ${annotationField(CAPACITY_ANNOTATIONS.standby.key)}: It keeps no standby instances. ${refusal}`,
      );
    else
      standby.push({
        nodePool,
        nodes,
        instanceType,
        costPerMonth: cents(nodes * standbyPriceOf(offer, instanceType) * HOURS_A_MONTH),
      });
  }
  return { notes: capacityNotesOf(view, market, at), sleep: sleepSavings(view, market, at), standby, warnings };
}
