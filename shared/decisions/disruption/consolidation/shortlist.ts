import { groupBy } from '../../../model/group-by.ts';
import { LABEL } from '../../../model/labels.ts';
import { memo } from '../../../model/memo.ts';
import { sumResources } from '../../../model/resources.ts';
import type { Planner } from '../../../scheduling/planner.ts';
import { disruptionCost } from '../disruption-cost.ts';
import type { Candidate } from '../fleet.ts';
import type { Policy } from '../policy.ts';
import { type Load, type PriceGuide, priceGuide } from './price-guide.ts';

/** Nodes that might go together, with a guess at what that is worth. */
export interface Lot {
  readonly nodes: readonly Candidate[];
  readonly price: number;
  readonly load: Load;
  readonly cost: number;
  readonly saving: number;
}

const SEEDS = 24;
const PARTNERS = 32;
const LARGEST_GROUP = 4;
const BULK_SIZES = [2, 3, 4, 6, 8, 12, 16, 24];
/** The guide knows nothing of room on other nodes, so a group is tried on less than a move needs. */
const PROMISING_SHARE = 0.03;

const meritOf = ({ saving, cost }: Lot): number => saving / cost;
export const byMerit = (a: Lot, b: Lot): number => meritOf(b) - meritOf(a);

export interface Shortlist {
  /** Every node, the most wasteful for its pods first. */
  readonly singles: readonly Lot[];
  /** Sets of the nodes that `canMerge`, the most promising first. */
  groups(canMerge: (node: Candidate) => boolean): Lot[];
}

export function shortlist(planner: Planner, nodes: readonly Candidate[]): Shortlist {
  const requests = nodes.map(({ movable }) => sumResources(movable.map(({ shape }) => shape.requests)));
  const resources = Object.keys(sumResources(requests));
  const guides = new Map<Policy, PriceGuide>();

  function lotOf(members: readonly Candidate[], price: number, load: Load, cost: number): Lot {
    const [first] = members;
    const estimate = first ? memo(guides, first.policy, () => priceGuide(planner, first, resources))(load) : 0;
    return { nodes: members, price, load, cost, saving: price - Math.min(estimate, 2 * price) };
  }

  const join = (a: Lot, b: Lot): Lot =>
    lotOf(
      [...a.nodes, ...b.nodes],
      a.price + b.price,
      a.load.map((amount, index) => amount + (b.load[index] ?? 0)),
      a.cost + b.cost,
    );

  /** Adds whichever partner suits best, again and again: a node short of memory with one short of CPU, say. */
  function grow(seed: Lot, partners: readonly Lot[]): Lot[] {
    const grown: Lot[] = [];
    for (let lot: Lot | undefined = seed; lot && lot.nodes.length < LARGEST_GROUP; ) {
      const base: Lot = lot;
      const others = partners.filter(({ nodes: [node] }) => node && !base.nodes.includes(node));
      [lot] = others.map((partner) => join(base, partner)).sort(byMerit);
      if (lot) grown.push(lot);
    }
    return grown;
  }

  function inBulk(lots: readonly Lot[]): Lot[] {
    const grown = lots.slice(0, 1);
    for (const lot of lots.slice(1, BULK_SIZES.at(-1))) grown.push(join(grown.at(-1) ?? lot, lot));
    return grown.filter(
      (lot, index) => index > 0 && (BULK_SIZES.includes(lot.nodes.length) || index === lots.length - 1),
    );
  }

  const singles = nodes
    .map((node, index) => {
      const load = resources.map((name) => requests[index]?.[name] ?? 0);
      return lotOf([node], node.pricePerHour ?? 0, load, disruptionCost([node]));
    })
    .sort(byMerit);

  function groups(canMerge: (node: Candidate) => boolean): Lot[] {
    const lots = singles.filter((lot) => lot.nodes.every(canMerge));
    const poolOf = ({ nodes: [node] }: Lot) => node?.policy.name;
    // Pods that are tied to a zone can share a new node only with others of that zone.
    const zoneOf = (lot: Lot) => `${poolOf(lot)} ${lot.nodes[0]?.labels[LABEL.zone]}`;
    const circles = [lots, ...groupBy(lots, poolOf).values(), ...groupBy(lots, zoneOf).values()];
    const seeds = new Set(lots.slice(0, SEEDS));
    const found = circles.flatMap((circle) => [
      ...inBulk(circle),
      ...circle
        .filter((lot, index) => index === 0 || seeds.has(lot))
        .flatMap((seed) => grow(seed, circle.slice(0, PARTNERS))),
    ]);
    const keyOf = (lot: Lot): string =>
      lot.nodes
        .map(({ name }) => name)
        .sort()
        .join();
    const distinct = new Map(found.map((lot) => [keyOf(lot), lot]));
    return [...distinct.values()].filter(({ saving, price }) => saving >= price * PROMISING_SHARE).sort(byMerit);
  }

  return { singles, groups };
}
