import { groupBy } from '../model/group-by.ts';
import { LABEL } from '../model/labels.ts';
import { memo } from '../model/memo.ts';
import { type Random, seededRandom, shuffled } from '../model/random.ts';
import { waveOf } from '../model/waves.ts';
import { type Board, type Host, hasRoomFor, type NewHost } from './problem/board.ts';
import { loosest, type Need } from './problem/need.ts';
import type { Problem } from './problem/problem.ts';
import { CPU, MEMORY } from './problem/vector.ts';

/** One way in which a scale-up might unfold. */
export interface Arrival {
  /** Zero keeps the pods in the order given. Any other shuffles their workloads. */
  readonly seed: number;
  /** The bought hosts open wave by wave, as those of a scale-up do. Otherwise all are there from the start. */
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
function queueOf(board: Board, seed: number, random: Random): Need[] {
  const waiting = seed === 0 ? [...board.waiting] : shuffled([...board.waiting], random);
  const overlap = seed === 0 ? 0 : WORKLOADS_AT_ONCE;
  return waiting
    .flatMap(([need, count], index) => Array.from({ length: count }, () => ({ need, at: index + overlap * random() })))
    .sort((a, b) => b.need.group.shape.priority - a.need.group.shape.priority || a.at - b.at)
    .map(({ need }) => need);
}

/** In a large cluster the scheduler stops looking once it has found this many nodes that fit. */
const enoughOf = (nodes: number): number => Math.max(100, (nodes * Math.max(5, 50 - nodes / 125)) / 100);

/** LeastAllocated plus BalancedAllocation. */
function resourceScore({ free, size, blueprint }: Host, { requests }: Need): number {
  const allocatable = blueprint?.offer.type.allocatable;
  const cpu = ((free[CPU] ?? 0) - (requests[CPU] ?? 0)) / (allocatable?.cpu ?? size[CPU] ?? 1);
  const memory = ((free[MEMORY] ?? 0) - (requests[MEMORY] ?? 0)) / (allocatable?.memory ?? size[MEMORY] ?? 1);
  return Math.floor((TOP_SCORE * (cpu + memory)) / 2) + Math.floor(TOP_SCORE * (1 - Math.abs(cpu - memory) / 2));
}

interface Seat {
  readonly host: Host;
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
  readonly #problem: Problem;
  readonly #board: Board;
  readonly #random: Random;
  readonly #seats: readonly Seat[];
  readonly #seatsByName: ReadonlyMap<string, Seat>;
  readonly #zones = new Map<string | undefined, number>();
  readonly #siblings = new Map<Need, Siblings>();
  #next = 0;
  /** Seats from this index on have not registered yet. */
  arrived: number;
  steps = 0;

