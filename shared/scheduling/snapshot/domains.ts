import { LABEL } from '../../model/labels.ts';
import { memo } from '../../model/memo.ts';
import type { Selector } from '../../model/requirements.ts';
import type { NodeLike } from './node-like.ts';
import type { Offer, PoolCatalog } from './offers.ts';
import type { StateNode } from './state-nodes.ts';

/** A node is its own hostname domain, under the name that the plan knows it by. */
export const domainOf = (key: string, node: NodeLike, name: string): string | undefined =>
  key === LABEL.hostname ? name : node.label(key);

/** A topology key, and the nodes that make domains of it. */
export interface Topology {
  readonly key: string;
  /** Equal wherever `covers` is. */
  readonly coverage: string;
  covers(node: NodeLike): boolean;
}

interface Nodes {
  readonly catalog: PoolCatalog;
  readonly stateNodes: readonly StateNode[];
  /** It grows as plans are committed. */
  readonly bought: readonly StateNode[];
}

const domainsOf = ({ key, covers }: Topology, stateNode: StateNode): string[] =>
  (stateNode.outcomes ?? [stateNode]).filter(covers).flatMap((node) => domainOf(key, node, stateNode.name) ?? []);

/** Nodes and offers by domain, sorted once for all what-ifs. Each then needs to find only one member of a domain. */
export class Domains {
  readonly #nodes: Nodes;
  readonly #stateNodes = new Map<string, Map<string, StateNode[]>>();
  readonly #offers = new Map<string, Map<string | undefined, Offer[]>>();

  constructor(nodes: Nodes) {
    this.#nodes = nodes;
  }

  /** Those that have a node, or may get one from a claim that has not launched. */
  present(topology: Topology, isLeaving: (stateNode: StateNode) => boolean): Set<string> {
    const { stateNodes, bought } = this.#nodes;
    const byDomain = memo(this.#stateNodes, `${topology.key} ${topology.coverage}`, () => {
      const found = new Map<string, StateNode[]>();
      for (const stateNode of stateNodes.filter(({ state }) => state !== 'closed'))
        for (const domain of new Set(domainsOf(topology, stateNode))) memo(found, domain, () => []).push(stateNode);
      return found;
    });
    const present = new Set<string>();
    for (const [domain, members] of byDomain) if (!members.every(isLeaving)) present.add(domain);
    for (const stateNode of bought) for (const domain of domainsOf(topology, stateNode)) present.add(domain);
    return present;
  }

  /** Those in which some pool has an offer that is allowed by the filter and that `suits`, each with a way to list them. */
  offered(
    { key, covers }: Topology,
    filter: { readonly id: number; readonly requirements: Selector; admits(node: NodeLike): boolean },
    suits: (offer: Offer) => boolean,
  ): Map<string, () => Offer[]> {
    const { catalog } = this.#nodes;
    const byDomain = memo(this.#offers, `${key} ${filter.id}`, () => {
      const templates = catalog.pools.flatMap((pool) => catalog.templatesOf(pool, filter.requirements, [key]));
      const all = templates.flatMap(({ offers }) => offers);
      return Map.groupBy(all, (offer) => offer.label(key));
    });
    const isGood = (offer: Offer) => suits(offer) && filter.admits(offer) && covers(offer);
    return new Map(
      [...byDomain].flatMap(([domain, offers]) =>
        domain !== undefined && offers.some(isGood) ? [[domain, () => offers.filter(isGood)] as const] : [],
      ),
    );
  }
}
