import type { ClusterView } from '../../model/cluster-view.ts';
import type { Labels } from '../../model/labels.ts';
import { memo } from '../../model/memo.ts';
import type { HostPort, Pod, PodAffinityTerm, PodShape } from '../../model/pod.ts';
import { type Selector, selects } from '../../model/requirements.ts';
import type { Site } from './sites.ts';
import { nodeNameOf } from './tenants.ts';

/** The shapes that some rule selects. Equal crowds are one object. */
export interface Crowd {
  readonly id: number;
  readonly shapes: ReadonlySet<PodShape>;
}

export interface Repulsion {
  /** The shapes that state the anti-affinity. */
  readonly owners: Crowd;
  readonly topologyKey: string;
}

export type PodQuery = Pick<PodAffinityTerm, 'selector' | 'namespaces' | 'namespaceSelector'>;

const isAnyAddress = ({ ip }: HostPort) => ip === '' || ip === '0.0.0.0';

export const portsClash = (a: HostPort, b: HostPort): boolean =>
  a.port === b.port && a.protocol === b.protocol && (a.ip === b.ip || isAnyAddress(a) || isAnyAddress(b));

export const requiredTerms = (terms: readonly PodAffinityTerm[]): PodAffinityTerm[] =>
  terms.filter(({ weight }) => weight === undefined);

function selectorKeysOf(shape: PodShape): string[] {
  const rules = [...shape.spreads, ...shape.affinity, ...shape.antiAffinity];
  return rules.flatMap(({ selector = [] }) => selector.map(({ key }) => key));
}

/** Which pods run where, indexed by shape so that a rule costs only as much as the pods that it selects. */
export class Census {
  readonly #namespaceLabels: ReadonlyMap<string, Labels>;
  readonly #selectorKeys: ReadonlySet<string>;
  /** By id, then by the own labels that some selector reads. */
  readonly #shapes = new Map<string, PodShape>();
  readonly #byLabel = new Map<string, PodShape[]>();
  readonly #withPorts: PodShape[] = [];
  readonly #sitesByNode: ReadonlyMap<string | undefined, Site>;
  readonly #bound = new Map<PodShape, Pod[]>();
  /** Made for a shape when a rule first asks, since most never are. */
  readonly #residents = new Map<PodShape, Map<Pod, Site>>();
  readonly #crowds = new Map<string, Crowd>();
  readonly #answers = new Map<string, Crowd>();
  #repulsions: Map<PodShape, Repulsion[]> | undefined;

