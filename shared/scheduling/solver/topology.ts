import { LABEL } from '../../model/labels.ts';
import { memo, once } from '../../model/memo.ts';
import type { Pod, PodAffinityTerm, PodShape, Spread } from '../../model/pod.ts';
import type { Resources } from '../../model/resources.ts';
import type { AffinityRule, DomainCounter, SpreadRule, TopologyRules } from '../filters/filter.ts';
import { domainOf } from '../snapshot/domains.ts';
import { meetsNodeAffinity, type NodeLike, untoleratedTaint } from '../snapshot/node-like.ts';
import type { Offer } from '../snapshot/offers.ts';
import { requiredTerms, type ShapeSet } from '../snapshot/pod-index.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import type { StateNode } from '../snapshot/state-nodes.ts';
import { SOLVER } from '../tuning.ts';
import { type Constraints, nodeFilterOf, requiredConstraints } from './pod-groups.ts';

export interface RuleScope {
  /** Pods that are being placed, so no longer count where they are. */
  readonly lifted: ReadonlySet<Pod>;
  isLeaving(stateNode: StateNode): boolean;
  /** Absent when nothing may be bought. */
  canBuy?(offer: Offer): boolean;
}

const everyNode = () => true;

/** kube-scheduler counts only the domains that have a node, so a few meet a spread. Those in use come first. */
function cheapestDomains(
  offered: ReadonlyMap<string, () => Offer[]>,
  present: ReadonlySet<string>,
  { spread, pods, requests }: { spread: Spread; pods: number; requests: Resources },
): Set<string> {
  const wanted = Math.max(SOLVER.spreadDomains.few, spread.minDomains);
  const podsEach = Math.ceil(pods / Math.max(wanted, present.size));
  const podsOn = ({ room }: Offer) =>
    Math.min(...Object.entries(requests).map(([name, amount]) => Math.floor((room[name] ?? 0) / amount)));
  const priceOn = (offer: Offer) => offer.offering.pricePerHour * Math.ceil(podsEach / podsOn(offer));
  const others = [...offered]
    .filter(([domain]) => !present.has(domain))
    .map(([domain, offers]) => ({
      domain,
      price: offers().reduce((least, offer) => Math.min(least, priceOn(offer)), Infinity),
    }))
    .sort((a, b) => a.price - b.price)
    .slice(0, Math.max(0, wanted - present.size));
  return new Set([...[...present].filter((domain) => offered.has(domain)), ...others.map(({ domain }) => domain)]);
}

/** Turns constraints into rules, sharing one counter between all the rules that count the same pods. */
export class TopologyBuilder {
  readonly #snapshot: Snapshot;
  readonly #scope: RuleScope;
  readonly #counters = new Map<string, DomainCounter>();
  readonly #present = new Map<string, ReadonlySet<string>>();

  constructor(snapshot: Snapshot, scope: RuleScope) {
    this.#snapshot = snapshot;
    this.#scope = scope;
  }

