import type { Board } from '../problem/board.ts';
import type { Problem } from '../problem/problem.ts';
import { pack, useRoom } from './pack.ts';

export function search(problem: Problem, start: Board, maxSteps: number): Board {
  useRoom(problem, start);
  pack(problem, start, () => true, { left: maxSteps });
  return start;
}
