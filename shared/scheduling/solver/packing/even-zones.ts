import { LABEL } from '../../../model/labels.ts';
import { allMinBy, sumBy } from '../../../model/ranking.ts';
import { dominantShare, plus, type Vector } from '../../snapshot/vector.ts';
import { HEDGE } from '../../tuning.ts';
import { type NodeOption, rankOf } from '../node-options.ts';
import type { Placement } from '../placement.ts';
import type { PackingProblem } from '../problem.ts';
import { emptiestBin, fillRoom } from './fill.ts';

/** The cheapest few options whose room adds up to the load, counting the gap that each is left with. */
function cheapestCover(
  load: Vector,
  largest: Vector,
  options: readonly NodeOption[],
  maxCost: number,
): NodeOption[] | undefined {
  const dearestFirst = options.toSorted((a, b) => b.cost - a.cost);
  const mostOf = (amountOf: (each: NodeOption, axis: number) => number): Vector =>
    load.map((_, axis) => Math.max(...options.map((each) => amountOf(each, axis))));
  const bestValue = mostOf(({ room, cost }, axis) => (room[axis] ?? 0) / cost);
  const waste = HEDGE.wastedShare * dominantShare(largest, bestValue);
  let best: NodeOption[] | undefined;
  let toBeat = Infinity;

  function extend(chosen: NodeOption[], cost: number, left: Vector, from: number): void {
    const leastMore = dominantShare(left, bestValue);
    const leastScore = cost + leastMore + waste * chosen.length;
    if (cost + leastMore > maxCost || leastScore >= toBeat) return;
    if (leastMore === 0) [best, toBeat] = [chosen, leastScore];
    for (let at = from; leastMore > 0 && at < dearestFirst.length; at++) {
      const next = dearestFirst[at];
      if (!next || next.cost * (HEDGE.mostNodesInZone - chosen.length) < leastMore) return;
      extend([...chosen, next], cost + next.cost, plus(left, next.room, -1), at);
    }
  }
  extend([], 0, load, 0);
  return best;
}

export interface EvenZones {
  readonly suits: (option: NodeOption) => boolean;
  /** By axis: the plan has room for this many times what the pods ask. */
  readonly padding: Vector;
  readonly maxCost: number;
}

/**
 * Buys an equal share of room in each zone, as if pods could be cut, and deals the pods out over it.
 * False, with nothing bought, if no few nodes that every pod can use will do.
 */
export function buyEvenly(problem: PackingProblem, plan: Placement, { suits, padding, maxCost }: EvenZones): boolean {
  const demands = [...plan.waiting.keys()];
  const firstChoices = [...new Set(demands.map(({ filter }) => filter))].map(
    (filter) => new Set(allMinBy(problem.options(), (each) => rankOf(filter, each))),
  );
  const usable = problem.options().filter((each) => suits(each) && firstChoices.every((set) => set.has(each)));
  const isZonal = demands.some(({ ruleKeys }) => ruleKeys.includes(LABEL.zone));
  const zones = [...Map.groupBy(usable, ({ offer }) => isZonal && offer.offering.zone).values()];
  const share = problem.axes.names.map((_, axis) => {
    const asked = sumBy(plan.waiting, ([{ requests }, count]) => count * (requests[axis] ?? 0));
    return (asked * (padding[axis] ?? 1)) / zones.length;
  });
  const largest = share.map((_, axis) =>
    demands.reduce((most, { requests }) => Math.max(most, requests[axis] ?? 0), 0),
  );
  const covers = zones.map((options) => cheapestCover(share, largest, options, maxCost / zones.length));
  if (covers.length === 0 || covers.includes(undefined)) return false;
  for (const option of covers.flatMap((cover) => cover ?? [])) if (plan.affords(option)) plan.open(option);
  fillRoom(problem, plan, plan.bought, emptiestBin);
  return true;
}
