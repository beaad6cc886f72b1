import type { ClusterView } from '../../model/cluster-view.ts';
import type { Labels } from '../../model/labels.ts';
import { memo } from '../../model/memo.ts';
import type { HostPort, Pod, PodAffinityTerm, PodShape } from '../../model/pod.ts';
import { type Selector, selects } from '../../model/requirements.ts';
import { nodeNameOf } from './node-usage.ts';
import type { StateNode } from './state-nodes.ts';

/** The shapes that some rule selects. Equal sets are one object. */
export interface ShapeSet {
  readonly id: number;
  readonly shapes: ReadonlySet<PodShape>;
}

export interface InverseAntiAffinity {
  /** The shapes that state the anti-affinity. */
  readonly owners: ShapeSet;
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
export class PodIndex {
  readonly #namespaceLabels: ReadonlyMap<string, Labels>;
  readonly #selectorKeys: ReadonlySet<string>;
  /** By id, then by the own labels that some selector reads. */
  readonly #shapes = new Map<string, PodShape>();
  readonly #byLabel = new Map<string, PodShape[]>();
  readonly #withPorts: PodShape[] = [];
  readonly #byNodeName: ReadonlyMap<string | undefined, StateNode>;
  readonly #bound = new Map<PodShape, Pod[]>();
  /** Made for a shape when a rule first asks, since most never are. */
  readonly #boundPods = new Map<PodShape, Map<Pod, StateNode>>();
  readonly #shapeSets = new Map<string, ShapeSet>();
  readonly #answers = new Map<string, ShapeSet>();
  #inverses: Map<PodShape, InverseAntiAffinity[]> | undefined;

  constructor(view: ClusterView, stateNodes: readonly StateNode[]) {
    this.#namespaceLabels = new Map(view.namespaces.map(({ name, labels }) => [name, labels]));
    this.#selectorKeys = new Set([...new Set(view.pods.map(({ shape }) => shape))].flatMap(selectorKeysOf));
    this.#byNodeName = new Map(stateNodes.filter(({ node }) => node).map((stateNode) => [stateNode.name, stateNode]));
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
    this.#inverses = undefined;
    return shape;
  }

  settle(pod: Pod, stateNode: StateNode): void {
    this.#boundPodsOf(this.shapeOf(pod)).set(pod, stateNode);
  }

  #boundPodsOf(shape: PodShape): Map<Pod, StateNode> {
    return memo(this.#boundPods, shape, () => {
      const boundPods = new Map<Pod, StateNode>();
      for (const pod of this.#bound.get(shape) ?? []) {
        const stateNode = this.#byNodeName.get(nodeNameOf(pod));
        if (stateNode) boundPods.set(pod, stateNode);
      }
      return boundPods;
    });
  }

  forEachBoundPod({ shapes }: Pick<ShapeSet, 'shapes'>, visit: (stateNode: StateNode, pod: Pod) => void): void {
    for (const shape of shapes) this.#boundPodsOf(shape).forEach(visit);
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
  matching(queries: readonly PodQuery[]): ShapeSet {
    const key = JSON.stringify(queries.map((each) => [each.selector, each.namespaces, each.namespaceSelector]));
    return memo(this.#answers, key, () => {
      const candidates = this.#candidatesFor(queries[0]?.selector ?? []);
      return this.#shapeSetOf(candidates.filter((shape) => queries.every((query) => this.selectsShape(query, shape))));
    });
  }

  clashingWith({ hostPorts }: PodShape): ShapeSet {
    const clashes = (other: PodShape) => other.hostPorts.some((port) => hostPorts.some((own) => portsClash(own, port)));
    return memo(this.#answers, JSON.stringify(hostPorts), () => this.#shapeSetOf(this.#withPorts.filter(clashes)));
  }

  /** Other pods' required anti-affinity binds a newcomer too. */
  inverseAntiAffinitiesOf(shape: PodShape): readonly InverseAntiAffinity[] {
    this.#inverses ??= this.#findInverses();
    return this.#inverses.get(shape) ?? [];
  }

  #findInverses(): Map<PodShape, InverseAntiAffinity[]> {
    const owners = new Map<ShapeSet, Map<string, PodShape[]>>();
    for (const shape of this.#shapes.values()) {
      for (const term of requiredTerms(shape.antiAffinity)) {
        const byKey = memo(owners, this.matching([term]), () => new Map<string, PodShape[]>());
        memo(byKey, term.topologyKey, () => []).push(shape);
      }
    }
    const inverses = new Map<PodShape, InverseAntiAffinity[]>();
    for (const [selected, byKey] of owners) {
      for (const [topologyKey, shapes] of byKey) {
        const inverse = { owners: this.#shapeSetOf(shapes), topologyKey };
        for (const shape of selected.shapes) memo(inverses, shape, () => []).push(inverse);
      }
    }
    return inverses;
  }

  #candidatesFor(selector: Selector): PodShape[] {
    const { key, values = [] } = selector.find(({ operator }) => operator === 'In') ?? {};
    if (key === undefined) return [...this.#shapes.values()];
    return values.flatMap((value) => this.#byLabel.get(`${key}=${value}`) ?? []);
  }

  #shapeSetOf(shapes: readonly PodShape[]): ShapeSet {
    const key = shapes.map(({ id }) => id).join();
    return memo(this.#shapeSets, key, () => ({ id: this.#shapeSets.size, shapes: new Set(shapes) }));
  }
}
