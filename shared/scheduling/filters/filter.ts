import type { DeviceClaim } from '../../model/devices/device.ts';
import type { Market, Offering } from '../../model/market.ts';
import type { PodAffinityTerm, PodShape, Spread } from '../../model/pod.ts';
import type { Selector } from '../../model/requirements.ts';
import type { Toleration } from '../../model/taints.ts';
import type { Refusal } from '../schedule.ts';
import type { NodeLike } from '../snapshot/node-like.ts';
import type { Offer } from '../snapshot/offers.ts';
import type { ShapeSet } from '../snapshot/pod-index.ts';
import type { Axes, Vector } from '../snapshot/vector.ts';
import type { Mount } from '../snapshot/volumes.ts';

/** The rules that a node passes or fails whatever else is placed. */
export interface NodeRules {
  readonly selector: Selector;
  /** Required node affinity. A new node is bought for the first term that it can meet. */
  readonly terms?: readonly Selector[];
  /** For each volume, its ORed terms. */
  readonly volumeTerms: readonly (readonly Selector[])[];
  readonly tolerations: readonly Toleration[];
  readonly avoidsSoftTaints: boolean;
  readonly mostFailing?: number;
  readonly deviceClaims?: readonly DeviceClaim[];
  /** Some rule counts it by a label of its node's instance type, so its claim cannot mix values of that label. */
  readonly pinsType?: boolean;
  /** Daemons that the pod cannot share a node with. */
  readonly conflicts: readonly PodShape[];
}

/** A count of some pods in each domain of one topology key. */
export interface DomainCounter {
  readonly id: number;
  readonly key: string;
  readonly shapeSet: ShapeSet;
  /** Pods on other nodes are not counted, and those nodes make no domain. */
  covers(node: NodeLike): boolean;
  /** Equal for counters that have the same key and cover the same nodes. */
  readonly coverage: string;
  /** Before any pod is placed. A domain that is absent has none. */
  readonly initial: ReadonlyMap<string, number>;
}

export interface SpreadRule {
  readonly counter: DomainCounter;
  readonly spread: Spread;
  /** 1 when the pod counts towards its own constraint. */
  readonly self: number;
  /** Domains that have a node, or may get one from a claim that has not launched. */
  present(): ReadonlySet<string>;
  /** Domains in which a pool could launch a node for the pod. Of a great many, such as instance types, the cheapest few. */
  buyable(): { readonly domains: ReadonlySet<string>; readonly isShortlist: boolean };
}

/** As in kube-scheduler, one pod has to match all the terms together. */
export interface AffinityRule {
  readonly terms: readonly PodAffinityTerm[];
  readonly counters: readonly DomainCounter[];
  /** The first pod of a group that attracts itself may go anywhere. */
  readonly mayStart: boolean;
  readonly daemons: readonly PodShape[];
}

/** The rules that depend on where other pods are. */
export interface TopologyRules {
  readonly spreads: readonly SpreadRule[];
  readonly affinities: readonly AffinityRule[];
  /** Anti-affinity in both directions, and host ports: each must be zero in the node's domain. */
  readonly avoids: readonly DomainCounter[];
}

/** A hostname that no pod has. */
export const FRESH = '';

/** Where a plan has put pods so far. */
export interface DomainCounts {
  countsOf(counter: DomainCounter): ReadonlyMap<string, number>;
  /** The count in the emptiest domain that the rule takes into account. */
  leastCount(rule: SpreadRule): number;
  /** The only domains that the rule's pods may use just now, if that is not all of them. */
  openDomains(rule: SpreadRule): ReadonlySet<string> | undefined;
}

/** What the solver knows about buying a node for one pod. */
export interface Purchase {
  readonly requests: Vector;
  readonly axes: Axes;
  isInStock(offering: Offering): boolean;
  isAllowed(offer: Offer): boolean;
  keepsMinValues(offer: Offer): boolean;
}

/** The pod and the pool that a refusal is about. */
export interface RefusalSubject {
  /** `NodePool <name>`. */
  readonly title: string;
  readonly market: Market;
  readonly shape: PodShape;
  readonly mounts: readonly Mount[];
}

/** One rule of one pod. */
export interface NodeCheck<Node = NodeLike> {
  passes(node: Node, name: string): boolean;
  /** Asked only when none of these offers passes. They have passed every earlier check. */
  refusal(offers: readonly Offer[], subject: RefusalSubject): Refusal;
}

/** A filter gives the checks that it asks of a pod, if any. Its stage says what their answers depend on. */
export type Filter =
  | { readonly stage: 'node'; checks(rules: NodeRules): NodeCheck[] }
  | { readonly stage: 'purchase'; checks(purchase: Purchase): NodeCheck<Offer>[] }
  | { readonly stage: 'topology'; checks(rules: TopologyRules, counts: DomainCounts): NodeCheck[] };
