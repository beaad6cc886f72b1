import { sumBy } from '../../../../shared/model/ranking.ts';
import { type EpochMs, MINUTE_MS } from '../../../../shared/model/time.ts';
import { CONSOLIDATION } from '../../../../shared/scheduling/tuning.ts';
import { changesSlowly } from '../demand-trend.ts';
import type { DisruptionPlan } from '../disruption-plan.ts';
import { type Candidate, podsOf, totalPrice } from '../inventory.ts';
import { type Hold, isHold } from '../kept.ts';
import { type Slack, strandedHold } from '../rehome.ts';
import { strandedTogether } from './combined-moves.ts';
import { bufferHold, ineligibleHold, turnHolds } from './eligibility.ts';
import { type ConsolidationOption, evaluate, isSpot } from './evaluate.ts';
import { firstRoundOf, withFirstRound } from './merge-in-rounds.ts';
import { paybackHold } from './payback.ts';
import { savingPerEvictionCheck } from './saving-per-eviction.ts';
import { type NodeSet, shortlist, worthReplanning } from './shortlist.ts';

export const LONGEST_REST_MS = CONSOLIDATION.maxSteps * CONSOLIDATION.restMsPerStep;

const OUT_OF_STEPS: Hold = {
  code: 'SearchLimit',
  reason: 'This pass spent its search on nodes that promised more.',
  passing: true,
};

export interface SearchLimits {
  readonly maxSteps?: number;
  readonly nextSearchAt?: EpochMs;
}

interface Search {
  readonly plan: DisruptionPlan;
  readonly maxSteps: number;
  steps: number;
  /** Why each node that was tried by itself cannot go by itself. */
  readonly verdicts: Map<Candidate, Hold>;
  /** The nodes of each set that would save enough on paper, but leave a pod without a place. */
  readonly stranding: Set<readonly Candidate[]>;
}

/** Finds moves that lower the bill, and makes those that save most for each pod evicted. Gives when to search next. */
export function consolidate(
  plan: DisruptionPlan,
  nodes: readonly Candidate[],
  limits: SearchLimits,
): EpochMs | undefined {
  const { maxSteps = CONSOLIDATION.maxSteps, nextSearchAt: until = 0 } = limits;
  const recentlySearched =
    until > plan.now ? { ...OUT_OF_STEPS, reason: 'It was looked at a moment ago.', until } : undefined;
  const turns = turnHolds(plan);
  for (const node of nodes) {
    const hold = ineligibleHold(plan, node) ?? turns.get(node.policy) ?? recentlySearched;
    if (hold) plan.keep(node, hold);
  }
  const eligible = nodes.filter(plan.isOpen);
  if (eligible.length === 0) return undefined;

  const search: Search = { plan, maxSteps, steps: 0, verdicts: new Map(), stranding: new Set() };
  const { singles, groups, smallest } = shortlist(plan.freeRoom().planner, eligible);
  const canMerge = (node: Candidate): boolean => plan.settings.spotToSpotConsolidation || !isSpot(node);
  const isSlow = (node: Candidate): boolean => changesSlowly(plan.demand, node.policy.name, plan.now);
  const merged = [...smallest((node) => canMerge(node) && isSlow(node)), ...groups(canMerge)];
  choose(search, [
    ...explore(search, inRotation(singles, plan.now), CONSOLIDATION.stepShares.singles),
    ...explore(search, merged, CONSOLIDATION.stepShares.groups),
  ]);
  if (eligible.every(plan.isOpen)) {
    const stranding = [...singles, ...merged].filter(({ nodes }) => search.stranding.has(nodes));
    const roomier = worthReplanning(stranding).flatMap(({ nodes }) => tryWithSlack(search, nodes) ?? []);
    choose(search, roomier);
  }

  for (const node of eligible.filter(plan.isOpen)) {
    const buffered = node.movable.length === 0 ? bufferHold(plan, node) : undefined;
    plan.keep(node, buffered ?? search.verdicts.get(node) ?? plan.conflict([node], 'Underutilized') ?? OUT_OF_STEPS);
  }
  const restMs = search.steps * CONSOLIDATION.restMsPerStep;
  return eligible.every((node) => plan.holds.has(node)) && restMs >= CONSOLIDATION.shortestRestMs
    ? plan.now + restMs
    : undefined;
}

