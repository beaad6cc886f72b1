import { fits, type Vector } from '../../snapshot/vector.ts';
import type { Demand } from '../demand.ts';
import { type Bin, hasRoomFor, type Placement } from '../placement.ts';
import type { PackingProblem } from '../problem.ts';
import { type Allocation, forecast, type PackingStrategy } from './allocations.ts';
import { classesOf, type PodClass } from './classes.ts';
import { openBins, type PatternBin } from './column-generation.ts';
import { tightestBin } from './fill.ts';
import type { Steps } from './steps.ts';

/** A bin's share of one class. */
interface Quota {
  readonly bin: Bin;
  readonly all: number;
  left: number;
}

function quotasByAllocation(
  classes: readonly PodClass[],
  patternBins: readonly PatternBin[],
): Map<Allocation, Quota[]> {
  const byRow: Quota[][] = classes.map(() => []);
  for (const { bin, pattern } of patternBins) {
    pattern.rows.forEach((row, at) => {
      const all = pattern.counts[at] ?? 0;
      if (all > 0) byRow[row]?.push({ bin, all, left: all });
    });
  }
  return new Map(
    classes.flatMap(({ allocations }, row) => allocations.map((allocation) => [allocation, byRow[row] ?? []] as const)),
  );
}

/** Serving the quota that is furthest behind gives each bin a fair sample of a class's large and small pods. */
function furthestBehind(plan: Placement, demand: Demand, quotas: readonly Quota[]): Quota | undefined {
  const topologyCheck = plan.topologyCheck(demand);
  let best: Quota | undefined;
  let most = 0;
  for (const quota of quotas) {
    const { bin, left, all } = quota;
    const behind = (left - 0.5) / all;
    if (behind > most && fits(demand.requests, bin.free) && topologyCheck(bin.node, bin.name)) {
      best = quota;
      most = behind;
    }
  }
  return best;
}

function padded(podClass: PodClass, padding: Vector): PodClass {
  const requests = podClass.requests.map((amount, axis) => amount * (padding[axis] ?? 1));
  return podClass.options.some(({ room }) => fits(requests, room)) ? { ...podClass, requests } : podClass;
}

/** Buys nodes for the demands together, and places their pods. A few may be left, as classes are only averages. */
export function buyFor(
  problem: PackingProblem,
  plan: Placement,
  demands: readonly Demand[],
  strategy: PackingStrategy,
  steps: Steps,
): void {
  const turns = forecast(problem, plan, demands, strategy);
  const allocations = [...new Set(turns.map(({ allocation }) => allocation))].filter(
    (allocation) => allocation !== undefined,
  );
  const classes = classesOf(allocations, problem.weights, strategy.detail.classes).map((each) =>
    padded(each, strategy.padding),
  );
  const quotas = quotasByAllocation(classes, openBins(plan, classes, strategy.detail, steps));
  const bins = [...plan.standing, ...plan.bought];
  const stuck = new Set<Allocation | Demand>();
  for (const { demand, allocation } of turns) {
    if (stuck.has(allocation ?? demand)) continue;
    const own = (allocation && quotas.get(allocation)) ?? [];
    const quota = furthestBehind(plan, demand, own);
    if (quota) quota.left--;
    const refused = problem.refusals.get(demand.group);
    const bin =
      quota?.bin ??
      tightestBin(
        plan,
        demand,
        bins.filter((each) => hasRoomFor(each, demand) && !refused?.has(each.name)),
      );
    if (bin) plan.put(demand, bin);
    else stuck.add(allocation ?? demand);
    steps.left -= 20 + own.length + (quota ? 0 : bins.length);
  }
}
