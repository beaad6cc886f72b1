import { LABEL } from '../../model/labels.ts';
import { memo } from '../../model/memo.ts';
import type { PodShape } from '../../model/pod.ts';
import { sumBy } from '../../model/ranking.ts';
import { hasDevicesFor } from '../filters/devices.ts';
import type { DomainCounter, DomainCounts, SpreadRule } from '../filters/filter.ts';
import { topologyChecks } from '../filters/filters.ts';
import { domainOf } from '../snapshot/domains.ts';
import type { Headroom } from '../snapshot/limits.ts';
import type { NodeLike } from '../snapshot/node-like.ts';
import type { Offer } from '../snapshot/offers.ts';
import type { StateNode } from '../snapshot/state-nodes.ts';
import { type Axes, fits, plus, type Vector } from '../snapshot/vector.ts';
import type { Demand } from './demand.ts';
import { type NodeOption, rankOf } from './node-options.ts';
import { requestsOn } from './shared-volumes.ts';

/** A node as one plan sees it: there already, or to be bought from an option. */
export interface Bin {
  readonly name: string;
  node: NodeLike;
  readonly stateNode: StateNode | undefined;
  option: NodeOption | undefined;
  /** All its room, for scale. */
  size: Vector;
  free: Vector;
  /** One entry for each pod that the plan puts on it. */
  demands: Demand[];
  /** Pods with device claims that earlier plans have put on it. */
  readonly claiming?: readonly PodShape[];
}

export interface NewBin extends Bin {
  option: NodeOption;
}

/** Whether the next pod of some demand may go on a node, as far as other pods decide it. */
export type TopologyCheck = (node: NodeLike, name: string) => boolean;

const ALWAYS: TopologyCheck = () => true;

/** A plan in the making. Pods are placed one at a time, each by the rules that kube-scheduler would apply just then. */
export class Placement implements DomainCounts {
  standing: Bin[];
  bought: NewBin[] = [];
  /** Pods without a place. */
  readonly waiting: Map<Demand, number>;
  readonly headroom: Headroom;
  /**
   * At first a spread also counts each domain in which a node could be bought, which is what its author wants.
   * kube-scheduler counts only domains that have a node, and that is the last resort.
   */
  countsBuyableDomains = true;
  /** By counter id. Absent until the plan changes it. */
  #counts = new Map<number, Map<string, number>>();
  /** Bins change far less often than pods are placed. */
  readonly #domainCache = new Map<string, ReadonlySet<string>>();
  #opened = 0;
  readonly #axes: Axes;

  constructor(standing: Bin[], waiting: Map<Demand, number>, headroom: Headroom, axes: Axes) {
    this.#axes = axes;
    this.standing = standing;
    this.waiting = waiting;
    this.headroom = headroom;
  }

