import { SOLVER } from '../../tuning.ts';
import type { NodeOption } from '../node-options.ts';
import type { NewBin, Placement } from '../placement.ts';
import type { PodClass } from './classes.ts';
import { type Pattern, PatternFiller } from './patterns.ts';
import { Covering, worthOf } from './simplex.ts';
import type { Detail, Steps } from './steps.ts';

/** A bin, and how many pods of each class it was bought for. */
export interface PatternBin {
  readonly bin: NewBin;
  readonly pattern: Pattern;
}

interface Relaxation {
  readonly solution: readonly { column: Pattern; amount: number }[];
  readonly prices: Float64Array;
}

/** Column generation: the cheapest fractional mix of patterns, where each round invents patterns at the last one's prices. */
function relax(
  filler: PatternFiller,
  options: readonly NodeOption[],
  known: readonly Pattern[],
  rounds: number,
  steps: Steps,
): Relaxation {
  const singles = filler.singles(options);
  singles.forEach((single, row) => {
    if (!single) filler.left[row] = 0;
  });
  const covering = new Covering(filler.left, singles);
  let columns = known.map((pattern) => filler.clipped(pattern));
  let promising = options;
  for (let round = 0; ; round++) {
    const pivots = covering.solve(columns, SOLVER.patternMargin);
    steps.left -= (pivots * (filler.left.length ** 2 + 6 * columns.length)) / 8;
    if (round === rounds || (round >= SOLVER.fewestRounds && steps.left <= 0)) break;
    const ratioOf = (pattern: Pattern) => worthOf(pattern, covering.prices) / pattern.cost;
    const invented = promising
      .filter((option) => filler.mostWorthOf(option, covering.prices) > SOLVER.promisingRatio * option.cost)
      .map((option) => filler.fill(option, covering.prices));
    const better = invented.filter((pattern) => ratioOf(pattern) > 1 + SOLVER.patternMargin);
    if (better.length === 0 && promising === options) break;
    promising =
      better.length === 0
        ? options
        : invented.filter((each) => ratioOf(each) > SOLVER.promisingRatio).map(({ option }) => option);
    columns = [...columns.filter((pattern) => ratioOf(pattern) > SOLVER.promisingRatio), ...better];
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

/** Opens bins for the classes: solve for a fractional plan, buy its whole part, and solve again for the pods left. */
export function openBins(plan: Placement, classes: readonly PodClass[], detail: Detail, steps: Steps): PatternBin[] {
  const filler = new PatternFiller(classes, steps);
  const patternBins: PatternBin[] = [];
  let known: Pattern[] = [];
  for (let rounds = detail.firstRounds; filler.left.some((count) => count > 0); rounds = detail.laterRounds) {
    const affordable = filler.options.filter((option) => plan.affords(option));
    const reusable = known.filter(({ option }) => plan.affords(option));
    const relaxation = relax(filler, affordable, reusable, rounds, steps);
    const before = patternBins.length;
    for (const { pattern: whole, times } of roundOff(relaxation)) {
      for (let time = 0; time < times && plan.affords(whole.option); time++) {
        const clipped = filler.clipped(whole);
        if (clipped !== whole && patternBins.length > before) break;
        const pattern = clipped === whole ? whole : filler.fill(whole.option, relaxation.prices, clipped);
        pattern.rows.forEach((row, at) => {
          filler.left[row] = (filler.left[row] ?? 0) - (pattern.counts[at] ?? 0);
        });
        patternBins.push({ bin: plan.open(whole.option), pattern });
      }
    }
    if (patternBins.length === before) break;
    known = relaxation.solution.map(({ column }) => column);
  }
  return patternBins;
}
