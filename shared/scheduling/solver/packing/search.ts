import { sumBy } from '../../../model/ranking.ts';
import { dominantShare, plus } from '../../snapshot/vector.ts';
import { HEDGE, SOLVER } from '../../tuning.ts';
import type { Demand } from '../demand.ts';
import { replay } from '../kube-scheduler.ts';
import { loadOf, type Placement } from '../placement.ts';
import type { PackingProblem } from '../problem.ts';
import type { PackingStrategy } from './allocations.ts';
import { hedgesOf, withRoomToSpare } from './hedges.ts';
import { leastCostOf } from './least-cost.ts';
import { pack, useRoom } from './pack.ts';
import type { Steps } from './steps.ts';

export interface Effort {
  /** Ends the search for a cheaper plan. The first plan is always finished, whatever this is. */
  readonly maxSteps: number;
  /** For pods that kube-scheduler will meet in an order that nobody knows: pay a little to strand fewer. */
  readonly hedge?: boolean;
  /** In place of the cheapest plan, one with this share more CPU than its pods ask for, and twice that of memory. */
  readonly spare?: number;
}

const CHEAPEST: PackingStrategy = {
  prefers: () => true,
  evensZones: false,
  padding: [],
  skipsNearTwins: false,
  detail: SOLVER.fineDetail,
};

/** The most that a hedge may cost. Chance evens out as pods grow in number, and so does what is worth paying against it. */
function ceilingOf(problem: PackingProblem, { bought }: Placement, pods: number): number {
  const load = bought.map(loadOf).reduce((sum, each) => plus(sum, each));
  const { most, least, perPods } = HEDGE.premium;
  return leastCostOf(load, problem.options()) * (1 + Math.min(most, least + perPods / pods));
}

function shareCostOf(problem: PackingProblem, demand: Demand): number {
  let least = Infinity;
  for (const { cost, room } of problem.optionsFor(demand)) {
    least = Math.min(least, cost * Math.max(dominantShare(demand.requests, room), 1 / demand.perNode));
  }
  return Number.isFinite(least) ? least : 0;
}

/** The plan's price, and that of the nodes for the pods that kube-scheduler is likely to strand. */
function expectedBill(
  problem: PackingProblem,
  start: Placement,
  plan: Placement,
  steps: Steps,
  toBeat = Infinity,
): number {
  const { fewest, most, pods } = HEDGE.rehearsals;
  const rehearsals = Math.min(most, Math.max(fewest, Math.round(pods / start.waitingCount)));
  let bill = plan.cost;
  for (let seed = 1; seed <= rehearsals && bill < toBeat; seed++) {
    const rehearsal = start.fork();
    for (const { option } of plan.bought) rehearsal.open(option);
    steps.left -= replay(problem, rehearsal, { seed, inWaves: true });
    // The last node for each kind of pod is left with about one pod's room unused.
    const stranded = sumBy(rehearsal.waiting, ([demand, count]) => (count + 1) * shareCostOf(problem, demand));
    bill += (HEDGE.topUpFactor * stranded) / rehearsals;
  }
  return bill;
}

const planKeyOf = ({ bought }: Placement): string => String(bought.map(({ node }) => node.id).sort());

/**
 * The plan with the lowest bill once every pod runs. kube-scheduler ignores the plan and spreads pods as it meets them,
 * so the cheapest plan on paper is rehearsed against a few that have larger nodes, room to spare, or even zones.
 */
export function search(problem: PackingProblem, start: Placement, { maxSteps, hedge, spare }: Effort): Placement {
  const steps = { left: maxSteps };
  useRoom(problem, start);
  const pods = start.waitingCount;
  const mayHedge = hedge && pods >= HEDGE.fewestPods && start.waiting.size > 1;
  const cheapest = start.fork();
  const strategy = {
    ...CHEAPEST,
    skipsNearTwins: start.waiting.size >= SOLVER.manyShapes,
    detail:
      mayHedge && pods < HEDGE.manyPods
        ? { ...SOLVER.fineDetail, classes: SOLVER.coarseDetail.classes }
        : SOLVER.fineDetail,
  };
  pack(problem, cheapest, strategy, steps);
  if (spare && cheapest.bought.length > 0) return withRoomToSpare(problem, { start, cheapest, spare }, steps);
  // Going by what the first plan took, and by what its rehearsals will.
  const stepsEach = maxSteps - steps.left + HEDGE.rehearsals.fewest * pods * Math.min(400, 3 * cheapest.bought.length);
  if (!mayHedge || cheapest.bought.length < 2 || cheapest.waiting.size > 0 || steps.left < 2 * stepsEach)
    return cheapest;
  const ceiling = ceilingOf(problem, cheapest, pods);
  if (cheapest.cost > ceiling) return cheapest;

  let best = { plan: cheapest, bill: expectedBill(problem, start, cheapest, steps) };
  const tried = new Set([planKeyOf(cheapest)]);
  const isDone = () => steps.left < stepsEach || best.bill < best.plan.cost * (1 + HEDGE.smallLoss);
  for (const plan of isDone() ? [] : hedgesOf(problem, { start, cheapest, maxCost: ceiling }, steps)) {
    if (plan && plan.cost <= best.bill && !tried.has(planKeyOf(plan))) {
      tried.add(planKeyOf(plan));
      const bill = expectedBill(problem, start, plan, steps, best.bill);
      if (bill < best.bill) best = { plan, bill };
    }
    if (isDone()) break;
  }
  return best.plan;
}
