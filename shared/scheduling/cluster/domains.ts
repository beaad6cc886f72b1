import { groupBy } from '../../model/group-by.ts';
import { LABEL } from '../../model/labels.ts';
import { memo } from '../../model/memo.ts';
import type { NodeLike } from './node-like.ts';
import type { Offer, Shop } from './offers.ts';
import type { Reach } from './reach.ts';
import type { Site } from './sites.ts';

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
  readonly shop: Shop;
  readonly sites: readonly Site[];
  /** It grows as plans are committed. */
  readonly bought: readonly Site[];
}

const domainsOf = ({ key, covers }: Topology, site: Site): string[] =>
  (site.outcomes ?? [site]).filter(covers).flatMap((node) => domainOf(key, node, site.name) ?? []);

/** Nodes and offers by domain, sorted once for all what-ifs. Each then needs to find only one member of a domain. */
export class Domains {
  readonly #nodes: Nodes;
  readonly #sites = new Map<string, Map<string, Site[]>>();
  readonly #offers = new Map<string, Map<string | undefined, Offer[]>>();

  constructor(nodes: Nodes) {
    this.#nodes = nodes;
  }

  /** Those that have a node, or may get one from a claim that has not launched. */
  present(topology: Topology, isLeaving: (site: Site) => boolean): Set<string> {
    const { sites, bought } = this.#nodes;
    const byDomain = memo(this.#sites, `${topology.key} ${topology.coverage}`, () => {
      const found = new Map<string, Site[]>();
      for (const site of sites.filter(({ state }) => state !== 'closed'))
        for (const domain of new Set(domainsOf(topology, site))) memo(found, domain, () => []).push(site);
      return found;
    });
    const present = new Set<string>();
    for (const [domain, members] of byDomain) if (!members.every(isLeaving)) present.add(domain);
    for (const site of bought) for (const domain of domainsOf(topology, site)) present.add(domain);
    return present;
  }

  /** Those in which some pool has an offer that is within reach and that `suits`. */
  offered({ key, covers }: Topology, reach: Reach, suits: (offer: Offer) => boolean): Set<string> {
    const { shop } = this.#nodes;
    const byDomain = memo(this.#offers, `${key} ${reach.id}`, () => {
      const templates = shop.pools.flatMap((pool) => shop.templatesOf(pool, reach.requirements, [key]));
      return groupBy(
        templates.flatMap(({ offers }) => offers),
        (offer) => offer.label(key),
      );
    });
    const isGood = (offer: Offer) => suits(offer) && reach.admits(offer) && covers(offer);
    return new Set(
      [...byDomain].flatMap(([domain, offers]) => (domain !== undefined && offers.some(isGood) ? domain : [])),
    );
  }
}