function inRotation(sets: readonly NodeSet[], now: number): NodeSet[] {
  const rest = sets.slice(CONSOLIDATION.alwaysTried);
  const start = (Math.floor(now / MINUTE_MS) * CONSOLIDATION.alwaysTried) % Math.max(1, rest.length);
  return [...sets.slice(0, CONSOLIDATION.alwaysTried), ...rest.slice(start), ...rest.slice(0, start)];
}

const explore = (search: Search, sets: readonly NodeSet[], share: number): ConsolidationOption[] =>
  sets.flatMap(({ nodes }) => (search.steps < search.maxSteps * share && tryOut(search, nodes)) || []);

function tryOut(search: Search, nodes: readonly Candidate[], slack?: Slack): ConsolidationOption | undefined {
  const { plan } = search;
  const first = firstRoundOf(plan, nodes);
  const conflict = plan.conflict(first, 'Underutilized') ?? paybackHold(plan, nodes, totalPrice(nodes));
  // Beyond its pods, a what-if has a fixed cost, and one for the nodes that it looks through.
  if (!conflict) search.steps += podsOf(nodes).length + 50 + plan.inventory.members.length / 20;
  const outcome = conflict ?? evaluate(plan, nodes, slack);
  if (!isHold(outcome)) return withFirstRound(outcome, first);
  // The reason that a node is given is the one that its tightest plan met.
  return slack ? undefined : refuse(search, nodes, outcome);
}

/** kube-scheduler spreads what a plan packs, so a large saving may be within reach only with some room left over. */
function tryWithSlack(search: Search, nodes: readonly Candidate[]): ConsolidationOption | undefined {
  for (const slack of CONSOLIDATION.slacks) {
    const option =
      search.steps < search.maxSteps * CONSOLIDATION.stepShares.slack ? tryOut(search, nodes, slack) : undefined;
    if (option && !strandedTogether(search.plan.freeRoom().planner, [], option.move)) return option;
  }
  return undefined;
}

function refuse({ verdicts, stranding }: Search, nodes: readonly Candidate[], hold: Hold): undefined {
  const [node, ...others] = nodes;
  if (hold.code === 'WouldStrandPods') stranding.add(nodes);
  if (node && others.length === 0) verdicts.set(node, hold);
  return undefined;
}

/** Each move takes room that the next was counting on, so every one after the first is worked out again. */
function choose(search: Search, offered: readonly ConsolidationOption[]): void {
  const { plan } = search;
  const options = offered.toSorted((a, b) => b.merit - a.merit);
  const tooManyEvictions = savingPerEvictionCheck(plan, options, [...search.verdicts.keys()]);
  const before = plan.freeRoom().freeze();
  const chosen = () => plan.moves.filter(({ reason, forced }) => reason === 'Underutilized' && !forced);

  function strandingHold(option: ConsolidationOption): Hold | undefined {
    const others = chosen().filter((move) => !option.absorbs.includes(move));
    // kube-scheduler weighs from 100 to 500 nodes for each pod, and so does a replay of it.
    const nodes = plan.inventory.members.length;
    const breadth = Math.min(Math.max(1, nodes / 100), 5);
    search.steps += nodes / 10 + (breadth * sumBy([...others, option.move], ({ evictions }) => evictions)) / 4;
    const stranded = strandedTogether(chosen().length > 0 ? before() : plan.freeRoom().planner, others, option.move);
    return stranded && strandedHold(stranded);
  }

  for (const found of options) {
    if (search.steps >= search.maxSteps) break;
    if (!found.nodes.every(plan.isOpen)) continue;
    const option = tooManyEvictions(found) || chosen().length === 0 ? found : tryOut(search, found.nodes, found.slack);
    const hold = option && (tooManyEvictions(option) ?? strandingHold(option));
    if (hold) refuse(search, found.nodes, hold);
    else if (option) plan.accept(option.move, option.schedule, option.absorbs);
  }
}
