import { LABEL } from '../../model/labels.ts';
import { memo } from '../../model/memo.ts';
import { type Random, seededRandom, shuffled } from '../../model/random.ts';
import { waveOf } from '../../model/waves.ts';
import { CPU, MEMORY } from '../snapshot/vector.ts';
import { type Demand, loosest } from './demand.ts';
import { type Bin, hasRoomFor, type NewBin, type Placement } from './placement.ts';
import type { PackingProblem } from './problem.ts';

/** One way in which a scale-up might unfold. */
export interface Arrival {
  /** Zero keeps the pods in the order given. Any other shuffles their workloads. */
  readonly seed: number;
  /** The bought bins open wave by wave, as those of a scale-up do. Otherwise all are there from the start. */
  readonly inWaves?: boolean;
}

const TOP_SCORE = 100;
const SPREAD_WEIGHT = 2;
const PREFERENCE_SCORE = 2 * TOP_SCORE;
/** The default constraints' maxSkew less one, which is 2 for hostnames and 4 for zones. */
const SPREAD_OFFSET = 6;
/** The controller manager creates pods for about this many workloads at once. */
const WORKLOADS_AT_ONCE = 5;
const SPREAD_BY_DEFAULT: ReadonlySet<string> = new Set([
  'Deployment',
  'ReplicaSet',
  'StatefulSet',
  'ReplicationController',
]);

/** One entry for each waiting pod: by priority, then workload by workload, with neighbours interleaved. */
function queueOf(plan: Placement, seed: number, random: Random): Demand[] {
  const waiting = seed === 0 ? [...plan.waiting] : shuffled([...plan.waiting], random);
  const overlap = seed === 0 ? 0 : WORKLOADS_AT_ONCE;
  return waiting
    .flatMap(([demand, count], index) =>
      Array.from({ length: count }, () => ({ demand, at: index + overlap * random() })),
    )
    .sort((a, b) => b.demand.group.shape.priority - a.demand.group.shape.priority || a.at - b.at)
    .map(({ demand }) => demand);
}

/** In a large cluster the scheduler stops looking once it has found this many nodes that fit. */
const enoughOf = (nodes: number): number => Math.max(100, (nodes * Math.max(5, 50 - nodes / 125)) / 100);

/** LeastAllocated plus BalancedAllocation. */
function resourceScore({ free, size, option }: Bin, { requests }: Demand): number {
  const allocatable = option?.offer.type.allocatable;
  const cpu = ((free[CPU] ?? 0) - (requests[CPU] ?? 0)) / (allocatable?.cpu ?? size[CPU] ?? 1);
  const memory = ((free[MEMORY] ?? 0) - (requests[MEMORY] ?? 0)) / (allocatable?.memory ?? size[MEMORY] ?? 1);
  return Math.floor((TOP_SCORE * (cpu + memory)) / 2) + Math.floor(TOP_SCORE * (1 - Math.abs(cpu - memory) / 2));
}

interface ScoredNode {
  readonly bin: Bin;
  readonly index: number;
  readonly zone: number;
}

/** How many of one workload's pods each node and zone has. */
interface Siblings {
  readonly byNode: Map<number, number>;
  readonly byZone: number[];
}

/** A model of kube-scheduler's default profile: the same filters, the scores that matter, and random ties. */
class Scheduler {
  readonly #problem: PackingProblem;
  readonly #plan: Placement;
  readonly #random: Random;
  readonly #candidates: readonly ScoredNode[];
  readonly #nodesByName: ReadonlyMap<string, ScoredNode>;
  readonly #zones = new Map<string | undefined, number>();
  readonly #siblings = new Map<Demand, Siblings>();
  #next = 0;
  /** Nodes from this index on have not registered yet. */
  arrived: number;
  steps = 0;