  rulesOf(shape: PodShape, constraints: Constraints): TopologyRules {
    const { podIndex } = this.#snapshot;
    const required = requiredTerms(constraints.affinity);
    const preferred = constraints.affinity.filter((term) => !required.includes(term)).map((term) => [term]);
    const avoids = [
      ...constraints.antiAffinity.map((term) => this.#counter(podIndex.matching([term]), term.topologyKey)),
      ...podIndex.inverseAntiAffinitiesOf(shape).map(({ owners, topologyKey }) => this.#counter(owners, topologyKey)),
      ...(shape.hostPorts.length > 0 ? [this.#counter(podIndex.clashingWith(shape), LABEL.hostname)] : []),
    ];
    return {
      spreads: constraints.spreads.map((spread) => this.#spreadRule(shape, spread)),
      affinities: [required, ...preferred]
        .filter((terms) => terms.length > 0)
        .map((terms) => this.#affinityRule(shape, terms)),
      avoids: [...new Set(avoids)],
    };
  }

  /** The counters that each shape adds to, of those made so far. */
  countersByShape(): Map<PodShape, DomainCounter[]> {
    const byShape = new Map<PodShape, DomainCounter[]>();
    for (const counter of this.#counters.values()) {
      for (const shape of counter.shapeSet.shapes) memo(byShape, shape, () => []).push(counter);
    }
    return byShape;
  }

  #affinityRule(shape: PodShape, terms: readonly PodAffinityTerm[]): AffinityRule {
    const { podIndex, daemons } = this.#snapshot;
    const shapeSet = podIndex.matching(terms);
    return {
      terms,
      counters: terms.map(({ topologyKey }) => this.#counter(shapeSet, topologyKey)),
      mayStart: shapeSet.shapes.has(shape),
      daemons: daemons.all.filter((daemon) => terms.every((term) => podIndex.selectsShape(term, daemon))),
    };
  }

  #spreadRule(shape: PodShape, spread: Spread): SpreadRule {
    const { topologyKey: key, honoursNodeAffinity, honoursNodeTaints } = spread;
    const filter = nodeFilterOf(this.#snapshot, { shape, mounts: [] }, requiredConstraints(shape));
    const keys = shape.spreads.filter(({ required }) => required === spread.required).map((each) => each.topologyKey);
    const isPlain = shape.nodeSelector.length === 0 && !shape.nodeTerms && !honoursNodeTaints && keys.length === 1;
    const coversOutcome = (node: NodeLike) =>
      keys.every((each) => node.label(each) !== undefined) &&
      (!honoursNodeAffinity || meetsNodeAffinity(node, shape)) &&
      (!honoursNodeTaints || !untoleratedTaint(node.taints, shape.tolerations));
    const covers = (node: NodeLike) => node.outcomes?.some(coversOutcome) ?? coversOutcome(node);
    const coverage = isPlain ? 'all' : [filter.id, honoursNodeAffinity, honoursNodeTaints, keys].join();
    // kube-scheduler counts no pod for an empty selector, though the pod matches it.
    const selector = spread.selector?.length === 0 ? undefined : spread.selector;
    const shapeSet = this.#snapshot.podIndex.matching([{ selector, namespaces: [shape.namespace] }]);
    const { domains } = this.#snapshot;
    const { isLeaving, canBuy } = this.#scope;
    const topology = { key, coverage, covers: coversOutcome };
    const isRoomy = ({ room }: Offer) =>
      Object.entries(shape.requests).every(([name, amount]) => amount <= (room[name] ?? 0));
    const present = once(() => memo(this.#present, `${key} ${coverage}`, () => domains.present(topology, isLeaving)));
    return {
      spread,
      counter: this.#counter(shapeSet, key, { name: coverage, covers: isPlain ? everyNode : covers }),
      self: shapeSet.shapes.has(shape) || spread.selector?.length === 0 ? 1 : 0,
      present,
      buyable: once(() => {
        const offered = canBuy ? domains.offered(topology, filter, (each) => isRoomy(each) && canBuy(each)) : new Map();
        if (offered.size <= SOLVER.spreadDomains.many || key === LABEL.zone)
          return { domains: new Set(offered.keys()), isShortlist: false };
        const pods = [...this.#scope.lifted].filter((pod) => this.#snapshot.podIndex.shapeOf(pod) === shape).length;
        return {
          domains: cheapestDomains(offered, present(), { spread, pods, requests: shape.requests }),
          isShortlist: true,
        };
      }),
    };
  }

  /** A spread has a `coverage`, and leaves out pods that are being deleted. Affinity counts them until they are gone. */
  #counter(
    shapeSet: ShapeSet,
    key: string,
    coverage?: { name: string; covers: DomainCounter['covers'] },
  ): DomainCounter {
    return memo(this.#counters, `${shapeSet.id} ${key} ${coverage?.name}`, () => {
      const covers = coverage?.covers ?? everyNode;
      const initial = new Map<string, number>();
      this.#snapshot.podIndex.forEachBoundPod(shapeSet, (stateNode, pod) => {
        if (this.#scope.lifted.has(pod) || this.#scope.isLeaving(stateNode) || (coverage && pod.deletedAt)) return;
        const domain = covers(stateNode) ? domainOf(key, stateNode, stateNode.name) : undefined;
        if (domain !== undefined) initial.set(domain, (initial.get(domain) ?? 0) + 1);
      });
      return { id: this.#counters.size, key, shapeSet, covers, coverage: `${key} ${coverage?.name}`, initial };
    });
  }
}
