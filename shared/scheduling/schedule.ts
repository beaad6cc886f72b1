import type { Labels } from '../model/labels.ts';
import type { CapacityType } from '../model/market.ts';
import type { Pod } from '../model/pod.ts';
import type { Requirement } from '../model/requirements.ts';
import type { Resources } from '../model/resources.ts';
import type { Refusal } from './codes.ts';

/** One node to buy. The type, zone and price are the cheapest choice; the claim allows all that `requirements` do. */
export interface Launch {
  readonly nodePool: string;
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: CapacityType;
  readonly pricePerHour: number;
  /** Every other type that its pods fit, cheapest first. */
  readonly alternatives: readonly string[];
  /** For the claim: the pool's, narrowed by its pods. */
  readonly requirements: readonly Requirement[];
  /** The values chosen for custom labels. */
  readonly labels: Labels;
  /** Its pods and the daemons. */
  readonly requests: Resources;
  readonly pods: readonly Pod[];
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
