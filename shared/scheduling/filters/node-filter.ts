import type { Selector } from '../../model/requirements.ts';
import { firstTermMet, type NodeLike } from '../snapshot/node-like.ts';
import type { Offer } from '../snapshot/offers.ts';
import type { NodeCheck, NodeRules } from './filter.ts';
import { FRESH } from './filter.ts';
import { nodeChecks } from './filters.ts';

const UNKNOWN = 0;
const REFUSED = 1;
const FIRST_TERM = 2;
const HEAVIEST = 100;

/** Which nodes a pod may use. Pods with equal rules share one, and each node is judged once. */
export class NodeFilter {
  readonly id: number;
  readonly rules: NodeRules;
  readonly checks: readonly NodeCheck[];
  #verdicts = new Uint8Array(0);

  constructor(id: number, rules: NodeRules) {
    this.id = id;
    this.rules = rules;
    this.checks = nodeChecks(rules);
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
    if (verdict === REFUSED) return Infinity;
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
    const passes = this.checks.every((check) => check.passes(node, FRESH));
    return passes ? Math.min(FIRST_TERM + firstTermMet(node, this.rules.terms), 255) : REFUSED;
  }
}
