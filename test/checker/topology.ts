import type { V1LabelSelector, V1PodAffinityTerm, V1Taint, V1TopologySpreadConstraint } from '@kubernetes/client-node';
import { seededRandom, shuffled } from '../../shared/model/random.ts';
import { type Labels, labelsMatch, type Pod, toleratesAll, wantsNode } from './kubernetes.ts';

export interface Node {
  readonly name: string;
  readonly labels: Labels;
  readonly taints: readonly V1Taint[];
  readonly pods: readonly Pod[];
}

export interface Seat {
  readonly pod: Pod;
  readonly node: Node;
}

/** The cluster as the scheduler would know it, one binding after another. */
class Bound {
  readonly #nodes: readonly Node[];
  readonly #namespaces: Namespaces;
  /** Pods of one template share one spec, so each rule is matched once for them all. */
  readonly #byTemplate = new Map<object, { pod: Pod; nodes: Node[] }>();
  readonly #everyTemplate: readonly Pod[];
  readonly #matches = new Map<object, readonly Pod[]>();

  constructor(nodes: readonly Node[], namespaces: Namespaces) {
    this.#nodes = nodes;
    this.#namespaces = namespaces;
    this.#everyTemplate = [...new Map(nodes.flatMap(({ pods }) => pods.map((pod) => [pod.spec, pod]))).values()];
  }

  add({ pod, node }: Seat): void {
    const entry = this.#byTemplate.get(pod.spec) ?? { pod, nodes: [] };
    entry.nodes.push(node);
    this.#byTemplate.set(pod.spec, entry);
  }

  /** A node for each bound pod that passes `test`, whose answers are kept under `rule`. */
  #nodesOf(rule: object, test: (other: Pod) => boolean): Node[] {
    const templates = this.#matches.get(rule) ?? this.#everyTemplate.filter(test);
    this.#matches.set(rule, templates);
    return templates.flatMap(({ spec }) => this.#byTemplate.get(spec)?.nodes ?? []);
  }

  #termSelects(owner: Pod, term: V1PodAffinityTerm, other: Pod): boolean {
    const { namespaces = [], namespaceSelector } = term;
    const labels = { 'kubernetes.io/metadata.name': other.namespace, ...this.#namespaces[other.namespace] };
    const inScope =
      namespaces.length === 0 && !namespaceSelector
        ? other.namespace === owner.namespace
        : namespaces.includes(other.namespace) || labelsMatch(namespaceSelector, labels);
    return inScope && selectsLike(owner, term, other);
  }

  objectionTo(seat: Seat): string | undefined {
    const spread = seat.pod.spec.topologySpreadConstraints?.find(
      (each) => isHard(each) && !this.#spreadAllows(seat, each),
    );
    if (spread) return `its spread over ${spread.topologyKey}`;
    if (!this.#affinityAllows(seat)) return 'its pod affinity';
    return this.#antiAffinityAllows(seat) ? undefined : 'pod anti-affinity';
  }

  #spreadAllows({ pod, node }: Seat, rule: V1TopologySpreadConstraint): boolean {
    const keys = pod.spec.topologySpreadConstraints?.filter(isHard).map(({ topologyKey }) => topologyKey) ?? [];
    const counts = ({ labels, taints }: Node) =>
      keys.every((key) => key in labels) &&
      (rule.nodeAffinityPolicy === 'Ignore' || wantsNode(pod.spec, labels)) &&
      (rule.nodeTaintsPolicy !== 'Honor' || toleratesAll(pod.spec, taints));
    const domainOf = ({ labels }: Node) => labels[rule.topologyKey];
    const byDomain = new Map(this.#nodes.filter(counts).map((each) => [domainOf(each), 0]));
    for (const each of this.#nodesOf(
      rule,
      (other) => !other.isTerminating && other.namespace === pod.namespace && selectsLike(pod, rule, other),
    )) {
      if (counts(each)) byDomain.set(domainOf(each), (byDomain.get(domainOf(each)) ?? 0) + 1);
    }
    const least = byDomain.size < (rule.minDomains ?? 1) ? 0 : Math.min(...byDomain.values());
    const after = (byDomain.get(domainOf(node)) ?? 0) + Number(selectsLike(pod, rule, pod));
    return domainOf(node) !== undefined && after - least <= rule.maxSkew;
  }