  fork(): Placement {
    const copy = <Each extends Bin>(bin: Each): Each => ({ ...bin, demands: [...bin.demands] });
    const placement = new Placement(this.standing.map(copy), new Map(this.waiting), this.headroom.fork(), this.#axes);
    placement.bought = this.bought.map(copy);
    placement.countsBuyableDomains = this.countsBuyableDomains;
    placement.#counts = new Map([...this.#counts].map(([id, counts]) => [id, new Map(counts)]));
    placement.#opened = this.#opened;
    return placement;
  }

  get cost(): number {
    return sumBy(this.bought, ({ option }) => option.cost);
  }

  get waitingCount(): number {
    return sumBy(this.waiting.values(), (count) => count);
  }

  countsOf(counter: DomainCounter): ReadonlyMap<string, number> {
    return this.#counts.get(counter.id) ?? counter.initial;
  }

  /** Holds until the next pod is placed. */
  topologyCheck(demand: Demand): TopologyCheck {
    const ofRules = this.#rulesCheck(demand);
    if (demand.sharedVolumes.length === 0 && !demand.group.shape.devices) return ofRules;
    const bins = new Map([...this.standing, ...this.bought].map((bin) => [bin.name, bin]));
    return (node, name) => {
      const bin = bins.get(name);
      // Any other node is one for sale, which is asked about as a new bin or as what this one would become.
      const free =
        bin?.node === node ? bin.free : plus(this.#axes.ofRoom((node as Offer).room), bin ? loadOf(bin) : [], -1);
      return (
        ofRules(node, name) &&
        fits(requestsOn(bin, demand), free) &&
        hasDevicesFor(node, [...shapesOn(bin), demand.group.shape])
      );
    };
  }

  #rulesCheck(demand: Demand): TopologyCheck {
    const { spreads, affinities, avoids } = demand;
    if (spreads.length + affinities.length + avoids.length === 0) return ALWAYS;
    const checks = topologyChecks(demand, this);
    const only = checks.length === 1 ? checks[0]?.passes : undefined;
    return only ?? ((node, name) => checks.every((check) => check.passes(node, name)));
  }

  leastCount({ counter, spread, present, buyable }: SpreadRule): number {
    if (counter.key === LABEL.hostname && this.countsBuyableDomains) return 0;
    const counts = this.countsOf(counter);
    let least = Infinity;
    for (const domain of this.countsBuyableDomains ? buyable().domains : [])
      least = Math.min(least, counts.get(domain) ?? 0);
    for (const domain of least > 0 ? present() : []) {
      least = Math.min(least, counts.get(domain) ?? 0);
      if (least === 0) break;
    }
    for (const domain of least > 0 ? this.#domainsBought(counter) : [])
      least = Math.min(least, counts.get(domain) ?? 0);
    // With no domain empty, the domains are those that have a count.
    return least === Infinity || counts.size < spread.minDomains ? 0 : least;
  }

  openDomains({ counter, present, buyable }: SpreadRule): ReadonlySet<string> | undefined {
    if (counter.key === LABEL.hostname || !this.countsBuyableDomains || !buyable().isShortlist) return undefined;
    return new Set([...buyable().domains, ...present(), ...this.#domainsBought(counter)]);
  }

  #domainsBought({ key, covers, coverage }: DomainCounter): ReadonlySet<string> {
    const domainOfBin = ({ node, name }: Bin) => (covers(node) ? (domainOf(key, node, name) ?? []) : []);
    return memo(this.#domainCache, coverage, () => new Set(this.bought.flatMap(domainOfBin)));
  }

  /** Adds to the counters as if a pod were on that node. */
  count(demand: Demand, node: NodeLike, name: string, change: number): void {
    for (const counter of demand.countedBy) {
      const domain = counter.covers(node) ? domainOf(counter.key, node, name) : undefined;
      if (domain === undefined) continue;
      const counts = memo(this.#counts, counter.id, () => new Map(counter.initial));
      const count = (counts.get(domain) ?? 0) + change;
      if (count === 0) counts.delete(domain);
      else counts.set(domain, count);
    }
  }

  /** Places a waiting pod. */
  put(demand: Demand, bin: Bin): void {
    this.wait(demand, -1);
    bin.free = plus(bin.free, requestsOn(bin, demand), -1);
    bin.demands.push(demand);
    this.count(demand, bin.node, bin.name, 1);
  }

  /** Makes a placed pod wait again. */
  lift(demand: Demand, bin: Bin): void {
    this.wait(demand, 1);
    bin.demands.splice(bin.demands.lastIndexOf(demand), 1);
    bin.free = plus(bin.free, requestsOn(bin, demand));
    this.count(demand, bin.node, bin.name, -1);
  }

  wait(demand: Demand, change: number): void {
    const count = (this.waiting.get(demand) ?? 0) + change;
    if (count === 0) this.waiting.delete(demand);
    else this.waiting.set(demand, count);
  }

  affords(option: NodeOption, inPlaceOf?: NodeOption): boolean {
    const isInStock = this.headroom.inStock(option.offer.offering) || option.offer === inPlaceOf?.offer;
    return isInStock && !this.headroom.limitPassedBy(option.footprint, inPlaceOf?.footprint);
  }

  open(option: NodeOption): NewBin {
    const { offer, room } = option;
    const bin = {
      name: `(new ${this.#opened++})`,
      node: offer,
      stateNode: undefined,
      option,
      size: room,
      free: room,
      demands: [],
    };
    this.bought.push(bin);
    this.headroom.charge(option.footprint);
    this.#domainCache.clear();
    return bin;
  }

  /** For a bin with no pods. */
  close(bin: NewBin): void {
    this.bought = this.bought.filter((other) => other !== bin);
    this.headroom.charge(bin.option.footprint, -1);
    this.#domainCache.clear();
  }

  resize(bin: NewBin, option: NodeOption): void {
    for (const demand of bin.demands) this.count(demand, bin.node, bin.name, -1);
    this.headroom.charge(bin.option.footprint, -1);
    this.headroom.charge(option.footprint);
    bin.free = plus(option.room, loadOf(bin), -1);
    Object.assign(bin, { option, node: option.offer, size: option.room });
    for (const demand of bin.demands) this.count(demand, bin.node, bin.name, 1);
    this.#domainCache.clear();
  }
}

const shapesOn = (bin: Bin | undefined): PodShape[] => [
  ...(bin?.claiming ?? []),
  ...(bin?.demands.map(({ group }) => group.shape) ?? []),
];

export const loadOf = ({ size, free }: Bin): Vector => plus(size, free, -1);

/** All but the topology check. */
export const hasRoomFor = (bin: Bin, demand: Demand): boolean =>
  fits(demand.requests, bin.free) &&
  (bin.option ? rankOf(demand.filter, bin.option) < Infinity : demand.filter.admits(bin.node));