  constructor(view: ClusterView, sites: readonly Site[]) {
    this.#namespaceLabels = new Map(view.namespaces.map(({ name, labels }) => [name, labels]));
    this.#selectorKeys = new Set([...new Set(view.pods.map(({ shape }) => shape))].flatMap(selectorKeysOf));
    this.#sitesByNode = new Map(sites.filter(({ node }) => node).map((site) => [site.name, site]));
    for (const pod of view.pods) {
      if (nodeNameOf(pod) !== undefined) memo(this.#bound, this.shapeOf(pod), () => []).push(pod);
    }
  }

  /** The pod's shape, split further where a selector tells its pods apart by a label of their own. */
  shapeOf({ shape, ownLabels }: Pod): PodShape {
    const telling = ownLabels && Object.entries(ownLabels).filter(([key]) => this.#selectorKeys.has(key));
    if (!telling?.length) return this.#shapes.get(shape.id) ?? this.#learn(shape.id, shape);
    const id = `${shape.id} ${telling.join()}`;
    return (
      this.#shapes.get(id) ??
      this.#learn(id, { ...shape, id, labels: { ...shape.labels, ...Object.fromEntries(telling) } })
    );
  }

  #learn(id: string, shape: PodShape): PodShape {
    this.#shapes.set(id, shape);
    for (const key in shape.labels) memo(this.#byLabel, `${key}=${shape.labels[key]}`, () => []).push(shape);
    if (shape.hostPorts.length > 0) this.#withPorts.push(shape);
    if (this.#answers.size > 0) this.#answers.clear();
    this.#repulsions = undefined;
    return shape;
  }

  settle(pod: Pod, site: Site): void {
    this.#residentsOf(this.shapeOf(pod)).set(pod, site);
  }

  #residentsOf(shape: PodShape): Map<Pod, Site> {
    return memo(this.#residents, shape, () => {
      const residents = new Map<Pod, Site>();
      for (const pod of this.#bound.get(shape) ?? []) {
        const site = this.#sitesByNode.get(nodeNameOf(pod));
        if (site) residents.set(pod, site);
      }
      return residents;
    });
  }

  forEachResident({ shapes }: Pick<Crowd, 'shapes'>, visit: (site: Site, pod: Pod) => void): void {
    for (const shape of shapes) this.#residentsOf(shape).forEach(visit);
  }

  selectsShape({ selector, namespaces, namespaceSelector }: PodQuery, shape: PodShape): boolean {
    const { namespace } = shape;
    const labelsOfNamespace = () => ({
      'kubernetes.io/metadata.name': namespace,
      ...this.#namespaceLabels.get(namespace),
    });
    const inScope =
      namespaces.includes(namespace) || (!!namespaceSelector && selects(namespaceSelector, labelsOfNamespace()));
    return inScope && selector !== undefined && selects(selector, shape.labels);
  }

  /** The shapes that every one of the queries selects. */
  matching(queries: readonly PodQuery[]): Crowd {
    const key = JSON.stringify(queries.map((each) => [each.selector, each.namespaces, each.namespaceSelector]));
    return memo(this.#answers, key, () => {
      const candidates = this.#candidatesFor(queries[0]?.selector ?? []);
      return this.#crowdOf(candidates.filter((shape) => queries.every((query) => this.selectsShape(query, shape))));
    });
  }

  clashingWith({ hostPorts }: PodShape): Crowd {
    const clashes = (other: PodShape) => other.hostPorts.some((port) => hostPorts.some((own) => portsClash(own, port)));
    return memo(this.#answers, JSON.stringify(hostPorts), () => this.#crowdOf(this.#withPorts.filter(clashes)));
  }

  /** Other pods' required anti-affinity binds a newcomer too. */
  repulsionsOf(shape: PodShape): readonly Repulsion[] {
    this.#repulsions ??= this.#findRepulsions();
    return this.#repulsions.get(shape) ?? [];
  }

  #findRepulsions(): Map<PodShape, Repulsion[]> {
    const owners = new Map<Crowd, Map<string, PodShape[]>>();
    for (const shape of this.#shapes.values()) {
      for (const term of requiredTerms(shape.antiAffinity)) {
        const byKey = memo(owners, this.matching([term]), () => new Map<string, PodShape[]>());
        memo(byKey, term.topologyKey, () => []).push(shape);
      }
    }
    const repulsions = new Map<PodShape, Repulsion[]>();
    for (const [repelled, byKey] of owners) {
      for (const [topologyKey, shapes] of byKey) {
        const repulsion = { owners: this.#crowdOf(shapes), topologyKey };
        for (const shape of repelled.shapes) memo(repulsions, shape, () => []).push(repulsion);
      }
    }
    return repulsions;
  }

  #candidatesFor(selector: Selector): PodShape[] {
    const { key, values = [] } = selector.find(({ operator }) => operator === 'In') ?? {};
    if (key === undefined) return [...this.#shapes.values()];
    return values.flatMap((value) => this.#byLabel.get(`${key}=${value}`) ?? []);
  }

  #crowdOf(shapes: readonly PodShape[]): Crowd {
    const key = shapes.map(({ id }) => id).join();
    return memo(this.#crowds, key, () => ({ id: this.#crowds.size, shapes: new Set(shapes) }));
  }
}
