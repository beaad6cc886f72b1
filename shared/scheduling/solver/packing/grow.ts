import { LABEL } from '../../../model/labels.ts';
import { once } from '../../../model/memo.ts';
import { allMinBy, minBy } from '../../../model/ranking.ts';
import { FRESH } from '../../filters/filter.ts';
import { fits, plus } from '../../snapshot/vector.ts';
import type { Demand } from '../demand.ts';
import { type NodeOption, rankOf } from '../node-options.ts';
import { hasRoomFor, loadOf, type NewBin, type Placement } from '../placement.ts';
import type { PackingProblem } from '../problem.ts';
import { tightestBin } from './fill.ts';
import { binRulesOf, keepsRules } from './resize.ts';

interface Growth {
  readonly option: NodeOption;
  /** The bin that grows into the option. Absent for a new one. */
  readonly bin?: NewBin;
}

const extraCostOf = ({ option, bin }: Growth): number => option.cost - (bin?.option.cost ?? 0);

function growthsFor(problem: PackingProblem, plan: Placement, demand: Demand, growable: readonly NewBin[]): Growth[] {
  const topologyCheck = plan.topologyCheck(demand);
  const options = problem.optionsFor(demand);
  const growths: Growth[] = [];
  for (const bin of growable) {
    const load = plus(loadOf(bin), demand.requests);
    const binRules = once(() => binRulesOf(bin));
    const option = options.find(
      (each) =>
        fits(load, each.room) &&
        topologyCheck(each.offer, bin.name) &&
        plan.affords(each, bin.option) &&
        keepsRules(binRules(), each),
    );
    if (option) growths.push({ option, bin });
  }
  const fresh = options.filter((each) => topologyCheck(each.offer, FRESH) && plan.affords(each));
  return [...growths, ...fresh.map((option) => ({ option }))];
}

/** Places one pod for the least extra cost: in a gap, on a bin made larger, or on a new one. */
function placeOne(problem: PackingProblem, plan: Placement, demand: Demand, growable: readonly NewBin[]): boolean {
  const roomy = growable.filter((bin) => hasRoomFor(bin, demand));
  const gap = tightestBin(plan, demand, roomy);
  if (gap) {
    plan.put(demand, gap);
    return true;
  }
  const bestRanked = allMinBy(growthsFor(problem, plan, demand, growable), ({ option }) =>
    rankOf(demand.filter, option),
  );
  const growth = minBy(bestRanked, extraCostOf);
  if (!growth) return false;
  if (growth.bin) plan.resize(growth.bin, growth.option);
  plan.put(demand, growth.bin ?? plan.open(growth.option));
  return true;
}

/** Slow and short-sighted, but it finds a place for a pod whenever one node more or one node larger would give it one. */
export function grow(problem: PackingProblem, plan: Placement, demands: readonly Demand[]): void {
  for (const demand of demands) {
    while (plan.waiting.has(demand) && placeOne(problem, plan, demand, plan.bought));
  }
}

const hostnameCountersOf = ({ affinities }: Demand) =>
  affinities.flatMap(({ counters }) => counters).filter(({ key }) => key === LABEL.hostname);

export const needsCompanion = (demand: Demand): boolean => hostnameCountersOf(demand).length > 0;

/** Where the pod has nobody to join, first brings a waiting companion to a node with room to grow. */
function placeWithCompanion(
  problem: PackingProblem,
  plan: Placement,
  demand: Demand,
  chain: readonly Demand[],
): boolean {
  if (placeOne(problem, plan, demand, chain.length > 0 && !needsCompanion(demand) ? [] : plan.bought)) return true;
  const wanted = hostnameCountersOf(demand);
  const isCompanion = (other: Demand) =>
    other !== demand && !chain.includes(other) && other.countedBy.some((each) => wanted.includes(each));
  return [...plan.waiting.keys()].filter(isCompanion).some(
    (other) =>
      // An earlier try may have placed its last pod, as the companion of a companion.
      plan.waiting.has(other) &&
      placeWithCompanion(problem, plan, other, [...chain, demand]) &&
      placeOne(problem, plan, demand, plan.bought),
  );
}

/** Pods that must share a node go first. Packed with the rest, their companions would leave them no room. */
export function placeCompanions(problem: PackingProblem, plan: Placement, demands: readonly Demand[]): void {
  for (const demand of demands.filter(needsCompanion)) {
    while (plan.waiting.has(demand) && placeWithCompanion(problem, plan, demand, []));
  }
}
