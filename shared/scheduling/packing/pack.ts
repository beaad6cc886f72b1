import type { Board } from '../problem/board.ts';
import type { Need } from '../problem/need.ts';
import type { Problem } from '../problem/problem.ts';
import { fillRoom } from './fill.ts';
import { grow, placeCompanions } from './grow.ts';

function relax(board: Board, shouldRelax: (need: Need) => boolean): boolean {
  const strict = [...board.waiting].filter(([need]) => need.looser && shouldRelax(need));
  for (const [need, count] of strict) {
    board.wait(need, -count);
    board.wait(need.looser ?? need, count);
  }
  return strict.length > 0;
}

export function pack(problem: Problem, board: Board): Board {
  for (fillRoom(problem, board); board.waiting.size > 0; fillRoom(problem, board)) {
    const before = board.waitingCount;
    const needs = problem.inPlacingOrder(board.waiting.keys());
    placeCompanions(problem, board, needs);
    grow(problem, board, needs);
    if (board.waitingCount < before || relax(board, () => true)) continue;
    if (!board.countsBuyableDomains) break;
    board.countsBuyableDomains = false;
  }
  return board;
}
