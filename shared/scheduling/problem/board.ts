import { LABEL } from '../../model/labels.ts';
import { memo } from '../../model/memo.ts';
import { sumBy } from '../../model/ranking.ts';
import { domainOf } from '../cluster/domains.ts';
import type { NodeLike } from '../cluster/node-like.ts';
import type { Site } from '../cluster/sites.ts';
import type { Allowance } from '../limits.ts';
import { type Blueprint, rankOf } from './blueprints.ts';
import type { Need } from './need.ts';
import type { AffinityRule, SpreadRule, Tally } from './rules.ts';
import { fits, plus, type Vector } from './vector.ts';

/** A node as one plan sees it: there already, or to be bought from a blueprint. */
export interface Host {
  readonly name: string;
  node: NodeLike;
  readonly site: Site | undefined;
  blueprint: Blueprint | undefined;
  /** All its room, for scale. */
  size: Vector;
  free: Vector;
  /** One entry for each pod that the plan puts on it. */
  needs: Need[];
}

export interface NewHost extends Host {
  blueprint: Blueprint;
}

/** Whether the next pod of some need may go on a node, as far as other pods decide it. */
export type Gate = (node: NodeLike, name: string) => boolean;

/** A hostname that no pod has. */
export const FRESH = '';

const ALWAYS: Gate = () => true;

/** A plan in the making. Pods are placed one at a time, each by the rules that kube-scheduler would apply just then. */
export class Board {
  standing: Host[];
  bought: NewHost[] = [];
  /** Pods without a place. */
  readonly waiting: Map<Need, number>;
  readonly allowance: Allowance;
  /**
   * At first a spread also counts each domain in which a node could be bought, which is what its author wants.
   * kube-scheduler counts only domains that have a node, and that is the last resort.
   */
  countsBuyableDomains = true;
  /** By tally id. Absent until the plan changes it. */
  #counts = new Map<number, Map<string, number>>();
  /** Hosts change far less often than pods are placed. */
  readonly #domainCache = new Map<string, ReadonlySet<string>>();
  #opened = 0;

  constructor(standing: Host[], waiting: Map<Need, number>, allowance: Allowance) {
    this.standing = standing;
    this.waiting = waiting;
    this.allowance = allowance;
  }

  fork(): Board {
    const copy = <Each extends Host>(host: Each): Each => ({ ...host, needs: [...host.needs] });
    const board = new Board(this.standing.map(copy), new Map(this.waiting), this.allowance.fork());
    board.bought = this.bought.map(copy);
    board.countsBuyableDomains = this.countsBuyableDomains;
    board.#counts = new Map([...this.#counts].map(([id, counts]) => [id, new Map(counts)]));
    board.#opened = this.#opened;
    return board;
  }

  get cost(): number {
    return sumBy(this.bought, ({ blueprint }) => blueprint.cost);
  }

  get waitingCount(): number {
    return sumBy(this.waiting.values(), (count) => count);
  }

  countsOf(tally: Tally): ReadonlyMap<string, number> {
    return this.#counts.get(tally.id) ?? tally.initial;
  }

  /** Holds until the next pod is placed. */
  gate(need: Need): Gate {
    const { spreads, affinities, avoids } = need;
    if (spreads.length + affinities.length + avoids.length === 0) return ALWAYS;
    const gates = [
      ...avoids.map((tally) => this.avoidGate(tally)),
      ...spreads.map((rule) => this.spreadGate(rule)),
      ...affinities.map((rule) => this.affinityGate(rule)),
    ];
    return gates.length === 1 && gates[0] ? gates[0] : (node, name) => gates.every((gate) => gate(node, name));
  }

  avoidGate(tally: Tally): Gate {
    const counts = this.countsOf(tally);
    return (node, name) => {
      const domain = domainOf(tally.key, node, name);
      return domain === undefined ? !node.outcomes : !counts.has(domain);
    };
  }

  spreadGate(rule: SpreadRule): Gate {
    const { tally, spread, self } = rule;
    const counts = this.countsOf(tally);
    const most = this.#leastCount(rule) + spread.maxSkew - self;
    return (node, name) => {
      const domain = domainOf(tally.key, node, name);
      return domain !== undefined && (counts.get(domain) ?? 0) <= most;
    };
  }

  affinityGate({ tallies, mayStart, daemons }: AffinityRule): Gate {
    const isFirst = mayStart && tallies.every((tally) => this.countsOf(tally).size === 0);
    return (node, name) => {
      const isMet = isFirst || daemons.some((daemon) => node.daemons.includes(daemon));
      return tallies.every((tally) => {
        const domain = domainOf(tally.key, node, name);
        return domain !== undefined && (isMet || this.countsOf(tally).has(domain));
      });
    };
  }

