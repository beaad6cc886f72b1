import { isGoing } from '../../model/claim-records.ts';
import type { ClusterView } from '../../model/cluster-view.ts';
import { LABEL } from '../../model/labels.ts';
import type { Market } from '../../model/market.ts';
import { memo, once } from '../../model/memo.ts';
import type { Pod } from '../../model/pod.ts';
import { type Resources, subtractResources } from '../../model/resources.ts';
import type { Settings } from '../../model/settings.ts';
import { choicesLabelled, isLaunched } from '../claim-choices.ts';
import { Allowance, type Footprint, footprintOfClaim, footprintOfLaunch } from '../limits.ts';
import type { Launch, Schedule } from '../schedule.ts';
import { Census } from './census.ts';
import { type Daemons, daemonsOf } from './daemons.ts';
import { Domains } from './domains.ts';
import { type Offer, Shop } from './offers.ts';
import { Reach, type ReachRules } from './reach.ts';
import { type Site, sitesOf } from './sites.ts';
import { attachmentsUsed, type MountFinder, mountFinder } from './volumes.ts';

/** A view and a market, indexed once so that each what-if costs only as much as the pods that it moves. */
export class Cluster {
  readonly view: ClusterView;
  readonly settings: Settings;
  readonly shop: Shop;
  readonly daemons: Daemons;
  readonly mountsOf: MountFinder;
  readonly sites: readonly Site[];
  readonly census: Census;
  readonly domains: Domains;
  readonly hasSoftTaints: boolean;
  /** Every `failing` that a node may have, from zero up. */
  readonly failingLevels: readonly number[];
  /** Sites that committed plans have removed. */
  readonly gone = new Set<Site>();
  /** Nodes that committed plans have bought. They hold pods and take no more. */
  readonly bought: Site[] = [];
  readonly #byName: ReadonlyMap<string, Site>;
  readonly #free = new Map<Site, Resources>();
  readonly #reaches = new Map<string, Reach>();
  readonly #allowance = once(() => this.#allowanceAtStart());
  #lastId = 0;

  constructor(view: ClusterView, market: Market, settings: Settings) {
    const nextId = () => this.#lastId++;
    this.view = view;
    this.settings = settings;
    this.daemons = daemonsOf(view);
    this.mountsOf = mountFinder(view);
    this.shop = new Shop(view.pools, market, this.daemons, nextId);
    this.sites = sitesOf(view, { shop: this.shop, daemonsOn: this.daemons.dueOn, mountsOf: this.mountsOf, nextId });
    this.census = new Census(view, this.sites);
    this.domains = new Domains(this);
    this.#byName = new Map(this.sites.map((site) => [site.name, site]));
    const taints = [...this.sites, ...view.pools.map(({ spec }) => spec.template.spec)].flatMap(
      (each) => each.taints ?? [],
    );
    this.hasSoftTaints = taints.some(({ effect }) => effect === 'PreferNoSchedule');
    const doubted = [...market.values()].filter(({ failingPlaces = [] }) => failingPlaces.length > 0);
    const nodes = [...this.sites, ...doubted.flatMap(({ types }) => types.flatMap(({ offerings }) => offerings))];
    this.failingLevels = [...new Set([0, ...nodes.map(({ failing = 0 }) => failing)])].sort();
  }

  sitesNamed(names: Iterable<string>): Site[] {
    return [...names].flatMap((name) => this.#byName.get(name) ?? []);
  }

  freeOn(site: Site): Resources {
    return this.#free.get(site) ?? site.free;
  }

  reachOf(rules: ReachRules): Reach {
    const key = JSON.stringify({ ...rules, rivals: rules.rivals.map(({ id }) => id) });
    return memo(this.#reaches, key, () => new Reach(this.#reaches.size, rules));
  }

  /** A copy, with what `leaving` counts for given back. */
  allowanceWithout(leaving: Iterable<Site>): Allowance {
    const allowance = this.#allowance().fork();
    for (const site of leaving) this.#charge(allowance, site, -1);
    return allowance;
  }

  offerOf(launch: Launch): Offer | undefined {
    const pool = this.view.pools.find(({ metadata }) => metadata.name === launch.nodePool);
    const offers = pool ? this.shop.template(pool, launch.labels).offers : [];
    return offers.find(
      ({ type, offering }) =>
        type.name === launch.instanceType &&
        offering.zone === launch.zone &&
        offering.capacityType === launch.capacityType,
    );
  }

  commit({ existing, launch }: Schedule, leaving: Iterable<string>): void {
    for (const site of this.sitesNamed(leaving)) {
      this.#charge(this.#allowance(), site, -1);
      this.gone.add(site);
    }
    for (const { node, pods } of existing) {
      for (const site of this.sitesNamed([node])) for (const pod of pods) this.#move(pod, site);
    }
    for (const each of launch) this.#buy(each);
  }

  #move(pod: Pod, site: Site): void {
    const free = this.freeOn(site);
    const attached = Object.entries(attachmentsUsed(this.mountsOf(pod))).filter(([resource]) => resource in free);
    this.#free.set(site, subtractResources(free, { ...pod.shape.requests, ...Object.fromEntries(attached) }));
    this.census.settle(pod, site);
  }

  #buy(launch: Launch): void {
    const offer = this.offerOf(launch);
    if (!offer) return;
    const { label, taints, daemons, type, template } = offer;
    const name = `(launch ${this.bought.length})`;
    const site: Site = {
      id: this.#lastId++,
      name,
      state: 'closed',
      label,
      taints,
      daemons,
      allocatable: type.allocatable,
      free: {},
      pods: [],
    };
    this.bought.push(site);
    for (const pod of launch.pods) this.census.settle(pod, site);
    this.#allowance().charge(footprintOfLaunch(this.shop.market, template.pool, launch));
  }

  #allowanceAtStart(): Allowance {
    const allowance = Allowance.of(this.view.pools);
    for (const site of this.sites) this.#charge(allowance, site, 1);
    return allowance;
  }

  /** A node that is being deleted no longer counts, or a full pool could never replace it. */
  #charge(allowance: Allowance, site: Site, count: number): void {
    const pool = site.label(LABEL.nodePool) ?? '';
    const isDeleted = site.claim ? isGoing(site.claim, site.node) : site.node?.deletedAt !== undefined;
    const mayDrawStock = site.claim !== undefined && !isLaunched(site.claim);
    if (isDeleted || this.gone.has(site) || !(allowance.left(pool) || mayDrawStock)) return;
    allowance.charge(this.#footprintOf(site, pool), count);
  }

  #footprintOf({ claim, node, outcomes }: Site, pool: string): Footprint {
    if (outcomes) return { pool, choices: outcomes };
    const { market } = this.shop;
    const ofClaim = claim && footprintOfClaim(market, claim);
    if (ofClaim && (ofClaim.capacity || !node)) return ofClaim;
    const ref = this.view.pools.find(({ metadata }) => metadata.name === pool)?.spec.template.spec.nodeClassRef;
    return { pool, capacity: node?.capacity, choices: ref && node ? choicesLabelled(market, ref, node.labels) : [] };
  }
}
