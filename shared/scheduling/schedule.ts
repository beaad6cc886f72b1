import type { Labels } from '../model/labels.ts';
import type { CapacityType } from '../model/market.ts';
import type { Pod } from '../model/pod.ts';
import type { GangPurchase } from '../model/records/gang.ts';
import type { Requirement } from '../model/requirements.ts';
import type { Resources } from '../model/resources.ts';

/** Why a pod has no place. Scripts and alarms match on these names, so none is ever renamed. */
export const UNPLACED_CODES = {
  NoNodePool: 'No NodePool launches nodes for pods.',
  NodeClassNotReady: "The pool's node class is missing or not ready.",
  NoInstanceTypes: "The pool's own requirements leave no instance type.",
  UntoleratedTaint: 'The pool has a taint that the pod does not tolerate.',
  NodeSelectorMismatch: "No node of the pool would meet the pod's nodeSelector or required node affinity.",
  VolumeZoneMismatch: "No node of the pool could reach the pod's volumes.",
  DeviceMismatch: "No node of the pool would have devices that meet the pod's ResourceClaims.",
  HostPortConflict: 'A daemon on every node of the pool holds a host port that the pod needs.',
  TooLarge: 'The pod asks for more than any node of the pool has left after its daemons.',
  CapacityUnavailable: 'Every offering that fits is unavailable just now.',
  MinValuesUnmet: "Too few instance types fit the pod to meet the pool's minValues.",
  LimitReached: "A node for the pod would pass one of the pool's limits.",
  PriceCapReached: "A node for the pod would pass the pool's joiner.sh/max-price-per-hour.",
  CeilingReached: "A node for the pod would pass one of the cluster's ceilings.",
  Asleep: 'Only a pool that is asleep could take the pod.',
  TopologySpreadUnmet: 'A topology spread constraint allows no domain in which a node can be had.',
  PodAffinityUnmet: 'Required pod affinity allows no domain in which a node can be had.',
  PodAntiAffinityUnmet: "Required pod anti-affinity, its own or another pod's, rules out every domain.",
  VolumeNotReady:
    'A PersistentVolumeClaim is missing, lost, being deleted, held by another pod, or cannot be bound yet.',
  GangIncomplete: 'Too few of its gang could have a place, so nothing is bought for any of them.',
  SchedulingGated: 'The pod has a scheduling gate.',
  Unsupported: 'The pod uses a field that Joiner cannot plan for.',
  NoRoom: 'The pod fits on no node that is there, and no launch was allowed for it.',
} as const;

export type UnplacedCode = keyof typeof UNPLACED_CODES;

export interface Refusal {
  readonly code: UnplacedCode;
  /** A sentence that names the rule, the pool and the nearest miss. */
  readonly reason: string;
  /** The pool that came nearest to taking the pod. */
  readonly nodePool?: string;
  /** `<namespace>/<name>` of the PersistentVolumeClaim that is the cause. */
  readonly volumeClaim?: string;
}

const PASSING: readonly UnplacedCode[] = [
  'NodeClassNotReady',
  'CapacityUnavailable',
  'LimitReached',
  'PriceCapReached',
  'CeilingReached',
];

/** No pool could ever take the pod as things are written, however long one waited for capacity or a class. */
export const isPermanent = ({ code }: Refusal): boolean => !PASSING.includes(code);

/** One node to buy. The type, zone and price are the cheapest choice; the claim allows all that `requirements` do. */
export interface Launch {
  readonly nodePool: string;
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: CapacityType;
  readonly pricePerHour: number;
  /** Where an overlay or a commitment has made `pricePerHour` differ from what AWS asks. */
  readonly listPrice?: number;
  /** Set if it was chosen for the sake of a commitment: its price without that. */
  readonly uncommittedPrice?: number;
  /** What its pods would add to the price of a burstable type. */
  readonly surcharge?: number;
  /** Every other type that its pods fit, cheapest first. */
  readonly alternatives: readonly string[];
  /** For the claim: the pool's, narrowed by its pods. */
  readonly requirements: readonly Requirement[];
  /** The values chosen for custom labels. */
  readonly labels: Labels;
  /** Its pods and the daemons. */
  readonly requests: Resources;
  readonly pods: readonly Pod[];
  /** Set if it is bought for a gang that cannot start yet. */
  readonly gang?: GangPurchase;
}

/** Pods that fit on a node that is there or booting. One with no Node yet goes by its claim's name. */
export interface NodeAssignment {
  readonly node: string;
  readonly pods: readonly Pod[];
}

export interface Unplaced extends Refusal {
  readonly pod: Pod;
}

export interface Schedule {
  readonly launch: readonly Launch[];
  readonly existing: readonly NodeAssignment[];
  readonly unschedulable: readonly Unplaced[];
}
