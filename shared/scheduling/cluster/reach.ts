import type { PodShape } from '../../model/pod.ts';
import type { Selector } from '../../model/requirements.ts';
import { type Toleration, tolerates } from '../../model/taints.ts';
import { firstTermMet, meets, type NodeLike, untoleratedTaint } from './node-like.ts';
import type { Offer } from './offers.ts';

/** The rules that a node passes or fails whatever else is placed. */
export interface ReachRules {
  readonly selector: Selector;
  /** Required node affinity. A new node is bought for the first term that it can meet. */
  readonly terms?: readonly Selector[];
  /** For each volume, its ORed terms. */
  readonly volumeTerms: readonly (readonly Selector[])[];
  readonly tolerations: readonly Toleration[];
  readonly avoidsSoftTaints: boolean;
  readonly mostFailing?: number;
  /** Daemons that the pod cannot share a node with. */
  readonly rivals: readonly PodShape[];
}

const UNKNOWN = 0;
const REFUSED = 1;
const FIRST_TERM = 2;
const HEAVIEST = 100;

/** Which nodes a pod may use. Pods with equal rules share one, and each node is judged once. */
export class Reach {
  readonly id: number;
  readonly rules: ReachRules;
  #verdicts = new Uint8Array(0);

  constructor(id: number, rules: ReachRules) {
    this.id = id;
    this.rules = rules;
  }

  /** Every requirement that it puts on a node's labels, however they are combined. */
  get requirements(): Selector {
    const { selector, terms = [], volumeTerms } = this.rules;
    return [selector, ...terms, ...volumeTerms.flat()].flat();
  }

  admits(node: NodeLike): boolean {
    return this.#verdictOn(node) !== REFUSED;
  }

  /** An offer of a lower rank is bought first, whatever the price: an earlier term, then a heavier pool. */
  rank(offer: Offer): number {
    const verdict = this.#verdictOn(offer);
    if (verdict === REFUSED) return Number.POSITIVE_INFINITY;
    return (verdict - FIRST_TERM) * (HEAVIEST + 1) + HEAVIEST - (offer.template.pool.spec.weight ?? 0);
  }

  #verdictOn(node: NodeLike): number {
    const known = this.#verdicts[node.id] ?? UNKNOWN;
    if (known !== UNKNOWN) return known;
    const verdict = this.#judge(node);
    if (node.id >= this.#verdicts.length) {
      const grown = new Uint8Array(2 * node.id + 64);
      grown.set(this.#verdicts);
      this.#verdicts = grown;
    }
    this.#verdicts[node.id] = verdict;
    return verdict;
  }

  #judge(node: NodeLike): number {
    if (node.outcomes) return node.outcomes.every((each) => this.admits(each)) ? FIRST_TERM : REFUSED;
    const { selector, terms, volumeTerms, tolerations, avoidsSoftTaints, mostFailing, rivals } = this.rules;
    const passes =
      (mostFailing === undefined || (node.failing ?? 0) <= mostFailing) &&
      !untoleratedTaint(node.taints, tolerations) &&
      (!avoidsSoftTaints || node.taints.every((taint) => tolerates(tolerations, taint))) &&
      meets(node, selector) &&
      volumeTerms.every((each) => firstTermMet(node, each) >= 0) &&
      !rivals.some((daemon) => node.daemons.includes(daemon));
    return passes ? Math.min(FIRST_TERM + firstTermMet(node, terms), 255) : REFUSED;
  }
}
