import { LABEL } from '../../model/labels.ts';
import { sumBy } from '../../model/ranking.ts';
import { replay } from '../kube-scheduler.ts';
import type { Blueprint } from '../problem/blueprints.ts';
import { type Board, loadOf } from '../problem/board.ts';
import type { Need } from '../problem/need.ts';
import type { Problem } from '../problem/problem.ts';
import { dominantShare, PODS, plus } from '../problem/vector.ts';
import { leastCostOf } from './least-cost.ts';
import type { Style } from './lots.ts';
import { pack, useRoom } from './pack.ts';
import type { Detail, Steps } from './steps.ts';

export interface Effort {
  /** Ends the search for a cheaper plan. The first plan is always finished, whatever this is. */
  readonly maxSteps: number;
  /** For pods that kube-scheduler will meet in an order that nobody knows: pay a little to strand fewer. */
  readonly hedge?: boolean;
}

const FINE: Detail = { classes: 32, firstRounds: 24, laterRounds: 3 };
/** A hedge has room to spare, so it need not be worked out as closely. */
const COARSE: Detail = { classes: 12, firstRounds: 6, laterRounds: 1 };
const CHEAPEST: Style = { prefers: () => true, evensZones: false, padding: [], skipsNearTwins: false, detail: FINE };

const MANY_SHAPES = 12;
/** Among fewer pods, what kube-scheduler strands is mostly chance. */
const FEWEST_PODS = 100;
/** Below this a hedge nearly always wins, so the cheapest plan is only a yardstick. */
const MANY_PODS = 500;
const REHEARSALS = { fewest: 2, most: 4, pods: 1200 };
/** Stranded pods are few and unlike, so their nodes cost about this much more than their share of the best ones. */
const TOP_UP_MARKUP = 1.4;
/** A plan that is expected to need less than this on top of its price is not worth bettering. */
const SMALL_LOSS = 0.015;

/** The most that a hedge may cost. Chance evens out as pods grow in number, and so does what is worth paying against it. */
function ceilingOf(problem: Problem, { bought }: Board, pods: number): number {
  const load = bought.map(loadOf).reduce((sum, each) => plus(sum, each));
  return leastCostOf(load, problem.blueprints()) * (1 + Math.min(0.115, 0.04 + 22 / pods));
}

const isFarBetterValue = (a: Blueprint, b: Blueprint): boolean =>
  b.room.every((room, axis) => axis === PODS || (1.05 * room) / b.cost <= (a.room[axis] ?? 0) / a.cost);

/** Ways to strand fewer pods, the most often useful first. */
function hedgesOf(problem: Problem, cheapest: Board): Style[] {
  const dearest = cheapest.bought.reduce((most, { blueprint }) => Math.max(most, blueprint.cost), 0);
  const used = [...new Set(cheapest.bought.map(({ blueprint }) => blueprint))];
  const goodValue = (each: Blueprint) => !used.some((other) => isFarBetterValue(other, each));
  // Each node ends with a gap that is too small for the largest pod, so fewer nodes lose less.
  const large = (each: Blueprint) => each.cost >= 0.55 * Math.min(cheapest.cost / 6, dearest) && goodValue(each);
  // A pod that must spread is stranded as soon as one zone is full, whatever room the others have.
  const evensZones = problem.needs.some(({ spreads }) => spreads.some(({ tally }) => tally.key === LABEL.zone));
  return [
    // Memory is the cheaper resource. With some to spare everywhere, it hardly matters which pods share a node.
    { prefers: large, evensZones, padding: [1, 1.15] },
    { prefers: evensZones ? goodValue : large, evensZones, padding: [] },
    { prefers: large, evensZones: false, padding: [1.04, 1.04] },
    { prefers: evensZones ? large : goodValue, evensZones, padding: [1.04, 1.04] },
  ].map((style) => ({ ...style, skipsNearTwins: true, detail: COARSE }));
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
    const stranded = sumBy(stage.waiting, ([need, count]) => count * shareCostOf(problem, need));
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
export function search(problem: Problem, start: Board, { maxSteps, hedge }: Effort): Board {
  const steps = { left: maxSteps };
  function planIn(style: Style): Board {
    const board = start.fork();
    pack(problem, board, style, steps);
    return board;
  }
  useRoom(problem, start);
  const pods = start.waitingCount;
  const mayHedge = hedge && pods >= FEWEST_PODS && start.waiting.size > 1;
  const cheapest = planIn({
    ...CHEAPEST,
    skipsNearTwins: start.waiting.size >= MANY_SHAPES,
    detail: mayHedge && pods < MANY_PODS ? { ...FINE, classes: COARSE.classes } : FINE,
  });
  // Going by what the first plan took, and by what its rehearsals will.
  const stepsEach = maxSteps - steps.left + REHEARSALS.fewest * pods * Math.min(400, 3 * cheapest.bought.length);
  if (!mayHedge || cheapest.bought.length < 2 || cheapest.waiting.size > 0 || steps.left < 2 * stepsEach)
    return cheapest;
  const ceiling = ceilingOf(problem, cheapest, pods);
  if (cheapest.cost > ceiling) return cheapest;

  let best = { plan: cheapest, bill: expectedBill(problem, start, cheapest, steps) };
  const tried = new Set([fleetOf(cheapest)]);
  for (const style of hedgesOf(problem, cheapest)) {
    if (steps.left < stepsEach || best.bill < best.plan.cost * (1 + SMALL_LOSS)) break;
    const plan = planIn(style);
    const isTooDear = plan.cost > Math.min(best.bill, ceiling);
    if (plan.waiting.size > 0 || isTooDear || tried.has(fleetOf(plan))) continue;
    tried.add(fleetOf(plan));
    const bill = expectedBill(problem, start, plan, steps, best.bill);
    if (bill < best.bill) best = { plan, bill };
  }
  return best.plan;
}
