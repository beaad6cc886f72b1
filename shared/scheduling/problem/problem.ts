import type { NodePool } from '../../model/api/node-pool.ts';
import type { InstanceType, Offering } from '../../model/market.ts';
import { memo, once } from '../../model/memo.ts';
import type { Pod } from '../../model/pod.ts';
import { GIB } from '../../model/quantity.ts';
import { sumBy } from '../../model/ranking.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { type Offer, poolNameOf, type Template } from '../cluster/offers.ts';
import type { Reach } from '../cluster/reach.ts';
import type { Site } from '../cluster/sites.ts';
import type { Unplaced } from '../schedule.ts';
import { type Blueprint, blueprintsOf, rankOf } from './blueprints.ts';
import { Board, type Host } from './board.ts';
import { type Group, groupPods } from './groups.ts';
import { type Need, needsOf, withLooser } from './need.ts';
import { RuleBook } from './rules.ts';
import { Axes, fits, type Vector } from './vector.ts';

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
export class Notes {
  readonly axes = new Map<string, Axes>();
  readonly blueprints = new WeakMap<OfferFilter, Map<string, Blueprint[]>>();
}

const EVERYTHING: OfferFilter = () => true;
const NOTHING: OfferFilter = () => false;

/** Roughly what a unit costs, in cores. It only orders and groups pods, so it need not follow any price list. */
const WEIGHT: Readonly<Record<string, number>> = {
  cpu: 1e-3,
  memory: 1 / (6 * GIB),
  pods: 0.02,
  'ephemeral-storage': 1 / (20 * GIB),
};

function weightOf(resource: string): number {
  if (resource.startsWith('hugepages-')) return 1 / GIB;
  return WEIGHT[resource] ?? (/gpu|neuron|gaudi/.test(resource) ? 12 : 0.1);
}

/** Pods with the fewest ways to go are placed first, while there are still many. */
function latitudeOf({ perNode, spreads, affinities, avoids }: Need): number {
  if (Number.isFinite(perNode)) return 0;
  return spreads.length + affinities.length + avoids.length > 0 ? 1 : 2;
}

/** One what-if, compiled: pods as needs, nodes as hosts, and the market as blueprints. */
export class Problem {
  readonly cluster: Cluster;
  readonly axes: Axes;
  /** By axis: what a unit is worth, in cores. */
  readonly weights: Vector;
  /** The strictest need of each group. */
  readonly needs: readonly Need[];
  /** Pods that no node could help. */
  readonly hopeless: readonly Unplaced[];
  readonly mayLaunch: boolean;
  /** Names of nodes that kube-scheduler keeps refusing for a group. */
  readonly refusals = new Map<Group, Set<string>>();
  readonly blueprints: () => readonly Blueprint[] = once(() => this.#findBlueprints());
  readonly #whatIf: WhatIf;
  readonly #notes: Notes;
  readonly #allow: OfferFilter;
  readonly #leaving: ReadonlySet<Site>;
  readonly #options = new Map<string, readonly Blueprint[]>();

  constructor(cluster: Cluster, notes: Notes, whatIf: WhatIf) {
    const { groups, unplaced } = groupPods(cluster, whatIf.pods);
    const names = Axes.namesIn(groups.map(({ requests }) => requests));
    this.cluster = cluster;
    this.hopeless = unplaced;
    this.mayLaunch = whatIf.launch ?? true;
    this.axes = memo(notes.axes, names.join(), () => new Axes(names));
    this.weights = names.map(weightOf);
    this.#whatIf = whatIf;
    this.#notes = notes;
    this.#allow = this.mayLaunch ? (whatIf.allow ?? EVERYTHING) : NOTHING;
    this.#leaving = new Set(cluster.sitesNamed(whatIf.leaving ?? []));
    const allowance = once(() => cluster.allowanceWithout(this.#leaving));
    const isAffordable = (offer: Offer) => !allowance().limitPassedBy({ pool: poolNameOf(offer), choices: [offer] });
    const book = new RuleBook(cluster, {
      lifted: new Set(whatIf.pods),
      isLeaving: (site) => this.isLeaving(site),
      ...(this.mayLaunch && { canBuy: (offer) => this.isForSale(offer) && isAffordable(offer) }),
    });
    this.needs = needsOf(cluster, groups, this.axes, book);
  }

  isLeaving(site: Site): boolean {
    return this.#leaving.has(site) || this.cluster.gone.has(site);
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
  start(keeps: (site: Site) => boolean = () => false): Board {
    const { cluster, axes } = this;
    const smallest = axes.names.map((_, axis) =>
      this.needs.reduce((least, need) => Math.min(least, need.requests[axis] ?? 0), Infinity),
    );
    const standing: Host[] = [];
    for (const site of this.#whatIf.existing === false ? [] : cluster.sites) {
      if (site.state === 'closed' || (site.state === 'booting' && this.#whatIf.initializedOnly)) continue;
      if (this.#whatIf.avoid?.has(site.name)) continue;
      const free = axes.ofRoom(cluster.freeOn(site));
      if (!(fits(smallest, free) || keeps(site)) || this.isLeaving(site)) continue;
      standing.push({
        name: site.name,
        node: site,
        site,
        blueprint: undefined,
        size: axes.ofRoom(site.allocatable),
        free,
        needs: [],
      });
    }
    const waiting = new Map(this.needs.map((need) => [need, need.group.pods.length]));
    const board = new Board(standing, waiting, cluster.allowanceWithout(this.#leaving));
    board.countsBuyableDomains = this.mayLaunch;
    return board;
  }

  inPlacingOrder(needs: Iterable<Need>): Need[] {
    return [...needs]
      .map((need) => ({ need, latitude: latitudeOf(need), size: this.sizeOf(need.requests) }))
      .sort((a, b) => a.latitude - b.latitude || b.size - a.size)
      .map(({ need }) => need);
  }

  /** The blueprints that could take one of its pods, cheapest first. Equal answers are often one array. */
  optionsFor({ reach, requests }: Need): readonly Blueprint[] {
    const suits = (each: Blueprint) => fits(requests, each.room) && rankOf(reach, each) < Infinity;
    return memo(this.#options, `${reach.id} ${requests.join()}`, () => this.blueprints().filter(suits));
  }

  #templatesFor(reach: Reach, topologyKeys: readonly string[]): Template[] {
    const { shop } = this.cluster;
    return this.mayLaunch ? shop.pools.flatMap((pool) => shop.templatesOf(pool, reach.requirements, topologyKeys)) : [];
  }

  #findBlueprints(): Blueprint[] {
    const needs = this.needs.flatMap(withLooser);
    const reaches = [...new Set(needs.map(({ reach }) => reach))].sort((a, b) => a.id - b.id);
    const pinnedKeys = [...new Set(needs.flatMap((need) => need.pinnedKeys))].sort();
    const known = memo(this.#notes.blueprints, this.#allow, () => new Map<string, Blueprint[]>());
    return memo(known, [reaches.map(({ id }) => id), pinnedKeys, this.axes.names].join(' '), () => {
      const templates = new Set(reaches.flatMap((reach) => this.#templatesFor(reach, pinnedKeys)));
      const offers = [...templates].flatMap((template) => template.offers.filter((offer) => this.isForSale(offer)));
      const { minValuesPolicy } = this.cluster.settings;
      const allowance = this.cluster.allowanceWithout([]);
      return blueprintsOf(offers, { axes: this.axes, reaches, pinnedKeys, allowance, minValuesPolicy });
    });
  }
}
