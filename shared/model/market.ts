import type { NodeClaim, NodeClassRef } from './api/node-claim.ts';
import type { NodePool } from './api/node-pool.ts';
import type { Commitments } from './commitments.ts';
import type { Device } from './devices/device.ts';
import type { KubeObject } from './kinds.ts';
import type { Labels } from './labels.ts';
import { memo } from './memo.ts';
import type { Selector } from './requirements.ts';
import type { Resources } from './resources.ts';
import type { Taint } from './taints.ts';
import type { EpochMs } from './time.ts';

export const CAPACITY_TYPES = ['reserved', 'spot', 'on-demand'] as const;
export type CapacityType = (typeof CAPACITY_TYPES)[number];

/**
 * What a machine was launched with, keyed by the drift reason that a difference gives:
 * `{ AMIDrift: 'ami-1', SubnetDrift: 'subnet-2' }`. A trait that either side lacks is no drift.
 */
export type Traits = Readonly<Record<string, string>>;
export type AcceptedTraits = Readonly<Record<string, readonly string[]>>;

export interface Offering {
  readonly zone: string;
  readonly capacityType: CapacityType;
  readonly pricePerHour: number;
  /** What a node gets from this offering: zone, capacity type, and any zone id or reservation. */
  readonly labels: Labels;
  /** Why it cannot be bought just now. It still prices the nodes that run on it. */
  readonly unavailable?: string;
  /** How many more can be had, where that is known: a reservation, or a group with a maximum size. */
  readonly remaining?: number;
  /** What AWS asks, where an overlay or a commitment has made `pricePerHour` differ. Only this is shown as money. */
  readonly listPrice?: number;
  /** The price before commitments, where those have changed it. It still prices the nodes that run. */
  readonly uncommittedPrice?: number;
  /** A NodeOverlay set its price. */
  readonly adjusted?: boolean;
  /** How much its zone and its type are doubted, from `FAILING`. It is bought only for pods that can use nothing better. */
  readonly failing?: number;
}

/** A zone, a kind of instance or a trait such as a subnet, whose machines have lately not joined, or have died. */
export interface FailingPlace {
  /** A node label, or the name of a trait. */
  readonly key: string;
  readonly value: string;
  readonly how: 'late' | 'died';
  readonly until: EpochMs;
}

export interface SizedDisk {
  readonly leastBytes: number;
  readonly pricePerHour: number;
  /** Set if it grows with the ephemeral storage of a claim's pods, up to the type's capacity. Dollars an hour. */
  readonly pricePerGib?: number;
}

export interface InstanceType {
  readonly name: string;
  /** Every label that its nodes get from the type and the class. */
  readonly labels: Labels;
  readonly capacity: Resources;
  readonly allocatable: Resources;
  /** Its price covers only `baselineCpu` millicores. Each core that is used beyond them costs more for every hour. */
  readonly burst?: { readonly baselineCpu: number; readonly pricePerCore: number };
  /** Set where the disk for pods is sized for each node. Its offerings' prices then include it, at its least. */
  readonly disk?: SizedDisk;
  /** Of its hardware. Higher is newer. */
  readonly generation?: number;
  /** What its drivers will publish, where the user has stated that. */
  readonly devices?: readonly Device[];
  /** By NodePool: those, under what real nodes have published and over what the catalog predicts. */
  readonly devicesByPool?: ReadonlyMap<string, readonly Device[]>;
  /** How many volumes each CSI driver can attach. */
  readonly volumeLimits: Readonly<Record<string, number>>;
  /** What its nodes come with. Only a pool that has these too can use it. */
  readonly taints?: readonly Taint[];
  readonly offerings: readonly Offering[];
  /** Laid over the class's, for traits that vary by type, such as the image. */
  readonly accepts?: AcceptedTraits;
  /** Its provider would not let its machines go, or would make them again. With no count, that is true of them all. */
  readonly keeps?: { readonly count?: number; readonly reason: string };
}

