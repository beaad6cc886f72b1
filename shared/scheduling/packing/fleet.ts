import type { Blueprint } from '../problem/blueprints.ts';
import type { Board, NewHost } from '../problem/board.ts';
import type { PodClass } from './classes.ts';
import { Filler, type Pattern } from './patterns.ts';
import { Covering, worthOf } from './simplex.ts';
import type { Detail, Steps } from './steps.ts';

/** A host, and how many pods of each class it was bought for. */
export interface Berth {
  readonly host: NewHost;
  readonly pattern: Pattern;
}

/** These are run even when the steps have run out. */
const FEWEST_ROUNDS = 3;
/** A pattern has to be worth this much more than it costs to be of interest. */
const MARGIN = 0.001;
/** A blueprint whose best pattern falls this far short is passed over until the rest stop improving. */
const PROMISING = 0.93;

interface Relaxation {
  readonly solution: readonly { column: Pattern; amount: number }[];
  readonly prices: Float64Array;
}

/** Column generation: the cheapest fractional mix of patterns, where each round invents patterns at the last one's prices. */
function relax(
  filler: Filler,
  blueprints: readonly Blueprint[],
  known: readonly Pattern[],
  rounds: number,
  steps: Steps,
): Relaxation {
  const singles = filler.singles(blueprints);
  singles.forEach((single, row) => {
    if (!single) filler.left[row] = 0;
  });
  const covering = new Covering(filler.left, singles);
  let columns = known.map((pattern) => filler.clipped(pattern));
  let promising = blueprints;
  for (let round = 0; ; round++) {
    const pivots = covering.solve(columns, MARGIN);
    steps.left -= (pivots * (filler.left.length ** 2 + 6 * columns.length)) / 8;
    if (round === rounds || (round >= FEWEST_ROUNDS && steps.left <= 0)) break;
    const ratioOf = (pattern: Pattern) => worthOf(pattern, covering.prices) / pattern.cost;
    const invented = promising
      .filter((blueprint) => filler.mostWorthOf(blueprint, covering.prices) > PROMISING * blueprint.cost)
      .map((blueprint) => filler.fill(blueprint, covering.prices));
    const better = invented.filter((pattern) => ratioOf(pattern) > 1 + MARGIN);
    if (better.length === 0 && promising === blueprints) break;
    promising =
      better.length === 0
        ? blueprints
        : invented.filter((each) => ratioOf(each) > PROMISING).map(({ blueprint }) => blueprint);
    columns = [...columns.filter((pattern) => ratioOf(pattern) > PROMISING), ...better];
  }
  return { solution: covering.solution, prices: covering.prices };
}

/** Whole patterns where the mix has them. Otherwise the one that is nearest to whole. */
function roundOff({ solution }: Relaxation): { pattern: Pattern; times: number }[] {
  const largestFirst = solution.toSorted((a, b) => b.amount - a.amount);
  const whole = largestFirst.map(({ column, amount }) => ({ pattern: column, times: Math.floor(amount + 0.3) }));
  return whole[0]?.times
    ? whole.filter(({ times }) => times > 0)
    : whole.slice(0, 1).map(({ pattern }) => ({ pattern, times: 1 }));
}

/** Opens hosts for the classes: solve for a fractional fleet, buy its whole part, and solve again for the pods left. */
export function buyFleet(board: Board, classes: readonly PodClass[], detail: Detail, steps: Steps): Berth[] {
  const filler = new Filler(classes, steps);
  const berths: Berth[] = [];
  let known: Pattern[] = [];
  for (let rounds = detail.firstRounds; filler.left.some((count) => count > 0); rounds = detail.laterRounds) {
    const affordable = filler.blueprints.filter((blueprint) => board.affords(blueprint));
    const relaxation = relax(
      filler,
      affordable,
      known.filter(({ blueprint }) => board.affords(blueprint)),
      rounds,
      steps,
    );
    const before = berths.length;
    for (const { pattern: whole, times } of roundOff(relaxation)) {
      for (let time = 0; time < times && board.affords(whole.blueprint); time++) {
        const clipped = filler.clipped(whole);
        if (clipped !== whole && berths.length > before) break;
        const pattern = clipped === whole ? whole : filler.fill(whole.blueprint, relaxation.prices, clipped);
        pattern.rows.forEach((row, at) => {
          filler.left[row] = (filler.left[row] ?? 0) - (pattern.counts[at] ?? 0);
        });
        berths.push({ host: board.open(whole.blueprint), pattern });
      }
    }
    if (berths.length === before) break;
    known = relaxation.solution.map(({ column }) => column);
  }
  return berths;
}
