import { sumBy } from '../../model/ranking.ts';
import { replay } from '../kube-scheduler.ts';
import { type Board, loadOf } from '../problem/board.ts';
import type { Need } from '../problem/need.ts';
import type { Problem } from '../problem/problem.ts';
import { dominantShare, plus } from '../problem/vector.ts';
import { COARSE, hedgesOf, withRoomToSpare } from './hedges.ts';
import { leastCostOf } from './least-cost.ts';
import type { Style } from './lots.ts';
import { pack, useRoom } from './pack.ts';
import type { Detail, Steps } from './steps.ts';

export interface Effort {
  /** Ends the search for a cheaper plan. The first plan is always finished, whatever this is. */
  readonly maxSteps: number;
  /** For pods that kube-scheduler will meet in an order that nobody knows: pay a little to strand fewer. */
  readonly hedge?: boolean;
  /** In place of the cheapest plan, one with this share more CPU than its pods ask for, and twice that of memory. */
  readonly spare?: number;
}

const FINE: Detail = { classes: 32, firstRounds: 24, laterRounds: 3 };
const CHEAPEST: Style = { prefers: () => true, evensZones: false, padding: [], skipsNearTwins: false, detail: FINE };

const MANY_SHAPES = 12;
/** Among fewer pods, what kube-scheduler strands is mostly chance. */
const FEWEST_PODS = 100;
/** Below this a hedge nearly always wins, so the cheapest plan is only a yardstick. */
const MANY_PODS = 500;
const REHEARSALS = { fewest: 2, most: 6, pods: 1800 };
/** Stranded pods are few and unlike, so their nodes cost about this much more than their share of the best ones. */
const TOP_UP_MARKUP = 1.3;
/** A plan that is expected to need less than this on top of its price is not worth bettering. */
const SMALL_LOSS = 0.015;

/** The most that a hedge may cost. Chance evens out as pods grow in number, and so does what is worth paying against it. */
function ceilingOf(problem: Problem, { bought }: Board, pods: number): number {
  const load = bought.map(loadOf).reduce((sum, each) => plus(sum, each));
  return leastCostOf(load, problem.blueprints()) * (1 + Math.min(0.12, 0.04 + 24 / pods));
}

function shareCostOf(problem: Problem, need: Need): number {
  let least = Number.POSITIVE_INFINITY;
  for (const { cost, room } of problem.optionsFor(need)) {
    least = Math.min(least, cost * Math.max(dominantShare(need.requests, room), 1 / need.perNode));
  }
  return Number.isFinite(least) ? least : 0;
}

/** The plan's price, and that of the nodes for the pods that kube-scheduler is likely to strand. */
function expectedBill(problem: Problem, start: Board, plan: Board, steps: Steps, toBeat = Infinity): number {
  const { fewest, most, pods } = REHEARSALS;
  const rehearsals = Math.min(most, Math.max(fewest, Math.round(pods / start.waitingCount)));
  let bill = plan.cost;
  for (let seed = 1; seed <= rehearsals && bill < toBeat; seed++) {
    const stage = start.fork();
    for (const { blueprint } of plan.bought) stage.open(blueprint);
    steps.left -= replay(problem, stage, { seed, inWaves: true });
    // The last node for each kind of pod is left with about one pod's room unused.
    const stranded = sumBy(stage.waiting, ([need, count]) => (count + 1) * shareCostOf(problem, need));
    bill += (TOP_UP_MARKUP * stranded) / rehearsals;
  }
  return bill;
}

const fleetOf = ({ bought }: Board): string =>
  bought
    .map(({ node }) => node.id)
    .sort()
    .join();

/**
 * The plan with the lowest bill once every pod runs. kube-scheduler ignores the plan and spreads pods as it meets them,
 * so the cheapest plan on paper is rehearsed against a few that have larger nodes, room to spare, or even zones.
 */
export function search(problem: Problem, start: Board, { maxSteps, hedge, spare }: Effort): Board {
  const steps = { left: maxSteps };
  useRoom(problem, start);
  const pods = start.waitingCount;
  const mayHedge = hedge && pods >= FEWEST_PODS && start.waiting.size > 1;
  const cheapest = start.fork();
  const style = {
    ...CHEAPEST,
    skipsNearTwins: start.waiting.size >= MANY_SHAPES,
    detail: mayHedge && pods < MANY_PODS ? { ...FINE, classes: COARSE.classes } : FINE,
  };
  pack(problem, cheapest, style, steps);
  if (spare && cheapest.bought.length > 0) return withRoomToSpare(problem, { start, cheapest, spare }, steps);
  // Going by what the first plan took, and by what its rehearsals will.
  const stepsEach = maxSteps - steps.left + REHEARSALS.fewest * pods * Math.min(400, 3 * cheapest.bought.length);
  if (!mayHedge || cheapest.bought.length < 2 || cheapest.waiting.size > 0 || steps.left < 2 * stepsEach)
    return cheapest;
  const ceiling = ceilingOf(problem, cheapest, pods);
  if (cheapest.cost > ceiling) return cheapest;

  let best = { plan: cheapest, bill: expectedBill(problem, start, cheapest, steps) };
  const tried = new Set([fleetOf(cheapest)]);
  const isDone = () => steps.left < stepsEach || best.bill < best.plan.cost * (1 + SMALL_LOSS);
  for (const plan of isDone() ? [] : hedgesOf(problem, { start, cheapest, maxCost: ceiling }, steps)) {
    if (plan && plan.cost <= best.bill && !tried.has(fleetOf(plan))) {
      tried.add(fleetOf(plan));
      const bill = expectedBill(problem, start, plan, steps, best.bill);
      if (bill < best.bill) best = { plan, bill };
    }
    if (isDone()) break;
  }
  return best.plan;
}
