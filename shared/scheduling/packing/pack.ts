import { groupBy } from '../../model/group-by.ts';
import type { Board } from '../problem/board.ts';
import type { Need } from '../problem/need.ts';
import type { Problem } from '../problem/problem.ts';
import { buyFor } from './buy.ts';
import { fillRoom } from './fill.ts';
import { grow, needsCompany, placeCompanions } from './grow.ts';
import type { Style } from './lots.ts';
import type { Steps } from './steps.ts';
import { shrink, trim } from './trim.ts';

/** Gives up one preference of each waiting need that `shouldRelax` picks. False if none had one left. */
function relax(board: Board, shouldRelax: (need: Need) => boolean): boolean {
  const strict = [...board.waiting].filter(([need]) => need.looser && shouldRelax(need));
  for (const [need, count] of strict) {
    board.wait(need, -count);
    board.wait(need.looser ?? need, count);
  }
  return strict.length > 0;
}

/** Uses the room that is there. A preference that no new node could meet is given up now, so its pods are packed with the rest. */
export function useRoom(problem: Problem, board: Board): void {
  do fillRoom(problem, board);
  while (relax(board, (need) => problem.optionsFor(need).length === 0));
}

/** Under a limit there may not be enough for all, so the pods that kube-scheduler will serve first are bought for first. */
function inTiers(board: Board, needs: readonly Need[]): Need[][] {
  const tiers = groupBy(needs, ({ group }) => (board.allowance.hasLimits ? group.shape.priority : 0));
  return [...tiers].sort(([a], [b]) => b - a).map(([, tier]) => tier);
}

function buyRound(problem: Problem, board: Board, style: Style, steps: Steps): void {
  for (const tier of inTiers(board, problem.inPlacingOrder(board.waiting.keys()))) {
    placeCompanions(problem, board, tier);
    const loners = tier.filter((need) => !needsCompany(need));
    const before = board.waitingCount;
    buyFor(problem, board, loners, style, steps);
    for (const host of board.bought) if (host.needs.length === 0) board.close(host);
    if (board.waitingCount < before) {
      if (board.allowance.hasLimits) return;
      continue;
    }
    shrink(problem, board);
    grow(problem, board, loners);
  }
}

/** Places every waiting pod that can be placed, buying nodes of one style. */
export function packLoosely(problem: Problem, board: Board, style: Style, steps: Steps): void {
  while (board.waiting.size > 0) {
    const before = board.waitingCount;
    if (problem.mayLaunch) buyRound(problem, board, style, steps);
    if (board.waitingCount === before && !relax(board, () => true)) {
      if (!board.countsBuyableDomains || ![...board.waiting.keys()].some(({ spreads }) => spreads.length > 0)) break;
      board.countsBuyableDomains = false;
    }
    fillRoom(problem, board);
  }
}

/** The same, without the room that no pod needs. */
export function pack(problem: Problem, board: Board, style: Style, steps: Steps): void {
  packLoosely(problem, board, style, steps);
  trim(problem, board, steps);
}
