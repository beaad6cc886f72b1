import { SOLVER } from '../../tuning.ts';
import type { Demand } from '../demand.ts';
import type { Placement } from '../placement.ts';
import type { PackingProblem } from '../problem.ts';
import type { PackingStrategy } from './allocations.ts';
import { buyFor } from './buy.ts';
import { fillRoom } from './fill.ts';
import { grow, needsCompanion, placeCompanions } from './grow.ts';
import { liftOverSpread } from './late-domains.ts';
import type { Steps } from './steps.ts';
import { shrink, trim } from './trim.ts';

/** Gives up one preference of each waiting demand that `shouldRelax` picks. False if none had one left. */
function relax(plan: Placement, shouldRelax: (demand: Demand) => boolean): boolean {
  const strict = [...plan.waiting].filter(([demand]) => demand.looser && shouldRelax(demand));
  for (const [demand, count] of strict) {
    plan.wait(demand, -count);
    plan.wait(demand.looser ?? demand, count);
  }
  return strict.length > 0;
}

/** Uses the room that is there. A preference that no new node could meet is given up now, so its pods are packed with the rest. */
export function useRoom(problem: PackingProblem, plan: Placement): void {
  do fillRoom(problem, plan);
  while (relax(plan, (demand) => problem.optionsFor(demand).length === 0));
}

/** Under a limit there may not be enough for all, so the pods that kube-scheduler will serve first are bought for first. */
function inTiers(plan: Placement, demands: readonly Demand[]): Demand[][] {
  const tiers = Map.groupBy(demands, ({ group }) => (plan.headroom.hasLimits ? group.shape.priority : 0));
  return [...tiers].sort(([a], [b]) => b - a).map(([, tier]) => tier);
}

function buyRound(problem: PackingProblem, plan: Placement, strategy: PackingStrategy, steps: Steps): void {
  for (const tier of inTiers(plan, problem.inPlacingOrder(plan.waiting.keys()))) {
    placeCompanions(problem, plan, tier);
    const independent = tier.filter((demand) => !needsCompanion(demand));
    const before = plan.waitingCount;
    buyFor(problem, plan, independent, strategy, steps);
    for (const bin of plan.bought) if (bin.demands.length === 0) plan.close(bin);
    if (plan.waitingCount < before) {
      if (plan.headroom.hasLimits) return;
      continue;
    }
    shrink(problem, plan);
    grow(problem, plan, independent);
  }
}

/** Gives whether it bought a node after spreads had stopped counting the domains that could be bought. */
function placeWaiting(problem: PackingProblem, plan: Placement, strategy: PackingStrategy, steps: Steps): boolean {
  let boughtLate = false;
  while (plan.waiting.size > 0) {
    const [before, bins] = [plan.waitingCount, plan.bought.length];
    if (problem.mayLaunch) buyRound(problem, plan, strategy, steps);
    boughtLate ||= !plan.countsBuyableDomains && plan.bought.length > bins;
    if (plan.waitingCount === before && !relax(plan, () => true)) {
      if (!plan.countsBuyableDomains || ![...plan.waiting.keys()].some(({ spreads }) => spreads.length > 0)) break;
      plan.countsBuyableDomains = false;
    }
    fillRoom(problem, plan);
  }
  return boughtLate;
}

/** Places every waiting pod that can be placed, buying nodes of one strategy. */
export function packLoosely(problem: PackingProblem, plan: Placement, strategy: PackingStrategy, steps: Steps): void {
  let boughtLate = placeWaiting(problem, plan, strategy, steps);
  for (let round = 0; round < SOLVER.mostRespreads && liftOverSpread(plan, boughtLate); round++) {
    fillRoom(problem, plan);
    boughtLate = placeWaiting(problem, plan, strategy, steps);
  }
}

/** The same, without the room that no pod needs. */
export function pack(problem: PackingProblem, plan: Placement, strategy: PackingStrategy, steps: Steps): void {
  packLoosely(problem, plan, strategy, steps);
  const [before, waiting] = [plan.bought.length, plan.waitingCount];
  trim(problem, plan, steps);
  // Trimming gives back some of a pool's limits, which pods that still wait can use.
  if (waiting === 0 || !plan.headroom.hasLimits || plan.bought.length === before) return;
  packLoosely(problem, plan, strategy, steps);
  if (plan.waitingCount < waiting) pack(problem, plan, strategy, steps);
}
