import type { Moment } from '../../../../shared/model/settings.ts';
import { createPlanner } from '../../../../shared/scheduling/planner.ts';
import { TREND } from '../../../../shared/scheduling/tuning.ts';
import { changesSlowlyUntil, type DemandHistory } from '../demand-trend.ts';
import type { DisruptionPlan } from '../disruption-plan.ts';
import type { Candidate, Inventory } from '../inventory.ts';
import { isCandidate, isLeaving, namesOf, podsOf, totalPrice } from '../inventory.ts';
import { type Hold, poolNamed } from '../kept.ts';
import { percent } from '../move.ts';

const { tolerated, measuredEveryMs, averagedOverMs } = TREND.overpayment;

function measure({ view, market, inPool }: Inventory, pool: string, { settings }: Moment): number | undefined {
  const nodes = inPool(pool)
    .filter(isCandidate)
    .filter((node) => !isLeaving(node));
  const { launch, unschedulable } = createPlanner(view, market, settings).place({
    pods: podsOf(nodes),
    leaving: namesOf(nodes),
    existing: false,
  });
  return unschedulable.length > 0 || launch.length === 0 ? undefined : totalPrice(nodes) / totalPrice(launch) - 1;
}

/** The history with each slowly changing pool measured, or the same object if none is due. Under commitments no node has a price of its own. */
export function withOverpayments(
  history: DemandHistory | undefined,
  inventory: Inventory,
  at: Moment,
): DemandHistory | undefined {
  const { now } = at;
  const measured = Object.entries(history?.pools ?? {}).flatMap(([name, known]) => {
    const before = known.overpayment;
    if (inventory.pricing || !changesSlowlyUntil(history, name, now) || (before && now < before.at + measuredEveryMs))
      return [];
    // A pool that cannot be measured is left to the search.
    const latest = measure(inventory, name, at) ?? 2 * tolerated;
    const weight = before ? 1 - Math.exp((before.at - now) / averagedOverMs) : 1;
    return [
      [
        name,
        { ...known, overpayment: { at: now, latest, mean: weight * latest + (1 - weight) * (before?.mean ?? 0) } },
      ],
    ];
  });
  return measured.length === 0 ? history : { pools: { ...history?.pools, ...Object.fromEntries(measured) } };
}

/** Most waste in a changing pool ends by itself, as pods end or come. So pods are moved only while it has lasted, and lasts. */
export function overpaymentHold(
  { demand, now }: DisruptionPlan,
  { policy: { name }, movable }: Candidate,
): Hold | undefined {
  const { at = -Infinity, latest = 0, mean = 0 } = demand?.pools[name]?.overpayment ?? {};
  const until = at + measuredEveryMs;
  if (movable.length === 0 || now >= until || Math.min(latest, mean) > tolerated) return undefined;
  const reason = `The workloads of NodePool ${name} keep changing, and it has not stayed over ${percent(tolerated)} dearer than fresh nodes would be.`;
  return { code: 'WouldNotRepay', reason, holder: poolNamed(name), until };
}