/** What one node class can launch. */
export interface ClassOffer {
  readonly ref: NodeClassRef;
  /** The generation of the class that this was worked out from. */
  readonly generation: number;
  /** Why nothing can launch from it, as a sentence. */
  readonly notReady?: string;
  readonly types: readonly InstanceType[];
  readonly accepts: AcceptedTraits;
  /** Zones that the cloud has moved the cluster's traffic away from. */
  readonly shiftedZones?: readonly string[];
  readonly commitments?: Commitments;
  /** Why its machines cannot wait stopped, or else what one costs meanwhile, besides any `InstanceType.disk`. */
  readonly standby?: { readonly refusal: string } | { readonly pricePerHour: number };
  readonly failingPlaces?: readonly FailingPlace[];
  readonly lateClaims?: readonly LateClaim[];
}

/** A claim that should have joined by now. */
export interface LateClaim {
  readonly name: string;
  /** It keeps its deadline, but counts as a purchase that failed. */
  readonly isOverdue: boolean;
}

/** The first of a machine's traits that its class no longer gives. */
export function unacceptedTrait(
  offer: ClassOffer,
  type: InstanceType | undefined,
  traits: Traits = {},
): { name: string; has: string; accepted: readonly string[] } | undefined {
  const accepts = { ...offer.accepts, ...type?.accepts };
  return Object.entries(traits)
    .map(([name, has]) => ({ name, has, accepted: accepts[name] ?? [] }))
    .find(({ has, accepted }) => accepted.length > 0 && !accepted.includes(has));
}

/** Everything that can be bought, by `classKey`. A class that is missing has not been resolved. */
export type Market = ReadonlyMap<string, ClassOffer>;

export const classKey = ({ group, kind, name }: NodeClassRef): string => `${group}/${kind}/${name}`;

/** Offerings to avoid for a while. A field that is left out matches every value. */
export interface Shortage {
  /** The provider that ran short; see `Provider.scope`. */
  readonly scope: string;
  /** A `classKey`. */
  readonly nodeClass?: string;
  /** Over the labels of a type, for a quota that covers some families. */
  readonly types?: Selector;
  readonly instanceType?: string;
  readonly zone?: string;
  readonly capacityType?: CapacityType;
  readonly reason: string;
  readonly forMs: number;
}

export const classRefOf = ({ apiVersion = '', kind = '', metadata }: KubeObject): NodeClassRef => ({
  group: apiVersion.split('/')[0] ?? '',
  kind,
  name: metadata.name ?? '',
});

export const generationOf = ({ metadata }: KubeObject): number => Number(metadata.generation ?? 1);

/** It accepts nothing in particular, so no node drifts because its class is broken. */
export const unusableOffer = (nodeClass: KubeObject, notReady: string): ClassOffer => ({
  ref: classRefOf(nodeClass),
  generation: generationOf(nodeClass),
  notReady,
  types: [],
  accepts: {},
});

/** The reason on an offering that an overlay's price can lift. */
export const UNPRICED = 'AWS publishes no price for it. A NodeOverlay with a price makes it usable.';

export interface LaunchChoice {
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: CapacityType;
  /** Set where the claim's pods make the disk larger than its least. */
  readonly diskBytes?: number;
  /** The offering's, which tell two reservations in one zone apart. */
  readonly labels?: Labels;
}

/** The `classKey` of the class that a claim or a pool names. */
export const classKeyOf = ({ spec }: NodeClaim | NodePool): string =>
  classKey('template' in spec ? spec.template.spec.nodeClassRef : spec.nodeClassRef);

const BY_NAME = new WeakMap<ClassOffer['types'], ReadonlyMap<string, InstanceType>>();

/** By `classKey`, then by name. */
export const typesByName = (market: Market): Map<string, ReadonlyMap<string, InstanceType>> =>
  new Map(
    [...market].map(([key, { types }]) => [
      key,
      memo(BY_NAME, types, () => new Map(types.map((type) => [type.name, type]))),
    ]),
  );
