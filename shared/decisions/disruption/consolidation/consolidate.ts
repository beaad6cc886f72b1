import { sumBy } from '../../../model/ranking.ts';
import { type EpochMs, MINUTE_MS, SECOND_MS } from '../../../model/time.ts';
import { type Candidate, podsOf } from '../fleet.ts';
import { type Hold, isHold } from '../kept.ts';
import { type Slack, strandedHold } from '../rehome.ts';
import type { Slate } from '../slate.ts';
import { appraise, type Bargain, isSpot } from './appraise.ts';
import { strandedTogether } from './ensemble.ts';
import { pettyFinder } from './petty.ts';
import { bufferHold, turnHolds, unripeHold } from './ripeness.ts';
import { SLACKS, worthASecondLook } from './second-look.ts';
import { type Lot, shortlist } from './shortlist.ts';

const DEFAULT_MAX_STEPS = 40_000;
/** How far into its steps a pass may be when it stops each kind of trial. The rest is for choosing. */
const SHARE = { singles: 0.45, groups: 0.6, slack: 0.95 };
/** In a cluster too large for one pass, this many of the most promising always get a look, and the rest take turns. */
const ALWAYS_TRIED = 30;

/** A search that finds nothing is not repeated at once: about a minute for 100 nodes, and no wait for a few. */
const REST_MS_PER_STEP = 5;
const SHORTEST_REST_MS = 10 * SECOND_MS;
export const LONGEST_REST_MS = DEFAULT_MAX_STEPS * REST_MS_PER_STEP;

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
  readonly slate: Slate;
  readonly maxSteps: number;
  steps: number;
  /** Why each node that was tried by itself cannot go by itself. */
  readonly verdicts: Map<Candidate, Hold>;
  /** The nodes of each lot that would save enough on paper, but leave a pod without a place. */
  readonly stranding: Set<readonly Candidate[]>;
}

/** Finds moves that lower the bill, and makes those that save most for each pod evicted. Gives when to search next. */
export function consolidate(slate: Slate, nodes: readonly Candidate[], limits: SearchLimits): EpochMs | undefined {
  const { maxSteps = DEFAULT_MAX_STEPS, nextSearchAt: until = 0 } = limits;
  const resting = until > slate.now ? { ...OUT_OF_STEPS, reason: 'It was looked at a moment ago.', until } : undefined;
  const turns = turnHolds(slate);
  for (const node of nodes) {
    const hold = unripeHold(slate, node) ?? turns.get(node.policy) ?? resting;
    if (hold) slate.keep(node, hold);
  }
  const ripe = nodes.filter(slate.isOpen);
  if (ripe.length === 0) return undefined;

  const search: Search = { slate, maxSteps, steps: 0, verdicts: new Map(), stranding: new Set() };
  const { singles, groups } = shortlist(slate.floor().planner, ripe);
  const canMerge = (node: Candidate): boolean => slate.settings.spotToSpotConsolidation || !isSpot(node);
  const merged = groups(canMerge);
  choose(search, [
    ...explore(search, inRotation(singles, slate.now), SHARE.singles),
    ...explore(search, merged, SHARE.groups),
  ]);
  if (ripe.every(slate.isOpen)) {
    const stranding = [...singles, ...merged].filter(({ nodes }) => search.stranding.has(nodes));
    choose(
      search,
      worthASecondLook(stranding).flatMap(({ nodes }) => tryWithSlack(search, nodes) ?? []),
    );
  }

  for (const node of ripe.filter(slate.isOpen)) {
    const buffered = node.movable.length === 0 ? bufferHold(slate, node) : undefined;
    slate.keep(node, buffered ?? search.verdicts.get(node) ?? slate.clash([node], 'Underutilized') ?? OUT_OF_STEPS);
  }
  const restMs = search.steps * REST_MS_PER_STEP;
  return ripe.every((node) => slate.holds.has(node)) && restMs >= SHORTEST_REST_MS ? slate.now + restMs : undefined;
}

function inRotation(lots: readonly Lot[], now: number): Lot[] {
  const rest = lots.slice(ALWAYS_TRIED);
  const start = (Math.floor(now / MINUTE_MS) * ALWAYS_TRIED) % Math.max(1, rest.length);
  return [...lots.slice(0, ALWAYS_TRIED), ...rest.slice(start), ...rest.slice(0, start)];
}

const explore = (search: Search, lots: readonly Lot[], share: number): Bargain[] =>
  lots.flatMap(({ nodes }) => (search.steps < search.maxSteps * share && tryOut(search, nodes)) || []);

function tryOut(search: Search, nodes: readonly Candidate[], slack?: Slack): Bargain | undefined {
  const { slate } = search;
  const clash = slate.clash(nodes, 'Underutilized');
  // Beyond its pods, a what-if has a fixed cost, and one for the nodes that it looks through.
  if (!clash) search.steps += podsOf(nodes).length + 50 + slate.fleet.members.length / 20;
  const outcome = clash ?? appraise(slate, nodes, slack);
  if (!isHold(outcome)) return outcome;
  // The reason that a node is given is the one that its tightest plan met.
  return slack ? undefined : refuse(search, nodes, outcome);
}

/** kube-scheduler spreads what a plan packs, so a large saving may be within reach only with some room left over. */
function tryWithSlack(search: Search, nodes: readonly Candidate[]): Bargain | undefined {
  for (const slack of SLACKS) {
    const bargain = search.steps < search.maxSteps * SHARE.slack ? tryOut(search, nodes, slack) : undefined;
    if (bargain && !strandedTogether(search.slate.floor().planner, [], bargain.move)) return bargain;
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
function choose(search: Search, offered: readonly Bargain[]): void {
  const { slate } = search;
  const bargains = offered.toSorted((a, b) => b.merit - a.merit);
  const pettyHold = pettyFinder(slate, bargains, [...search.verdicts.keys()]);
  const before = slate.floor().freeze();
  const chosen = () => slate.moves.filter(({ reason, forced }) => reason === 'Underutilized' && !forced);

  function objection(bargain: Bargain): Hold | undefined {
    const others = chosen().filter((move) => !bargain.absorbs.includes(move));
    // kube-scheduler weighs from 100 to 500 nodes for each pod, and so does a replay of it.
    const nodes = slate.fleet.members.length;
    const breadth = Math.min(Math.max(1, nodes / 100), 5);
    search.steps += nodes / 10 + (breadth * sumBy([...others, bargain.move], ({ evictions }) => evictions)) / 4;
    const stranded = strandedTogether(chosen().length > 0 ? before() : slate.floor().planner, others, bargain.move);
    return stranded && strandedHold(stranded);
  }

  for (const found of bargains) {
    if (search.steps >= search.maxSteps) break;
    if (!found.nodes.every(slate.isOpen)) continue;
    const bargain = pettyHold(found) || chosen().length === 0 ? found : tryOut(search, found.nodes, found.slack);
    const hold = bargain && (pettyHold(bargain) ?? objection(bargain));
    if (hold) refuse(search, found.nodes, hold);
    else if (bargain) slate.accept(bargain.move, bargain.schedule, bargain.absorbs);
  }
}
