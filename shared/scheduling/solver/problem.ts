import type { NodePool } from '../../model/api/node-pool.ts';
import type { InstanceType, Offering } from '../../model/market.ts';
import { memo, once } from '../../model/memo.ts';
import type { Pod } from '../../model/pod.ts';
import { sumBy } from '../../model/ranking.ts';
import { GIB, isHugePages } from '../../model/resources.ts';
import type { NodeFilter } from '../filters/node-filter.ts';
import type { Unplaced } from '../schedule.ts';
import { type Offer, poolNameOf, type Template } from '../snapshot/offers.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import type { StateNode } from '../snapshot/state-nodes.ts';
import { Axes, fits, type Vector } from '../snapshot/vector.ts';
import { attachmentsUsed } from '../snapshot/volumes.ts';
import { COST } from '../tuning.ts';
import { type Demand, demandsOf, withLooser } from './demand.ts';
import { type NodeOption, nodeOptionsOf, rankOf } from './node-options.ts';
import { type Bin, Placement } from './placement.ts';
import { groupPods, type PodGroup } from './pod-groups.ts';
import { TopologyBuilder } from './topology.ts';

export type OfferFilter = (pool: NodePool, type: InstanceType, offering: Offering) => boolean;

export interface WhatIf {
  /** A pod that is bound no longer counts where it is. */
  readonly pods: readonly Pod[];
  /** Names of nodes to plan without: they are no room, and their pods count for no rule and no limit. */
  readonly leaving?: Iterable<string>;
  /** False to use only the room that is there. */
  readonly launch?: boolean;
  /** False to use only new nodes. Pods on those that are there still count for every rule. */
  readonly existing?: boolean;
  /** Names of nodes that stay, and whose room is not to be used. */
  readonly avoid?: ReadonlySet<string>;
  /** Leaves out nodes that are still booting. */
  readonly initializedOnly?: boolean;
  /** Narrows what may be bought, alternatives included. What follows from one function is kept for its next use. */
  readonly allow?: OfferFilter;
}

/** What one planner keeps from one what-if to the next. */
export class SolverCache {
  readonly axes = new Map<string, Axes>();
  readonly options = new WeakMap<OfferFilter, Map<string, NodeOption[]>>();
}

const EVERYTHING: OfferFilter = () => true;
const NOTHING: OfferFilter = () => false;

function weightOf(resource: string): number {
  if (isHugePages(resource)) return 1 / GIB;
  return COST.coresPerUnit[resource] ?? (/gpu|neuron|gaudi/.test(resource) ? 12 : 0.1);
}

/** Pods with the fewest ways to go are placed first, while there are still many. */
function freedomOf({ perNode, spreads, affinities, avoids }: Demand): number {
  if (Number.isFinite(perNode)) return 0;
  return spreads.length + affinities.length + avoids.length > 0 ? 1 : 2;
}

