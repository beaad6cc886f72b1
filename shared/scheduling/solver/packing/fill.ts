import { fits } from '../../snapshot/vector.ts';
import type { Demand } from '../demand.ts';
import { type Bin, hasRoomFor, type Placement } from '../placement.ts';
import type { PackingProblem } from '../problem.ts';

/** How much of the bin would stay unused. Counting every resource keeps plain pods off GPU nodes. */
function slackAfter({ free, size }: Bin, { requests }: Demand): number {
  let slack = 0;
  for (let axis = 0; axis < free.length; axis++) {
    const whole = size[axis] ?? 0;
    if (whole > 0) slack += ((free[axis] ?? 0) - (requests[axis] ?? 0)) / whole;
  }
  return slack;
}

/** The share of its scarcest resource that the bin would be using. */
function useAfter({ free, size }: Bin, { requests }: Demand): number {
  let most = 0;
  for (let axis = 0; axis < free.length; axis++) {
    const whole = size[axis] ?? 0;
    if (whole > 0) most = Math.max(most, 1 - ((free[axis] ?? 0) - (requests[axis] ?? 0)) / whole);
  }
  return most;
}

/** One of `bins` that can take the next pod. They are known to be allowed by its node filter. */
type BinPicker = (plan: Placement, demand: Demand, bins: readonly Bin[]) => Bin | undefined;

const pickingLowest =
  (scoreOf: (bin: Bin, demand: Demand) => number): BinPicker =>
  (plan, demand, bins) => {
    const topologyCheck = plan.topologyCheck(demand);
    let best: Bin | undefined;
    let lowest = Infinity;
    for (const bin of bins) {
      if (!fits(demand.requests, bin.free)) continue;
      const score = scoreOf(bin, demand);
      if (score < lowest && topologyCheck(bin.node, bin.name)) {
        best = bin;
        lowest = score;
      }
    }
    return best;
  };

export const tightestBin: BinPicker = pickingLowest(slackAfter);
export const emptiestBin: BinPicker = pickingLowest(useAfter);

function fillWith(plan: Placement, demand: Demand, bins: readonly Bin[], pick: BinPicker): boolean {
  let hasPlaced = false;
  while (plan.waiting.has(demand)) {
    const bin = pick(plan, demand, bins);
    if (!bin) break;
    plan.put(demand, bin);
    hasPlaced = true;
  }
  return hasPlaced;
}

/** Puts waiting pods in room that is already paid for. */
export function fillRoom(
  problem: PackingProblem,
  plan: Placement,
  bins: readonly Bin[] = [...plan.standing, ...plan.bought],
  pick: BinPicker = tightestBin,
): void {
  let demands = bins.length > 0 ? problem.inPlacingOrder(plan.waiting.keys()) : [];
  for (let hasPlaced = true; hasPlaced; ) {
    hasPlaced = false;
    for (const demand of demands) {
      const refused = problem.refusals.get(demand.group);
      const roomy = bins.filter((bin) => hasRoomFor(bin, demand) && !refused?.has(bin.name));
      hasPlaced = fillWith(plan, demand, roomy, pick) || hasPlaced;
    }
    // One pod can open the way for another, but only through a spread or an affinity.
    demands = demands.filter(
      (demand) => plan.waiting.has(demand) && demand.spreads.length + demand.affinities.length > 0,
    );
  }
}
