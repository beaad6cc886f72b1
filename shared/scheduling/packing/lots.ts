import { groupBy } from '../../model/group-by.ts';
import { LABEL } from '../../model/labels.ts';
import { memo } from '../../model/memo.ts';
import { allMinBy, minBy } from '../../model/ranking.ts';
import { type Blueprint, rankOf } from '../problem/blueprints.ts';
import { type Board, hasRoomFor } from '../problem/board.ts';
import type { Need } from '../problem/need.ts';
import type { Problem } from '../problem/problem.ts';
import { dominantShare, fits, type Vector } from '../problem/vector.ts';
import { tightestHost } from './fill.ts';
import type { Detail } from './steps.ts';

/** One way to shop. */
export interface Style {
  /** The blueprints that it would rather use. A pod that fits none of them may use any. */
  prefers(blueprint: Blueprint): boolean;
  /** Pods that could go to any zone are shared out between the zones in use. */
  readonly evensZones: boolean;
  /** By axis: nodes are chosen as if pods asked for this many times as much. */
  readonly padding: Vector;
  /** A sliver more room is worth its price only to pods of a few sizes, for which it may mean one more on each node. */
  readonly skipsNearTwins: boolean;
  readonly detail: Detail;
}

/** Blueprints that are equally good for the pods of one reach, in one domain of each key that they care about. */
export interface Shelf {
  /** Empty for pods that care about no key. */
  readonly domain: string;
  readonly rank: number;
  readonly blueprints: readonly Blueprint[];
}

/** Pods of one need that are meant for one shelf. */
export interface Lot {
  readonly need: Need;
  readonly shelf: Shelf;
  count: number;
}

/** One pod's turn. With no lot, it is meant for room that is there already. */
export interface Turn {
  readonly need: Need;
  readonly lot?: Lot;
}

interface Opening {
  readonly shelf: Shelf;
  /** Stands for the shelf when a rule is checked. */
  readonly sample: Blueprint;
  /** What the pod's share of a node costs at best. */
  readonly cost: number;
}

/** Domains whose prices are this close count as equal, so that load is shared between them. */
const SAME_PRICE = 1.05;
/** Half of all blueprints have a twin with at least this much of their room, for at most this much of their price. */
const NEAR_TWIN = { room: 0.96, cost: 0.95 };

function shareCostOn({ room, cost }: Blueprint, requests: Vector): number {
  const share = dominantShare(requests, room);
  return share <= 1 ? cost * share : Number.POSITIVE_INFINITY;
}

class Shelves {
  readonly #blueprints: readonly Blueprint[];
  readonly #style: Style;
  readonly #shelves = new Map<string, Shelf[][]>();
  readonly #openings = new Map<string, Opening[]>();

  constructor(blueprints: readonly Blueprint[], style: Style) {
    this.#blueprints = blueprints;
    this.#style = style;
  }

  /** For each domain, the best shelf that has room for the pod. */
  openingsFor(need: Need): Opening[] {
    const { reach, ruleKeys, requests } = need;
    return memo(this.#openings, `${reach.id} ${ruleKeys} ${requests}`, () =>
      this.#byDomain(need).flatMap((shelves) => {
        const shelf = shelves.find(({ blueprints }) => blueprints.some(({ room }) => fits(requests, room)));
        const sample = shelf && minBy(shelf.blueprints, (each) => shareCostOn(each, requests));
        return shelf && sample ? [{ shelf, sample, cost: shareCostOn(sample, requests) }] : [];
      }),
    );
  }

  #preferredOf(all: readonly Blueprint[]): Blueprint[] {
    const { prefers, skipsNearTwins } = this.#style;
    const kept: Blueprint[] = [];
    for (const each of all.filter(prefers)) {
      const least = each.room.map((amount) => amount * NEAR_TWIN.room);
      const isTwin = ({ cost, room }: Blueprint) => cost <= each.cost * NEAR_TWIN.cost && fits(least, room);
      if (!skipsNearTwins || !kept.some(isTwin)) kept.push(each);
    }
    return kept;
  }

  #byDomain({ reach, ruleKeys }: Need): Shelf[][] {
    const keys = this.#style.evensZones ? [...new Set([...ruleKeys, LABEL.zone])] : ruleKeys;
    return memo(this.#shelves, `${reach.id} ${keys}`, () => {
      const usable = this.#blueprints.filter((each) => rankOf(reach, each) < Infinity);
      const byDomain = groupBy(usable, ({ offer }) => keys.map((key) => offer.label(key)).join());
      return [...byDomain].map(([domain, inDomain]) =>
        [...groupBy(inDomain, (each) => rankOf(reach, each))]
          .sort(([a], [b]) => a - b)
          .flatMap(([rank, all]) => [this.#preferredOf(all), all].map((blueprints) => ({ domain, rank, blueprints }))),
      );
    });
  }
}

/** By rank, then price. Then a domain that is in use, since a small plan is cheaper on fewer nodes, and then the emptiest. */
function chooseOpening(open: readonly Opening[], load: ReadonlyMap<string, number>): Opening | undefined {
  if (open.length < 2) return open[0];
  const ranked = allMinBy(open, ({ shelf }) => shelf.rank);
  const cheapest = Math.min(...ranked.map(({ cost }) => cost));
  const cheap = ranked.filter(({ cost }) => cost <= cheapest * SAME_PRICE);
  return minBy(cheap, ({ shelf }) => load.get(shelf.domain) ?? Number.MAX_VALUE);
}

/**
 * Works out in which zone, or other domain, each waiting pod will need room, by placing them on a copy of the board
 * that has endless nodes. The turns come in an order that the pods' rules allow.
 */
export function forecast(problem: Problem, board: Board, needs: readonly Need[], style: Style): Turn[] {
  const shelves = new Shelves(
    problem.blueprints().filter((each) => board.affords(each)),
    style,
  );
  const scratch = board.fork();
  const hosts = [...scratch.standing, ...scratch.bought];
  const lots = new Map<Need, Map<Shelf, Turn & { lot: Lot }>>();
  const load = new Map<string, number>();
  const turns: Turn[] = [];

  function takeTurns(need: Need): void {
    const openings = shelves.openingsFor(need);
    const size = problem.sizeOf(need.requests);
    const own = memo(lots, need, () => new Map<Shelf, Turn & { lot: Lot }>());
    const refused = problem.refusals.get(need.group);
    const roomy =
      need.ruleKeys.length > 0 ? hosts.filter((host) => hasRoomFor(host, need) && !refused?.has(host.name)) : [];
    while (scratch.waiting.has(need)) {
      const host = roomy.length > 0 && tightestHost(scratch, need, roomy);
      if (host) {
        scratch.put(need, host);
        turns.push({ need });
        continue;
      }
      const gate = scratch.gate(need);
      const name = `(turn ${turns.length})`;
      const opening = chooseOpening(
        openings.filter(({ sample }) => gate(sample.offer, name)),
        load,
      );
      if (!opening) return;
      const { shelf, sample } = opening;
      const turn = memo(own, shelf, () => ({ need, lot: { need, shelf, count: 0 } }));
      turn.lot.count++;
      turns.push(turn);
      scratch.wait(need, -1);
      if (need.pinnedKeys.length > 0) scratch.count(need, sample.offer, name, 1);
      load.set(shelf.domain, (load.get(shelf.domain) ?? 0) + size);
    }
  }

  for (let before = -1; turns.length > before; ) {
    before = turns.length;
    for (const need of needs) if (scratch.waiting.has(need)) takeTurns(need);
  }
  return turns;
}