/** One what-if, compiled: pods as demands, nodes as bins, and the market as options. */
export class PackingProblem {
  readonly snapshot: Snapshot;
  readonly axes: Axes;
  /** By axis: what a unit is worth, in cores. */
  readonly weights: Vector;
  /** The strictest demand of each group. */
  readonly demands: readonly Demand[];
  /** Pods that no node could help. */
  readonly unplaceable: readonly Unplaced[];
  readonly mayLaunch: boolean;
  /** Names of nodes that kube-scheduler keeps refusing for a group. */
  readonly refusals = new Map<PodGroup, Set<string>>();
  readonly options: () => readonly NodeOption[] = once(() => this.#findOptions());
  readonly #whatIf: WhatIf;
  readonly #cache: SolverCache;
  readonly #allow: OfferFilter;
  readonly #leaving: ReadonlySet<StateNode>;
  readonly #optionsByDemand = new Map<string, readonly NodeOption[]>();

  constructor(snapshot: Snapshot, cache: SolverCache, whatIf: WhatIf) {
    const { groups, unplaced } = groupPods(snapshot, whatIf.pods);
    const names = Axes.namesIn(
      groups.flatMap(({ requests, shared }) => (shared.length > 0 ? [requests, attachmentsUsed(shared)] : requests)),
    );
    this.snapshot = snapshot;
    this.unplaceable = unplaced;
    this.mayLaunch = whatIf.launch ?? true;
    this.axes = memo(cache.axes, names.join(), () => new Axes(names));
    this.weights = names.map(weightOf);
    this.#whatIf = whatIf;
    this.#cache = cache;
    this.#allow = this.mayLaunch ? (whatIf.allow ?? EVERYTHING) : NOTHING;
    this.#leaving = new Set(snapshot.stateNodesNamed(whatIf.leaving ?? []));
    const headroom = once(() => snapshot.headroomWithout(this.#leaving));
    const isAffordable = (offer: Offer) => !headroom().limitPassedBy({ pool: poolNameOf(offer), choices: [offer] });
    const builder = new TopologyBuilder(snapshot, {
      lifted: new Set(whatIf.pods),
      isLeaving: (stateNode) => this.isLeaving(stateNode),
      ...(this.mayLaunch && { canBuy: (offer) => this.isForSale(offer) && isAffordable(offer) }),
    });
    this.demands = demandsOf(snapshot, groups, this.axes, builder);
  }

  isLeaving(stateNode: StateNode): boolean {
    return this.#leaving.has(stateNode) || this.snapshot.gone.has(stateNode);
  }

  isAllowed({ template, type, offering }: Offer): boolean {
    return this.#allow(template.pool, type, offering);
  }

  isForSale(offer: Offer): boolean {
    return offer.offering.unavailable === undefined && this.isAllowed(offer);
  }

  sizeOf(requests: Vector): number {
    return sumBy(requests.keys(), (axis) => (requests[axis] ?? 0) * (this.weights[axis] ?? 0));
  }

  /** Every pod waiting. Nodes too full for any of the pods are left out, unless `keeps` says otherwise. */
  start(keeps: (stateNode: StateNode) => boolean = () => false): Placement {
    const { snapshot, axes } = this;
    const smallest = axes.names.map((_, axis) =>
      this.demands.reduce((least, demand) => Math.min(least, demand.requests[axis] ?? 0), Infinity),
    );
    const standing: Bin[] = [];
    for (const stateNode of this.#whatIf.existing === false ? [] : snapshot.stateNodes) {
      if (stateNode.state === 'closed' || (stateNode.state === 'booting' && this.#whatIf.initializedOnly)) continue;
      if (this.#whatIf.avoid?.has(stateNode.name)) continue;
      const free = axes.ofRoom(snapshot.freeOn(stateNode));
      if (!(fits(smallest, free) || keeps(stateNode)) || this.isLeaving(stateNode)) continue;
      const size = axes.ofRoom(stateNode.allocatable);
      const claiming = snapshot.claimingOn(stateNode);
      standing.push({
        name: stateNode.name,
        node: stateNode,
        stateNode,
        option: undefined,
        size,
        free,
        demands: [],
        ...(claiming && { claiming }),
      });
    }
    const waiting = new Map(this.demands.map((demand) => [demand, demand.group.pods.length]));
    const plan = new Placement(standing, waiting, snapshot.headroomWithout(this.#leaving), axes);
    plan.countsBuyableDomains = this.mayLaunch;
    return plan;
  }

  inPlacingOrder(demands: Iterable<Demand>): Demand[] {
    return [...demands]
      .map((demand) => ({ demand, freedom: freedomOf(demand), size: this.sizeOf(demand.requests) }))
      .sort((a, b) => a.freedom - b.freedom || b.size - a.size)
      .map(({ demand }) => demand);
  }

  /** The options that could take one of its pods, cheapest first. Equal answers are often one array. */
  optionsFor({ filter, requests }: Demand): readonly NodeOption[] {
    const suits = (each: NodeOption) => fits(requests, each.room) && rankOf(filter, each) < Infinity;
    return memo(this.#optionsByDemand, `${filter.id} ${requests.join()}`, () => this.options().filter(suits));
  }

  #templatesFor(filter: NodeFilter, topologyKeys: readonly string[]): Template[] {
    const { catalog } = this.snapshot;
    return this.mayLaunch
      ? catalog.pools.flatMap((pool) => catalog.templatesOf(pool, filter.requirements, topologyKeys))
      : [];
  }

  #findOptions(): NodeOption[] {
    const demands = this.demands.flatMap(withLooser);
    const filters = [...new Set(demands.map(({ filter }) => filter))].sort((a, b) => a.id - b.id);
    const pinnedKeys = [...new Set(demands.flatMap((demand) => demand.pinnedKeys))].sort();
    const known = memo(this.#cache.options, this.#allow, () => new Map<string, NodeOption[]>());
    return memo(known, [filters.map(({ id }) => id), pinnedKeys, this.axes.names].join(' '), () => {
      const templates = new Set(filters.flatMap((filter) => this.#templatesFor(filter, pinnedKeys)));
      const offers = [...templates].flatMap((template) => template.offers.filter((offer) => this.isForSale(offer)));
      const { minValuesPolicy } = this.snapshot.settings;
      const headroom = this.snapshot.headroomWithout([]);
      return nodeOptionsOf(offers, { axes: this.axes, filters, pinnedKeys, headroom, minValuesPolicy });
    });
  }
}