  constructor(problem: Problem, board: Board, bought: readonly Host[], random: Random) {
    this.#problem = problem;
    this.#board = board;
    this.#random = random;
    this.#seats = [...board.standing, ...bought].map((host, index) => ({
      host,
      index,
      zone: memo(this.#zones, host.node.label(LABEL.zone), () => this.#zones.size),
    }));
    this.#seatsByName = new Map(this.#seats.map((seat) => [seat.host.name, seat]));
    this.arrived = board.standing.length;
  }

  schedule(preferred: Need): boolean {
    const need = loosest(preferred);
    const seats = this.#filter(need);
    if (seats.length === 0) return false;
    const siblings = this.#siblingsOf(need);
    const scores = siblings && seats.length > 1 ? this.#spreadScores(seats, siblings) : [];
    const gate = preferred === need ? undefined : this.#board.gate(preferred);
    let best: Seat | undefined;
    let highest = Number.NEGATIVE_INFINITY;
    for (let at = 0; at < seats.length; at++) {
      const seat = seats[at];
      if (!seat) continue;
      const { host } = seat;
      const bonus = gate?.(host.node, host.name) && preferred.reach.admits(host.node) ? PREFERENCE_SCORE : 0;
      const score = resourceScore(host, need) + (scores[at] ?? 0) + bonus + this.#random();
      if (score > highest) [best, highest] = [seat, score];
    }
    if (!best) return false;
    this.#board.put(preferred, best.host);
    if (siblings) addSibling(siblings, best);
    return true;
  }

  #filter(need: Need): Seat[] {
    const gate = this.#board.gate(need);
    const enough = enoughOf(this.arrived);
    const found: Seat[] = [];
    let looked = 0;
    for (; looked < this.arrived && found.length < enough; looked++) {
      const seat = this.#seats[(this.#next + looked) % this.arrived];
      if (seat && hasRoomFor(seat.host, need) && gate(seat.host.node, seat.host.name)) found.push(seat);
    }
    this.#next = (this.#next + looked) % Math.max(1, this.arrived);
    this.steps += looked + 2 * found.length + 20;
    return found;
  }

  /** A workload with no constraints of its own is spread over nodes and zones by default. */
  #siblingsOf(need: Need): Siblings | undefined {
    const { shape, pods } = need.group;
    if (shape.spreads.length > 0 || !SPREAD_BY_DEFAULT.has(pods[0]?.owner?.kind ?? '')) return undefined;
    return memo(this.#siblings, need, () => {
      const siblings = { byNode: new Map(), byZone: Array.from(this.#zones, () => 0) };
      this.#problem.cluster.census.forEachResident({ shapes: new Set([shape]) }, (site) => {
        const seat = this.#seatsByName.get(site.name);
        if (seat) addSibling(siblings, seat);
      });
      return siblings;
    });
  }

  #spreadScores(seats: readonly Seat[], { byNode, byZone }: Siblings): number[] {
    const [perNode, perZone] = [Math.log(seats.length + 2), Math.log(this.#zones.size + 2)];
    const crowding = seats.map(({ index, zone }) =>
      Math.round((byNode.get(index) ?? 0) * perNode + (byZone[zone] ?? 0) * perZone + SPREAD_OFFSET),
    );
    let [least, most] = [Number.POSITIVE_INFINITY, 0];
    for (const each of crowding) {
      least = Math.min(least, each);
      most = Math.max(most, each);
    }
    return crowding.map((each) => SPREAD_WEIGHT * Math.floor((TOP_SCORE * (most + least - each)) / most));
  }
}

function addSibling({ byNode, byZone }: Siblings, { index, zone }: Seat): void {
  byNode.set(index, (byNode.get(index) ?? 0) + 1);
  byZone[zone] = (byZone[zone] ?? 0) + 1;
}

/** Places the board's waiting pods as kube-scheduler would. Gives the steps taken. */
export function replay(problem: Problem, board: Board, { seed, inWaves }: Arrival): number {
  const random = seededRandom(seed);
  const waveOfHost = ({ blueprint }: NewHost) => (inWaves ? waveOf(blueprint.offer.room) : 0);
  const waves = [...groupBy(shuffled(board.bought, random), waveOfHost)].sort(([a], [b]) => a - b);
  const scheduler = new Scheduler(
    problem,
    board,
    waves.flatMap(([, hosts]) => hosts),
    random,
  );
  let queue = queueOf(board, seed, random);
  board.countsBuyableDomains = false;
  for (const [, hosts] of waves.length > 0 ? waves : [[0, []] as const]) {
    scheduler.arrived += hosts.length;
    for (let before = Number.POSITIVE_INFINITY; queue.length > 0 && queue.length < before; ) {
      before = queue.length;
      // Until some other pod is placed, a pod fares no better than the last one like it.
      const refused = new Set<Need>();
      queue = queue.filter((need) => {
        if (refused.has(need) || !scheduler.schedule(need)) return refused.add(need);
        if (refused.size > 0) refused.clear();
        return false;
      });
    }
  }
  return scheduler.steps;
}
