import { LABEL } from '../../model/labels.ts';
import type { Blueprint } from '../problem/blueprints.ts';
import type { Board } from '../problem/board.ts';
import type { Problem } from '../problem/problem.ts';
import { PODS, type Vector } from '../problem/vector.ts';
import { buyEvenly } from './even-fleet.ts';
import type { Style } from './lots.ts';
import { pack, packLoosely } from './pack.ts';
import type { Detail, Steps } from './steps.ts';

/** A hedge has room to spare, so it need not be worked out as closely. */
export const COARSE: Detail = { classes: 12, firstRounds: 6, laterRounds: 1 };

/** Of CPU and memory. Memory is the cheaper, and with some to spare everywhere it hardly matters which pods share a node. */
const EVEN_PADDINGS: readonly Vector[] = [
  [1.003, 1.3],
  [1.05, 1.25],
  [1.003, 1.18],
];
const MOST_EVEN_FLEETS = 2;

const isFarBetterValue = (a: Blueprint, b: Blueprint): boolean =>
  b.room.every((room, axis) => axis === PODS || (1.05 * room) / b.cost <= (a.room[axis] ?? 0) / a.cost);

/** A test for the blueprints that are not far worse value than one that the cheapest plan uses. */
function goodValueBeside(cheapest: Board): Style['prefers'] {
  const used = [...new Set(cheapest.bought.map(({ blueprint }) => blueprint))];
  return (each) => !used.some((other) => isFarBetterValue(other, each));
}

// A pod that must spread is stranded as soon as one zone is full, whatever room the others have.
const spreadsOverZones = ({ needs }: Problem): boolean =>
  needs.some(({ spreads }) => spreads.some(({ tally }) => tally.key === LABEL.zone));

/** The most often useful first. */
function stylesOf(problem: Problem, cheapest: Board, goodValue: Style['prefers']): Style[] {
  const dearest = cheapest.bought.reduce((most, { blueprint }) => Math.max(most, blueprint.cost), 0);
  // Each node ends with a gap that is too small for the largest pod, so fewer nodes lose less.
  const large = (each: Blueprint) => each.cost >= 0.55 * Math.min(cheapest.cost / 6, dearest) && goodValue(each);
  const evensZones = spreadsOverZones(problem);
  return [
    { prefers: large, evensZones, padding: [1, 1.15] },
    { prefers: evensZones ? goodValue : large, evensZones, padding: [] },
    { prefers: large, evensZones: false, padding: [1.04, 1.04] },
    { prefers: evensZones ? large : goodValue, evensZones, padding: [1.04, 1.04] },
  ].map((style) => ({ ...style, skipsNearTwins: true, detail: COARSE }));
}

/** Whole plans that cost at most `maxCost` and should strand fewer pods than the cheapest, each made when asked for. */
export function* hedgesOf(
  problem: Problem,
  { start, cheapest, maxCost }: { readonly start: Board; readonly cheapest: Board; readonly maxCost: number },
  steps: Steps,
): Generator<Board | undefined> {
  const suits = goodValueBeside(cheapest);
  function finished(board: Board, style: Style): Board | undefined {
    pack(problem, board, style, steps);
    return board.waiting.size === 0 && board.cost <= maxCost ? board : undefined;
  }

  let evenFleets = 0;
  for (const padding of EVEN_PADDINGS) {
    const board = start.fork();
    if (!buyEvenly(problem, board, { suits, padding, maxCost })) continue;
    const plan = finished(board, {
      prefers: suits,
      evensZones: false,
      padding: [],
      skipsNearTwins: true,
      detail: COARSE,
    });
    yield plan;
    if (plan && ++evenFleets === MOST_EVEN_FLEETS) break;
  }
  // Where a few nodes will do, rounding spoils these, and the even fleets are better.
  if (evenFleets === 0) for (const style of stylesOf(problem, cheapest, suits)) yield finished(start.fork(), style);
}

/** A plan with a share more room than its pods ask for, and as much of it in each zone as in any other. */
export function withRoomToSpare(
  problem: Problem,
  { start, cheapest, spare }: { readonly start: Board; readonly cheapest: Board; readonly spare: number },
  steps: Steps,
): Board {
  const board = start.fork();
  const [suits, padding] = [goodValueBeside(cheapest), [1 + spare, 1 + 2 * spare]];
  buyEvenly(problem, board, { suits, padding, maxCost: cheapest.cost * (1.1 + 2 * spare) });
  const style = {
    prefers: suits,
    evensZones: spreadsOverZones(problem),
    padding,
    skipsNearTwins: true,
    detail: COARSE,
  };
  packLoosely(problem, board, style, steps);
  for (const host of board.bought) if (host.needs.length === 0) board.close(host);
  return board;
}