  #leastCount({ tally, spread, present, buyable }: SpreadRule): number {
    if (tally.key === LABEL.hostname && this.countsBuyableDomains) return 0;
    const counts = this.countsOf(tally);
    let least = Number.POSITIVE_INFINITY;
    for (const domain of this.countsBuyableDomains ? buyable() : []) least = Math.min(least, counts.get(domain) ?? 0);
    for (const domain of least > 0 ? present() : []) {
      least = Math.min(least, counts.get(domain) ?? 0);
      if (least === 0) break;
    }
    for (const domain of least > 0 ? this.#domainsBought(tally) : []) least = Math.min(least, counts.get(domain) ?? 0);
    // With no domain empty, the domains are those that have a count.
    return least === Number.POSITIVE_INFINITY || counts.size < spread.minDomains ? 0 : least;
  }

  #domainsBought({ key, covers, coverage }: Tally): ReadonlySet<string> {
    const domainOfHost = ({ node, name }: Host) => (covers(node) ? (domainOf(key, node, name) ?? []) : []);
    return memo(this.#domainCache, coverage, () => new Set(this.bought.flatMap(domainOfHost)));
  }

  /** Adds to the tallies as if a pod were on that node. */
  count(need: Need, node: NodeLike, name: string, change: number): void {
    for (const tally of need.feeds) {
      const domain = tally.covers(node) ? domainOf(tally.key, node, name) : undefined;
      if (domain === undefined) continue;
      let counts = this.#counts.get(tally.id);
      if (!counts) {
        counts = new Map(tally.initial);
        this.#counts.set(tally.id, counts);
      }
      const count = (counts.get(domain) ?? 0) + change;
      if (count === 0) counts.delete(domain);
      else counts.set(domain, count);
    }
  }

  /** Places a waiting pod. */
  put(need: Need, host: Host): void {
    this.wait(need, -1);
    host.free = plus(host.free, need.requests, -1);
    host.needs.push(need);
    this.count(need, host.node, host.name, 1);
  }

  /** Makes a placed pod wait again. */
  lift(need: Need, host: Host): void {
    this.wait(need, 1);
    host.free = plus(host.free, need.requests);
    host.needs.splice(host.needs.lastIndexOf(need), 1);
    this.count(need, host.node, host.name, -1);
  }

  wait(need: Need, change: number): void {
    const count = (this.waiting.get(need) ?? 0) + change;
    if (count === 0) this.waiting.delete(need);
    else this.waiting.set(need, count);
  }

  affords(blueprint: Blueprint, inPlaceOf?: Blueprint): boolean {
    const isInStock = this.allowance.inStock(blueprint.offer.offering) || blueprint.offer === inPlaceOf?.offer;
    return isInStock && !this.allowance.limitPassedBy(blueprint.footprint, inPlaceOf?.footprint);
  }

  open(blueprint: Blueprint): NewHost {
    const { offer, room } = blueprint;
    const host = {
      name: `(new ${this.#opened++})`,
      node: offer,
      site: undefined,
      blueprint,
      size: room,
      free: room,
      needs: [],
    };
    this.bought.push(host);
    this.allowance.charge(blueprint.footprint);
    this.#domainCache.clear();
    return host;
  }

  /** For a host with no pods. */
  close(host: NewHost): void {
    this.bought = this.bought.filter((other) => other !== host);
    this.allowance.charge(host.blueprint.footprint, -1);
    this.#domainCache.clear();
  }

  resize(host: NewHost, blueprint: Blueprint): void {
    for (const need of host.needs) this.count(need, host.node, host.name, -1);
    this.allowance.charge(host.blueprint.footprint, -1);
    this.allowance.charge(blueprint.footprint);
    host.free = plus(blueprint.room, loadOf(host), -1);
    Object.assign(host, { blueprint, node: blueprint.offer, size: blueprint.room });
    for (const need of host.needs) this.count(need, host.node, host.name, 1);
    this.#domainCache.clear();
  }
}

export const loadOf = ({ size, free }: Host): Vector => plus(size, free, -1);

/** All but the gate. */
export const hasRoomFor = (host: Host, need: Need): boolean =>
  fits(need.requests, host.free) &&
  (host.blueprint ? rankOf(need.reach, host.blueprint) < Number.POSITIVE_INFINITY : need.reach.admits(host.node));
