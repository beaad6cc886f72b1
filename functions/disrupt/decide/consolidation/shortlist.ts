import { LABEL } from '../../../../shared/model/labels.ts';
import { memo } from '../../../../shared/model/memo.ts';
import { sumResources } from '../../../../shared/model/resources.ts';
import { disruptionCost } from '../../../../shared/scheduling/cost/eviction-cost.ts';
import type { Planner } from '../../../../shared/scheduling/planner.ts';
import { plus } from '../../../../shared/scheduling/snapshot/vector.ts';
import { CONSOLIDATION, TREND } from '../../../../shared/scheduling/tuning.ts';
import type { Candidate } from '../inventory.ts';
import { namesOf } from '../inventory.ts';
import type { Policy } from '../policy.ts';
import { type Load, type PriceGuide, priceGuide } from './price-guide.ts';

/** Nodes that might go together, with a guess at what that is worth. */
export interface NodeSet {
  readonly nodes: readonly Candidate[];
  readonly price: number;
  readonly load: Load;
  readonly cost: number;
  readonly saving: number;
}

const poolOf = ({ nodes: [node] }: NodeSet) => node?.policy.name;
const isPromising = ({ saving, price }: NodeSet): boolean => saving >= price * CONSOLIDATION.promisingShare;
const meritOf = ({ saving, cost }: NodeSet): number => saving / cost;
export const byMerit = (a: NodeSet, b: NodeSet): number => meritOf(b) - meritOf(a);

export interface Shortlist {
  /** Every node, the most wasteful for its pods first. */
  readonly singles: readonly NodeSet[];
  /** Sets of the nodes that `canMerge`, the most promising first. */
  groups(canMerge: (node: Candidate) => boolean): NodeSet[];
  /** For each pool, its nodes with the fewest pods, as many as would best fill larger ones. */
  smallest(canMerge: (node: Candidate) => boolean): NodeSet[];
}

export function shortlist(planner: Planner, nodes: readonly Candidate[]): Shortlist {
  const requests = nodes.map(({ movable }) => sumResources(movable.map(({ shape }) => shape.requests)));
  const resources = Object.keys(sumResources(requests));
  const guides = new Map<Policy, PriceGuide>();

  function setOf(members: readonly Candidate[], price: number, load: Load, cost: number): NodeSet {
    const [first] = members;
    const estimate = first ? memo(guides, first.policy, () => priceGuide(planner, first, resources))(load) : 0;
    return { nodes: members, price, load, cost, saving: price - Math.min(estimate, 2 * price) };
  }

  const join = (a: NodeSet, b: NodeSet): NodeSet =>
    setOf([...a.nodes, ...b.nodes], a.price + b.price, plus(a.load, b.load), a.cost + b.cost);

  /** Adds whichever partner suits best, again and again: a node short of memory with one short of CPU, say. */
  function grow(seed: NodeSet, partners: readonly NodeSet[]): NodeSet[] {
    const grown: NodeSet[] = [];
    for (let set: NodeSet | undefined = seed; set && set.nodes.length < CONSOLIDATION.largestGroup; ) {
      const base: NodeSet = set;
      const others = partners.filter(({ nodes: [node] }) => node && !base.nodes.includes(node));
      [set] = others.map((partner) => join(base, partner)).sort(byMerit);
      if (set) grown.push(set);
    }
    return grown;
  }

  /** The first alone, the first two together, and so on. */
  function accumulate(sets: readonly NodeSet[]): NodeSet[] {
    const grown = sets.slice(0, 1);
    for (const set of sets.slice(1)) grown.push(join(grown.at(-1) ?? set, set));
    return grown;
  }

  function inBulk(sets: readonly NodeSet[]): NodeSet[] {
    return accumulate(sets.slice(0, CONSOLIDATION.bulkSizes.at(-1))).filter(
      (set, index) => index > 0 && (CONSOLIDATION.bulkSizes.includes(set.nodes.length) || index === sets.length - 1),
    );
  }

  const singles = nodes
    .map((node, index) => {
      const load = resources.map((name) => requests[index]?.[name] ?? 0);
      return setOf([node], node.pricePerHour ?? 0, load, disruptionCost([node]));
    })
    .sort(byMerit);

  function groups(canMerge: (node: Candidate) => boolean): NodeSet[] {
    const sets = singles.filter((set) => set.nodes.every(canMerge));

    // Pods that are tied to a zone can share a new node only with others of that zone.
    const zoneOf = (set: NodeSet) => `${poolOf(set)} ${set.nodes[0]?.labels[LABEL.zone]}`;
    const scopes = [sets, ...Map.groupBy(sets, poolOf).values(), ...Map.groupBy(sets, zoneOf).values()];
    const seeds = new Set(sets.slice(0, CONSOLIDATION.groupSeeds));
    const found = scopes.flatMap((scope) => [
      ...inBulk(scope),
      ...scope
        .filter((set, index) => index === 0 || seeds.has(set))
        .flatMap((seed) => grow(seed, scope.slice(0, CONSOLIDATION.groupPartners))),
    ]);
    const keyOf = (set: NodeSet): string => namesOf(set.nodes).sort().join();
    const distinct = new Map(found.map((set) => [keyOf(set), set]));
    return [...distinct.values()].filter(isPromising).sort(byMerit);
  }

  function smallest(canMerge: (node: Candidate) => boolean): NodeSet[] {
    const sets = singles.filter((set) => set.nodes.every(canMerge)).sort((a, b) => a.cost - b.cost);
    return [...Map.groupBy(sets, poolOf).values()].flatMap((inPool) =>
      accumulate(inPool.slice(0, TREND.mergeInRounds.mostNodes)).slice(1).filter(isPromising).sort(byMerit).slice(0, 1),
    );
  }

  return { singles, groups, smallest };
}

/** Of the sets whose tightest plan would strand a pod, the few that are worth planning again with slack. */
export function worthReplanning(stranding: readonly NodeSet[]): NodeSet[] {
  const wasteful = stranding.filter(({ saving, price }) => saving >= CONSOLIDATION.wastefulShare * price);
  const largest = wasteful.toSorted((a, b) => b.saving - a.saving).slice(0, CONSOLIDATION.mostReplanned.bySaving);
  return [...new Set([...wasteful.toSorted(byMerit).slice(0, CONSOLIDATION.mostReplanned.byMerit), ...largest])];
}
