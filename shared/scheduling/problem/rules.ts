import { LABEL } from '../../model/labels.ts';
import { memo, once } from '../../model/memo.ts';
import type { Pod, PodAffinityTerm, PodShape, Spread } from '../../model/pod.ts';
import { type Crowd, requiredTerms } from '../cluster/census.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { domainOf } from '../cluster/domains.ts';
import { meetsNodeAffinity, type NodeLike, untoleratedTaint } from '../cluster/node-like.ts';
import type { Offer } from '../cluster/offers.ts';
import type { Site } from '../cluster/sites.ts';
import { reachOf, requiredStance, type Stance } from './groups.ts';

/** A count of some pods in each domain of one topology key. */
export interface Tally {
  readonly id: number;
  readonly key: string;
  readonly crowd: Crowd;
  /** Pods on other nodes are not counted, and those nodes make no domain. */
  covers(node: NodeLike): boolean;
  /** Equal for tallies that have the same key and cover the same nodes. */
  readonly coverage: string;
  /** Before any pod is placed. A domain that is absent has none. */
  readonly initial: ReadonlyMap<string, number>;
}

export interface SpreadRule {
  readonly tally: Tally;
  readonly spread: Spread;
  /** 1 when the pod counts towards its own constraint. */
  readonly self: number;
  /** Domains that have a node, or may get one from a claim that has not launched. */
  present(): ReadonlySet<string>;
  /** Domains in which a pool could launch a node for the pod. */
  buyable(): ReadonlySet<string>;
}

/** As in kube-scheduler, one pod has to match all the terms together. */
export interface AffinityRule {
  readonly terms: readonly PodAffinityTerm[];
  readonly tallies: readonly Tally[];
  /** The first pod of a group that attracts itself may go anywhere. */
  readonly mayStart: boolean;
  readonly daemons: readonly PodShape[];
}

/** The rules that depend on where other pods are. */
export interface Rules {
  readonly spreads: readonly SpreadRule[];
  readonly affinities: readonly AffinityRule[];
  /** Anti-affinity in both directions, and host ports: each must be zero in the node's domain. */
  readonly avoids: readonly Tally[];
}

export interface Scope {
  /** Pods that are being placed, so no longer count where they are. */
  readonly lifted: ReadonlySet<Pod>;
  isLeaving(site: Site): boolean;
  /** Absent when nothing may be bought. */
  canBuy?(offer: Offer): boolean;
}

const everyNode = () => true;

/** Turns stances into rules, sharing one tally between all the rules that count the same pods. */
export class RuleBook {
  readonly #cluster: Cluster;
  readonly #scope: Scope;
  readonly #tallies = new Map<string, Tally>();
  readonly #present = new Map<string, ReadonlySet<string>>();

  constructor(cluster: Cluster, scope: Scope) {
    this.#cluster = cluster;
    this.#scope = scope;
  }

  rulesOf(shape: PodShape, stance: Stance): Rules {
    const { census } = this.#cluster;
    const required = requiredTerms(stance.affinity);
    const preferred = stance.affinity.filter((term) => !required.includes(term)).map((term) => [term]);
    const avoids = [
      ...stance.antiAffinity.map((term) => this.#tally(census.matching([term]), term.topologyKey)),
      ...census.repulsionsOf(shape).map(({ owners, topologyKey }) => this.#tally(owners, topologyKey)),
      ...(shape.hostPorts.length > 0 ? [this.#tally(census.clashingWith(shape), LABEL.hostname)] : []),
    ];
    return {
      spreads: stance.spreads.map((spread) => this.#spreadRule(shape, spread)),
      affinities: [required, ...preferred]
        .filter((terms) => terms.length > 0)
        .map((terms) => this.#affinityRule(shape, terms)),
      avoids: [...new Set(avoids)],
    };
  }

  /** The tallies that each shape adds to, of those made so far. */
  talliesByShape(): Map<PodShape, Tally[]> {
    const byShape = new Map<PodShape, Tally[]>();
    for (const tally of this.#tallies.values()) {
      for (const shape of tally.crowd.shapes) memo(byShape, shape, () => []).push(tally);
    }
    return byShape;
  }

  #affinityRule(shape: PodShape, terms: readonly PodAffinityTerm[]): AffinityRule {
    const { census, daemons } = this.#cluster;
    const crowd = census.matching(terms);
    return {
      terms,
      tallies: terms.map(({ topologyKey }) => this.#tally(crowd, topologyKey)),
      mayStart: crowd.shapes.has(shape),
      daemons: daemons.all.filter((daemon) => terms.every((term) => census.selectsShape(term, daemon))),
    };
  }

  #spreadRule(shape: PodShape, spread: Spread): SpreadRule {
    const { topologyKey: key, honoursNodeAffinity, honoursNodeTaints } = spread;
    const reach = reachOf(this.#cluster, { shape, mounts: [] }, requiredStance(shape));
    const keys = shape.spreads.filter(({ required }) => required === spread.required).map((each) => each.topologyKey);
    const isPlain = shape.nodeSelector.length === 0 && !shape.nodeTerms && !honoursNodeTaints && keys.length === 1;
    const coversOutcome = (node: NodeLike) =>
      keys.every((each) => node.label(each) !== undefined) &&
      (!honoursNodeAffinity || meetsNodeAffinity(node, shape)) &&
      (!honoursNodeTaints || !untoleratedTaint(node.taints, shape.tolerations));
    const covers = (node: NodeLike) => node.outcomes?.some(coversOutcome) ?? coversOutcome(node);
    const coverage = isPlain ? 'all' : [reach.id, honoursNodeAffinity, honoursNodeTaints, keys].join();
    // kube-scheduler counts no pod for an empty selector, though the pod matches it.
    const selector = spread.selector?.length === 0 ? undefined : spread.selector;
    const crowd = this.#cluster.census.matching([{ selector, namespaces: [shape.namespace] }]);
    const { domains } = this.#cluster;
    const { isLeaving, canBuy } = this.#scope;
    const topology = { key, coverage, covers: coversOutcome };
    const isRoomy = ({ room }: Offer) =>
      Object.entries(shape.requests).every(([name, amount]) => amount <= (room[name] ?? 0));
    return {
      spread,
      tally: this.#tally(crowd, key, { name: coverage, covers: isPlain ? everyNode : covers }),
      self: crowd.shapes.has(shape) || spread.selector?.length === 0 ? 1 : 0,
      present: once(() => memo(this.#present, `${key} ${coverage}`, () => domains.present(topology, isLeaving))),
      buyable: once(() =>
        canBuy ? domains.offered(topology, reach, (each) => isRoomy(each) && canBuy(each)) : new Set<string>(),
      ),
    };
  }

  /** A spread has a `coverage`, and leaves out pods that are being deleted. Affinity counts them until they are gone. */
  #tally(crowd: Crowd, key: string, coverage?: { name: string; covers: Tally['covers'] }): Tally {
    return memo(this.#tallies, `${crowd.id} ${key} ${coverage?.name}`, () => {
      const covers = coverage?.covers ?? everyNode;
      const initial = new Map<string, number>();
      this.#cluster.census.forEachResident(crowd, (site, pod) => {
        if (this.#scope.lifted.has(pod) || this.#scope.isLeaving(site) || (coverage && pod.deletedAt)) return;
        const domain = covers(site) ? domainOf(key, site, site.name) : undefined;
        if (domain !== undefined) initial.set(domain, (initial.get(domain) ?? 0) + 1);
      });
      return { id: this.#tallies.size, key, crowd, covers, coverage: `${key} ${coverage?.name}`, initial };
    });
  }
}
