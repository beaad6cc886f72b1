import type { Demand } from '../demand.ts';
import type { Placement } from '../placement.ts';
import type { PackingProblem } from '../problem.ts';
import type { PackingStrategy } from './allocations.ts';
import { buyFor } from './buy.ts';
import { fillRoom } from './fill.ts';
import { grow, needsCompanion, placeCompanions } from './grow.ts';
import type { Steps } from './steps.ts';
import { shrink, trim } from './trim.ts';

/** Gives up one preference of each waiting demand that `shouldRelax` picks. False if none had one left. */
function relax(placement: Placement, shouldRelax: (demand: Demand) => boolean): boolean {
  const strict = [...placement.waiting].filter(([demand]) => demand.looser && shouldRelax(demand));
  for (const [demand, count] of strict) {
    placement.wait(demand, -count);
    placement.wait(demand.looser ?? demand, count);
  }
  return strict.length > 0;
}

/** Uses the room that is there. A preference that no new node could meet is given up now, so its pods are packed with the rest. */
export function useRoom(problem: PackingProblem, placement: Placement): void {
  do fillRoom(problem, placement);
  while (relax(placement, (demand) => problem.optionsFor(demand).length === 0));
}

/** Under a limit there may not be enough for all, so the pods that kube-scheduler will serve first are bought for first. */
function inTiers(placement: Placement, demands: readonly Demand[]): Demand[][] {
  const tiers = Map.groupBy(demands, ({ group }) => (placement.headroom.hasLimits ? group.shape.priority : 0));
  return [...tiers].sort(([a], [b]) => b - a).map(([, tier]) => tier);
}

function buyRound(problem: PackingProblem, placement: Placement, strategy: PackingStrategy, steps: Steps): void {
  for (const tier of inTiers(placement, problem.inPlacingOrder(placement.waiting.keys()))) {
    placeCompanions(problem, placement, tier);
    const independent = tier.filter((demand) => !needsCompanion(demand));
    const before = placement.waitingCount;
    buyFor(problem, placement, independent, strategy, steps);
    for (const bin of placement.bought) if (bin.demands.length === 0) placement.close(bin);
    if (placement.waitingCount < before) {
      if (placement.headroom.hasLimits) return;
      continue;
    }
    shrink(problem, placement);
    grow(problem, placement, independent);
  }
}

/** Places every waiting pod that can be placed, buying nodes of one strategy. */
export function packLoosely(
  problem: PackingProblem,
  placement: Placement,
  strategy: PackingStrategy,
  steps: Steps,
): void {
  while (placement.waiting.size > 0) {
    const before = placement.waitingCount;
    if (problem.mayLaunch) buyRound(problem, placement, strategy, steps);
    if (placement.waitingCount === before && !relax(placement, () => true)) {
      if (!placement.countsBuyableDomains || ![...placement.waiting.keys()].some(({ spreads }) => spreads.length > 0))
        break;
      placement.countsBuyableDomains = false;
    }
    fillRoom(problem, placement);
  }
}

/** The same, without the room that no pod needs. */
export function pack(problem: PackingProblem, placement: Placement, strategy: PackingStrategy, steps: Steps): void {
  packLoosely(problem, placement, strategy, steps);
  trim(problem, placement, steps);
}