  #affinityAllows({ pod, node }: Seat): boolean {
    const terms = pod.spec.affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
    if (terms.length === 0) return true;
    const attracts = (other: Pod) => terms.every((term) => this.#termSelects(pod, term, other));
    const hosts = this.#nodesOf(terms, attracts).filter(({ labels }) =>
      terms.some(({ topologyKey }) => topologyKey in labels),
    );
    const isFirst = hosts.length === 0 && attracts(pod);
    return terms.every(
      ({ topologyKey }) =>
        topologyKey in node.labels && (isFirst || hosts.some((host) => together(topologyKey, host, node))),
    );
  }

  #antiAffinityAllows({ pod, node }: Seat): boolean {
    const isClear = (term: V1PodAffinityTerm, hosts: readonly Node[]) =>
      !hosts.some((host) => together(term.topologyKey, host, node));
    const own = antiTermsOf(pod).every((term) =>
      isClear(
        term,
        this.#nodesOf(term, (other) => this.#termSelects(pod, term, other)),
      ),
    );
    const objectors =
      this.#matches.get(pod.spec) ??
      this.#everyTemplate.filter((other) => antiTermsOf(other).some((term) => this.#termSelects(other, term, pod)));
    this.#matches.set(pod.spec, objectors);
    return (
      own &&
      objectors.every((other) =>
        antiTermsOf(other).every(
          (term) =>
            !this.#termSelects(other, term, pod) || isClear(term, this.#byTemplate.get(other.spec)?.nodes ?? []),
        ),
      )
    );
  }
}

const isHard = ({ whenUnsatisfiable }: V1TopologySpreadConstraint) => whenUnsatisfiable === 'DoNotSchedule';
const hasHardSpread = ({ spec }: Pod) => spec.topologySpreadConstraints?.some(isHard) ?? false;
const together = (key: string, a: Node, b: Node) => a.labels[key] !== undefined && a.labels[key] === b.labels[key];
const antiTermsOf = ({ spec }: Pod) =>
  spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];

function selectsLike(
  owner: Pod,
  rule: { labelSelector?: V1LabelSelector; matchLabelKeys?: string[]; mismatchLabelKeys?: string[] },
  other: Pod,
): boolean {
  const isSame = (key: string) => owner.labels[key] === other.labels[key];
  const ownKeys = (keys: readonly string[] = []) => keys.filter((key) => key in owner.labels);
  return (
    labelsMatch(rule.labelSelector, other.labels) &&
    ownKeys(rule.matchLabelKeys).every(isSame) &&
    !ownKeys(rule.mismatchLabelKeys).some(isSame)
  );
}

type Namespaces = Readonly<Record<string, Labels>>;

/** Whether other pods let one more on a node, with every pod on `nodes` bound. */
export function topologyAllows(nodes: readonly Node[], seat: Seat, namespaces: Namespaces): boolean {
  const bound = new Bound(nodes, namespaces);
  for (const node of nodes) for (const pod of node.pods) bound.add({ pod, node });
  return bound.objectionTo(seat) === undefined;
}

const ORDERS_TRIED = 200;
/** With fewer, a second attempt goes back to the front of the queue after every binding. */
const FEW_SEATS = 200;

/**
 * Looks for an order in which the scheduler's rules accept every planned pod on its node, with all the nodes there.
 * Binding one pod can shut another out, so after a dead end the pods that were left go to the front.
 */
export function bindingOrder(
  nodes: readonly Node[],
  isPlanned: (pod: Pod) => boolean,
  namespaces: Namespaces,
): { order: Seat[]; faults: string[] } {
  const seats = nodes.flatMap((node) => node.pods.map((pod) => ({ pod, node })));
  let queue = seats.filter(({ pod }) => isPlanned(pod));
  const random = seededRandom(1);
  for (let attempt = 1; ; attempt++) {
    const bound = new Bound(nodes, namespaces);
    for (const seat of seats) if (!isPlanned(seat.pod)) bound.add(seat);
    const order: Seat[] = [];
    let waiting = queue;
    for (let before = -1; order.length > before; ) {
      before = order.length;
      const isCareful = attempt > 1 && seats.length < FEW_SEATS;
      waiting = waiting.filter((seat) => {
        if ((isCareful && order.length > before) || bound.objectionTo(seat)) return true;
        bound.add(seat);
        order.push(seat);
        return false;
      });
    }
    if (waiting.length === 0 || attempt * seats.length > ORDERS_TRIED * 500) {
      return {
        order,
        faults: waiting.map((seat) => `${seat.pod.id} on ${seat.node.name} breaks ${bound.objectionTo(seat)}.`),
      };
    }
    const turn = attempt % Math.max(1, order.length);
    queue = [...waiting, ...order.slice(turn), ...order.slice(0, turn)];
    if (attempt > ORDERS_TRIED) queue = shuffled(queue, random);
    // Pods with no spread of their own can only add to the skew, so every other attempt leaves them until last.
    if (attempt % 2 === 1 && attempt <= ORDERS_TRIED)
      queue.sort((a, b) => Number(hasHardSpread(b.pod)) - Number(hasHardSpread(a.pod)));
  }
}
