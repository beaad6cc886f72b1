import { groupBy } from '../../model/group-by.ts';
import { LABEL } from '../../model/labels.ts';
import { allMinBy, sumBy } from '../../model/ranking.ts';
import { type Blueprint, rankOf } from '../problem/blueprints.ts';
import type { Board } from '../problem/board.ts';
import type { Problem } from '../problem/problem.ts';
import { dominantShare, plus, type Vector } from '../problem/vector.ts';
import { emptiestHost, fillRoom } from './fill.ts';

/** Up to here every combination can be tried. Beyond it, one node more or less hardly matters. */
const MOST_IN_A_ZONE = 6;
/** On average half of the largest pod is left unused on a node, and a pod that is stranded for it costs extra. */
const WASTED_SHARE = 0.65;

/** The cheapest few blueprints whose room adds up to the load, counting the gap that each is left with. */
function cheapestCover(
  load: Vector,
  largest: Vector,
  blueprints: readonly Blueprint[],
  maxCost: number,
): Blueprint[] | undefined {
  const dearestFirst = blueprints.toSorted((a, b) => b.cost - a.cost);
  const mostOf = (amountOf: (each: Blueprint, axis: number) => number): Vector =>
    load.map((_, axis) => Math.max(...blueprints.map((each) => amountOf(each, axis))));
  const bestValue = mostOf(({ room, cost }, axis) => (room[axis] ?? 0) / cost);
  const waste = WASTED_SHARE * dominantShare(largest, bestValue);
  let best: Blueprint[] | undefined;
  let toBeat = Number.POSITIVE_INFINITY;

  function extend(chosen: Blueprint[], cost: number, left: Vector, from: number): void {
    const leastMore = dominantShare(left, bestValue);
    const leastScore = cost + leastMore + waste * chosen.length;
    if (cost + leastMore > maxCost || leastScore >= toBeat) return;
    if (leastMore === 0) [best, toBeat] = [chosen, leastScore];
    for (let at = from; leastMore > 0 && at < dearestFirst.length; at++) {
      const next = dearestFirst[at];
      if (!next || next.cost * (MOST_IN_A_ZONE - chosen.length) < leastMore) return;
      extend([...chosen, next], cost + next.cost, plus(left, next.room, -1), at);
    }
  }
  extend([], 0, load, 0);
  return best;
}

export interface EvenFleet {
  readonly suits: (blueprint: Blueprint) => boolean;
  /** By axis: the fleet has room for this many times what the pods ask. */
  readonly padding: Vector;
  readonly maxCost: number;
}

/**
 * Buys an equal share of room in each zone, as if pods could be cut, and deals the pods out over it.
 * False, with nothing bought, if no few nodes that every pod can use will do.
 */
export function buyEvenly(problem: Problem, board: Board, { suits, padding, maxCost }: EvenFleet): boolean {
  const needs = [...board.waiting.keys()];
  const firstChoices = [...new Set(needs.map(({ reach }) => reach))].map(
    (reach) => new Set(allMinBy(problem.blueprints(), (each) => rankOf(reach, each))),
  );
  const usable = problem.blueprints().filter((each) => suits(each) && firstChoices.every((set) => set.has(each)));
  const isZonal = needs.some(({ ruleKeys }) => ruleKeys.includes(LABEL.zone));
  const zones = [...groupBy(usable, ({ offer }) => isZonal && offer.offering.zone).values()];
  const share = problem.axes.names.map((_, axis) => {
    const asked = sumBy(board.waiting, ([{ requests }, count]) => count * (requests[axis] ?? 0));
    return (asked * (padding[axis] ?? 1)) / zones.length;
  });
  const largest = share.map((_, axis) => needs.reduce((most, { requests }) => Math.max(most, requests[axis] ?? 0), 0));
  const covers = zones.map((blueprints) => cheapestCover(share, largest, blueprints, maxCost / zones.length));
  if (covers.length === 0 || covers.includes(undefined)) return false;
  for (const blueprint of covers.flatMap((cover) => cover ?? [])) if (board.affords(blueprint)) board.open(blueprint);
  fillRoom(problem, board, board.bought, emptiestHost);
  return true;
}