  constructor(problem: PackingProblem, plan: Placement, bought: readonly Bin[], random: Random) {
    this.#problem = problem;
    this.#plan = plan;
    this.#random = random;
    this.#candidates = [...plan.standing, ...bought].map((bin, index) => ({
      bin,
      index,
      zone: memo(this.#zones, bin.node.label(LABEL.zone), () => this.#zones.size),
    }));
    this.#nodesByName = new Map(this.#candidates.map((candidate) => [candidate.bin.name, candidate]));
    this.arrived = plan.standing.length;
  }

  schedule(preferred: Demand): boolean {
    const demand = loosest(preferred);
    const candidates = this.#filter(demand);
    if (candidates.length === 0) return false;
    const siblings = this.#siblingsOf(demand);
    const scores = siblings && candidates.length > 1 ? this.#spreadScores(candidates, siblings) : [];
    const topologyCheck = preferred === demand ? undefined : this.#plan.topologyCheck(preferred);
    let best: ScoredNode | undefined;
    let highest = -Infinity;
    for (let at = 0; at < candidates.length; at++) {
      const candidate = candidates[at];
      if (!candidate) continue;
      const { bin } = candidate;
      const bonus = topologyCheck?.(bin.node, bin.name) && preferred.filter.admits(bin.node) ? PREFERENCE_SCORE : 0;
      const score = resourceScore(bin, demand) + (scores[at] ?? 0) + bonus + this.#random();
      if (score > highest) [best, highest] = [candidate, score];
    }
    if (!best) return false;
    this.#plan.put(preferred, best.bin);
    if (siblings) addSibling(siblings, best);
    return true;
  }

  #filter(demand: Demand): ScoredNode[] {
    const topologyCheck = this.#plan.topologyCheck(demand);
    const enough = enoughOf(this.arrived);
    const found: ScoredNode[] = [];
    let looked = 0;
    for (; looked < this.arrived && found.length < enough; looked++) {
      const candidate = this.#candidates[(this.#next + looked) % this.arrived];
      if (candidate && hasRoomFor(candidate.bin, demand) && topologyCheck(candidate.bin.node, candidate.bin.name))
        found.push(candidate);
    }
    this.#next = (this.#next + looked) % Math.max(1, this.arrived);
    this.steps += looked + 2 * found.length + 20;
    return found;
  }

  /** A workload with no constraints of its own is spread over nodes and zones by default. */
  #siblingsOf(demand: Demand): Siblings | undefined {
    const { shape, pods } = demand.group;
    if (shape.spreads.length > 0 || !SPREAD_BY_DEFAULT.has(pods[0]?.owner?.kind ?? '')) return undefined;
    return memo(this.#siblings, demand, () => {
      const siblings = { byNode: new Map(), byZone: Array.from(this.#zones, () => 0) };
      this.#problem.snapshot.podIndex.forEachBoundPod({ shapes: new Set([shape]) }, (stateNode) => {
        const candidate = this.#nodesByName.get(stateNode.name);
        if (candidate) addSibling(siblings, candidate);
      });
      return siblings;
    });
  }

  #spreadScores(candidates: readonly ScoredNode[], { byNode, byZone }: Siblings): number[] {
    const [perNode, perZone] = [Math.log(candidates.length + 2), Math.log(this.#zones.size + 2)];
    const rawScores = candidates.map(({ index, zone }) =>
      Math.round((byNode.get(index) ?? 0) * perNode + (byZone[zone] ?? 0) * perZone + SPREAD_OFFSET),
    );
    let [least, most] = [Infinity, 0];
    for (const each of rawScores) {
      least = Math.min(least, each);
      most = Math.max(most, each);
    }
    return rawScores.map((each) => SPREAD_WEIGHT * Math.floor((TOP_SCORE * (most + least - each)) / most));
  }
}

function addSibling({ byNode, byZone }: Siblings, { index, zone }: ScoredNode): void {
  byNode.set(index, (byNode.get(index) ?? 0) + 1);
  byZone[zone] = (byZone[zone] ?? 0) + 1;
}

/** Places the placement's waiting pods as kube-scheduler would. Gives the steps taken. */
export function replay(problem: PackingProblem, plan: Placement, { seed, inWaves }: Arrival): number {
  const random = seededRandom(seed);
  const waveOfBin = ({ option }: NewBin) => (inWaves ? waveOf(option.offer.room) : 0);
  const waves = [...Map.groupBy(shuffled(plan.bought, random), waveOfBin)].sort(([a], [b]) => a - b);
  const inOrder = waves.flatMap(([, bins]) => bins);
  const scheduler = new Scheduler(problem, plan, inOrder, random);
  let queue = queueOf(plan, seed, random);
  plan.countsBuyableDomains = false;
  for (const [, bins] of waves.length > 0 ? waves : [[0, []] as const]) {
    scheduler.arrived += bins.length;
    for (let before = Infinity; queue.length > 0 && queue.length < before; ) {
      before = queue.length;
      // Until some other pod is placed, a pod fares no better than the last one like it.
      const refused = new Set<Demand>();
      queue = queue.filter((demand) => {
        if (refused.has(demand) || !scheduler.schedule(demand)) return refused.add(demand);
        if (refused.size > 0) refused.clear();
        return false;
      });
    }
  }
  return scheduler.steps;
}
