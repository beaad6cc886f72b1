import { LABEL } from '../../model/labels.ts';
import { once } from '../../model/memo.ts';
import { allMinBy, minBy } from '../../model/ranking.ts';
import { type Blueprint, rankOf } from '../problem/blueprints.ts';
import { type Board, FRESH, hasRoomFor, loadOf, type NewHost } from '../problem/board.ts';
import type { Need } from '../problem/need.ts';
import type { Problem } from '../problem/problem.ts';
import { fits, plus } from '../problem/vector.ts';
import { tightestHost } from './fill.ts';
import { keepsTies, tiesOf } from './resize.ts';

interface Purchase {
  readonly blueprint: Blueprint;
  /** The host that grows into the blueprint. Absent for a new one. */
  readonly host?: NewHost;
}

const extraCostOf = ({ blueprint, host }: Purchase): number => blueprint.cost - (host?.blueprint.cost ?? 0);

function purchasesFor(problem: Problem, board: Board, need: Need, growable: readonly NewHost[]): Purchase[] {
  const gate = board.gate(need);
  const options = problem.optionsFor(need);
  const purchases: Purchase[] = [];
  for (const host of growable) {
    const load = plus(loadOf(host), need.requests);
    const ties = once(() => tiesOf(host));
    const blueprint = options.find(
      (each) =>
        fits(load, each.room) &&
        gate(each.offer, host.name) &&
        board.affords(each, host.blueprint) &&
        keepsTies(ties(), each),
    );
    if (blueprint) purchases.push({ blueprint, host });
  }
  const fresh = options.filter((each) => gate(each.offer, FRESH) && board.affords(each));
  return [...purchases, ...fresh.map((blueprint) => ({ blueprint }))];
}

/** Places one pod for the least extra cost: in a gap, on a host made larger, or on a new one. */
function placeOne(problem: Problem, board: Board, need: Need, growable: readonly NewHost[]): boolean {
  const gap = tightestHost(
    board,
    need,
    growable.filter((host) => hasRoomFor(host, need)),
  );
  if (gap) {
    board.put(need, gap);
    return true;
  }
  const bestRanked = allMinBy(purchasesFor(problem, board, need, growable), ({ blueprint }) =>
    rankOf(need.reach, blueprint),
  );
  const purchase = minBy(bestRanked, extraCostOf);
  if (!purchase) return false;
  if (purchase.host) board.resize(purchase.host, purchase.blueprint);
  board.put(need, purchase.host ?? board.open(purchase.blueprint));
  return true;
}

/** Slow and short-sighted, but it finds a place for a pod whenever one node more or one node larger would give it one. */
export function grow(problem: Problem, board: Board, needs: readonly Need[]): void {
  for (const need of needs) {
    while (board.waiting.has(need) && placeOne(problem, board, need, board.bought));
  }
}

const hostTalliesWanted = ({ affinities }: Need) =>
  affinities.flatMap(({ tallies }) => tallies).filter(({ key }) => key === LABEL.hostname);

export const needsCompany = (need: Need): boolean => hostTalliesWanted(need).length > 0;

/** Where the pod has nobody to join, first brings a waiting companion to a node with room to grow. */
function placeWithCompanion(problem: Problem, board: Board, need: Need, chain: readonly Need[]): boolean {
  if (placeOne(problem, board, need, chain.length > 0 && !needsCompany(need) ? [] : board.bought)) return true;
  const wanted = hostTalliesWanted(need);
  const isCompanion = (other: Need) =>
    other !== need && !chain.includes(other) && other.feeds.some((each) => wanted.includes(each));
  return [...board.waiting.keys()].filter(isCompanion).some(
    (other) =>
      // An earlier try may have placed its last pod, as the companion of a companion.
      board.waiting.has(other) &&
      placeWithCompanion(problem, board, other, [...chain, need]) &&
      placeOne(problem, board, need, board.bought),
  );
}

/** Pods that must share a node go first. Packed with the rest, their companions would leave them no room. */
export function placeCompanions(problem: Problem, board: Board, needs: readonly Need[]): void {
  for (const need of needs.filter(needsCompany)) {
    while (board.waiting.has(need) && placeWithCompanion(problem, board, need, []));
  }
}
