import { LABEL } from '../../../model/labels.ts';
import { PODS } from '../../snapshot/vector.ts';
import { HEDGE, SOLVER } from '../../tuning.ts';
import type { NodeOption } from '../node-options.ts';
import type { Placement } from '../placement.ts';
import type { PackingProblem } from '../problem.ts';
import type { PackingStrategy } from './allocations.ts';
import { buyEvenly } from './even-zones.ts';
import { pack, packLoosely } from './pack.ts';
import type { Steps } from './steps.ts';

const COARSE = { skipsNearTwins: true, detail: SOLVER.coarseDetail };

const isFarBetterValue = (a: NodeOption, b: NodeOption): boolean =>
  b.room.every((room, axis) => axis === PODS || (1.05 * room) / b.cost <= (a.room[axis] ?? 0) / a.cost);

/** A test for the options that are not far worse value than one that the cheapest plan uses. */
function goodValueBeside(cheapest: Placement): PackingStrategy['prefers'] {
  const used = [...new Set(cheapest.bought.map(({ option }) => option))];
  return (each) => !used.some((other) => isFarBetterValue(other, each));
}

// A pod that must spread is stranded as soon as one zone is full, whatever room the others have.
const spreadsOverZones = ({ demands }: PackingProblem): boolean =>
  demands.some(({ spreads }) => spreads.some(({ counter }) => counter.key === LABEL.zone));

/** The most often useful first. */
function strategiesOf(
  problem: PackingProblem,
  cheapest: Placement,
  goodValue: PackingStrategy['prefers'],
): PackingStrategy[] {
  const dearest = cheapest.bought.reduce((most, { option }) => Math.max(most, option.cost), 0);
  // Each node ends with a gap that is too small for the largest pod, so fewer nodes lose less.
  const large = (each: NodeOption) => each.cost >= 0.55 * Math.min(cheapest.cost / 6, dearest) && goodValue(each);
  const evensZones = spreadsOverZones(problem);
  return [
    { prefers: large, evensZones, padding: [1, 1.15] },
    { prefers: evensZones ? goodValue : large, evensZones, padding: [] },
    { prefers: large, evensZones: false, padding: [1.04, 1.04] },
    { prefers: evensZones ? large : goodValue, evensZones, padding: [1.04, 1.04] },
  ].map((strategy) => ({ ...strategy, ...COARSE }));
}

/** Whole plans that cost at most `maxCost` and should strand fewer pods than the cheapest, each made when asked for. */
export function* hedgesOf(
  problem: PackingProblem,
  { start, cheapest, maxCost }: { readonly start: Placement; readonly cheapest: Placement; readonly maxCost: number },
  steps: Steps,
): Generator<Placement | undefined> {
  const suits = goodValueBeside(cheapest);
  function finished(placement: Placement, strategy: PackingStrategy): Placement | undefined {
    pack(problem, placement, strategy, steps);
    return placement.waiting.size === 0 && placement.cost <= maxCost ? placement : undefined;
  }

  let evenPlans = 0;
  for (const padding of HEDGE.evenPaddings) {
    const placement = start.fork();
    if (!buyEvenly(problem, placement, { suits, padding, maxCost })) continue;
    const plan = finished(placement, { ...COARSE, prefers: suits, evensZones: false, padding: [] });
    yield plan;
    if (plan && ++evenPlans === HEDGE.mostEvenPlans) break;
  }
  // Where a few nodes will do, rounding spoils these, and the even plans are better.
  if (evenPlans === 0)
    for (const strategy of strategiesOf(problem, cheapest, suits)) yield finished(start.fork(), strategy);
}

/** A plan with a share more room than its pods ask for, and as much of it in each zone as in any other. */
export function withRoomToSpare(
  problem: PackingProblem,
  { start, cheapest, spare }: { readonly start: Placement; readonly cheapest: Placement; readonly spare: number },
  steps: Steps,
): Placement {
  const placement = start.fork();
  const [suits, padding] = [goodValueBeside(cheapest), [1 + spare, 1 + 2 * spare]];
  buyEvenly(problem, placement, { suits, padding, maxCost: cheapest.cost * (1.1 + 2 * spare) });
  const evensZones = spreadsOverZones(problem);
  const strategy = { prefers: suits, evensZones, padding, ...COARSE };
  packLoosely(problem, placement, strategy, steps);
  for (const bin of placement.bought) if (bin.demands.length === 0) placement.close(bin);
  return placement;
}
