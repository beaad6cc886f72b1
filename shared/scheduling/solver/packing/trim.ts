import { LABEL } from '../../../model/labels.ts';
import { memo, once } from '../../../model/memo.ts';
import { fits, plus, type Vector } from '../../snapshot/vector.ts';
import { SOLVER } from '../../tuning.ts';
import { type Demand, withLooser } from '../demand.ts';
import type { NodeOption } from '../node-options.ts';
import { type Bin, hasRoomFor, loadOf, type NewBin, type Placement } from '../placement.ts';
import type { PackingProblem } from '../problem.ts';
import { tightestBin } from './fill.ts';
import { type BinRules, binRulesOf, keepsRules } from './resize.ts';
import type { Steps } from './steps.ts';

const SAME_COST = 1e-9;

function cheapestHolding(
  problem: PackingProblem,
  load: Vector,
  atMost: number,
  suits: (each: NodeOption) => boolean,
): NodeOption | undefined {
  for (const option of problem.options()) {
    if (option.cost > atMost) break;
    if (fits(load, option.room) && suits(option)) return option;
  }
  return undefined;
}

/** Closes empty bins, and makes each of the others the cheapest option that holds its pods. */
export function shrink(problem: PackingProblem, plan: Placement): void {
  for (const bin of plan.bought) {
    const binRules = once(() => binRulesOf(bin));
    const suits = (each: NodeOption) => plan.affords(each, bin.option) && keepsRules(binRules(), each);
    const smaller = bin.demands.length > 0 && cheapestHolding(problem, loadOf(bin), bin.option.cost - SAME_COST, suits);
    if (smaller) plan.resize(bin, smaller);
    else if (bin.demands.length === 0) plan.close(bin);
  }
}

/** Moves all of a bin's pods to `others` and closes it, or changes nothing. Each pod stays in its domains. */
function emptyInto(problem: PackingProblem, plan: Placement, source: NewBin, others: readonly Bin[]): boolean {
  const moved: { demand: Demand; bin: Bin }[] = [];
  for (const demand of [...source.demands]) {
    const refused = problem.refusals.get(demand.group);
    const isAlike = ({ node, name }: Bin) =>
      !refused?.has(name) && demand.pinnedKeys.every((key) => node.label(key) === source.node.label(key));
    const roomy = others.filter((each) => hasRoomFor(each, demand) && isAlike(each));
    const bin = tightestBinAfterLifting(plan, demand, source, roomy);
    if (!bin) break;
    moved.push({ demand, bin });
  }
  if (source.demands.length === 0) {
    plan.close(source);
    return true;
  }
  for (const { demand, bin } of moved) {
    plan.lift(demand, bin);
    plan.put(demand, source);
  }
  return false;
}

function tightestBinAfterLifting(plan: Placement, demand: Demand, source: Bin, bins: readonly Bin[]): Bin | undefined {
  plan.lift(demand, source);
  const bin = tightestBin(plan, demand, bins);
  plan.put(demand, bin ?? source);
  return bin;
}

/** One node in place of two, even at the same price: it strands less, and runs one set of daemons. */
function merge(
  problem: PackingProblem,
  plan: Placement,
  source: NewBin,
  target: NewBin,
  rulesFor: (bin: NewBin) => BinRules,
): boolean {
  const before = target.option;
  const suits = (each: NodeOption) =>
    keepsRules(rulesFor(source), each) && keepsRules(rulesFor(target), each) && plan.affords(each, before);
  const atMost = source.option.cost + before.cost + SAME_COST;
  const both = cheapestHolding(problem, plus(loadOf(source), loadOf(target)), atMost, suits);
  if (!both) return false;
  plan.resize(target, both);
  if (emptyInto(problem, plan, source, [target])) return true;
  plan.resize(target, before);
  return false;
}

/** Takes out what rounding left over. */
export function trim(problem: PackingProblem, plan: Placement, steps: Steps): void {
  shrink(problem, plan);
  // Counting only the domains that have nodes, taking a pod off a node could break a spread for the pods elsewhere.
  if (!plan.countsBuyableDomains) return;
  const attracting = problem.demands
    .flatMap(withLooser)
    .flatMap(({ affinities }) => affinities.flatMap(({ counters }) => counters));
  const together = new Set(attracting.filter(({ key }) => key === LABEL.hostname));
  const isAnchored = (demand: Demand) =>
    [...demand.countedBy, ...demand.affinities.flatMap(({ counters }) => counters)].some((each) => together.has(each));
  const cheapestFirst = () => plan.bought.toSorted((a, b) => a.option.cost - b.option.cost);
  const binRules = new Map<NewBin, BinRules>();
  const rulesFor = (bin: NewBin) => memo(binRules, bin, () => binRulesOf(bin));
  for (const source of cheapestFirst().slice(0, SOLVER.mostReworkedBins)) {
    if (together.size > 0 && source.demands.some(isAnchored)) continue;
    const others = cheapestFirst().filter((bin) => bin !== source);
    steps.left -= 4 * SOLVER.mostReworkedBins * problem.options().length + source.demands.length * others.length;
    const isGone =
      emptyInto(problem, plan, source, [...plan.standing, ...others]) ||
      others.slice(0, 4 * SOLVER.mostReworkedBins).some((target) => merge(problem, plan, source, target, rulesFor));
    if (isGone) binRules.clear();
  }
}
