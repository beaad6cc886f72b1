import { LABEL, type Labels } from '../../../model/labels.ts';
import type { CapacityType, InstanceType, Offering } from '../../../model/market.ts';
import { type SizedDisk, UNPRICED } from '../../../model/market.ts';
import { recentMemo } from '../../../model/memo.ts';
import { type Selector, selects } from '../../../model/requirements.ts';
import { GIB } from '../../../model/resources.ts';
import { ebsVolumeLimit, type NodeSetup, type SizingSettings, sizeOf } from './allocatable.ts';
import { burstOf } from './burstable.ts';
import { sizedDiskOf } from './disks.ts';
import type { Catalog, InstanceSpec, Zone } from './instance-spec.ts';
import { assumedSpotPrice } from './spot-savings.ts';
import { AWS_LABEL, partsOfName, typeLabels } from './type-labels.ts';

export interface Reservation {
  readonly id: string;
  readonly instanceType: string;
  readonly zone: string;
  readonly kind: 'default' | 'capacity-block';
  readonly interruptible: boolean;
  readonly available: number;
  /** It ends too soon to launch into. */
  readonly expiring: boolean;
}

/** One way to boot: an image, or someone else's launch template. A type uses the first that suits it. */
export interface Boot {
  readonly requirements: Selector;
  readonly labels?: Labels;
  readonly diskBytes?: number;
  readonly taints?: InstanceType['taints'];
  readonly accepts?: InstanceType['accepts'];
}

/** Everything about a node class that shapes what it can launch. */
export interface ClassProfile {
  readonly labels: Labels;
  readonly setup: NodeSetup;
  readonly bootVolumes: number;
  readonly boots: readonly Boot[];
  readonly zones: readonly Zone[];
  readonly reservations: readonly Reservation[];
  readonly needs: HardwareNeeds;
}

export interface HardwareNeeds {
  readonly nitro?: boolean;
  readonly networkCards?: number;
  readonly nestedVirtualization?: boolean;
  readonly placementStrategy?: string;
}

/** A reservation is paid for already. Its price is all but zero, yet still ranks small types before large ones. */
const RESERVED_PRICE_FACTOR = 1e-7;

/** Facts that only a live catalog has are taken to allow the type. */
const meets = (spec: InstanceSpec, { needs, setup }: ClassProfile): boolean =>
  (!needs.nitro || spec.hypervisor !== 'xen') &&
  (needs.networkCards ?? 1) <= (spec.networkCards ?? Infinity) &&
  (setup.efa?.total ?? 0) <= spec.efaInterfaces &&
  (!needs.nestedVirtualization || spec.nestedVirtualization !== false) &&
  (!needs.placementStrategy || (spec.placementStrategies?.includes(needs.placementStrategy) ?? true));

const offeringLabels = (zone: Zone, capacityType: CapacityType): Labels => ({
  [LABEL.zone]: zone.name,
  [AWS_LABEL.zoneId]: zone.id,
  [LABEL.capacityType]: capacityType,
});

export const reservationLabels = (reservation: Pick<Reservation, 'id' | 'kind' | 'interruptible'>): Labels => ({
  [AWS_LABEL.reservationId]: reservation.id,
  [AWS_LABEL.reservationType]: reservation.kind,
  [AWS_LABEL.reservationInterruptible]: String(reservation.interruptible),
});

function reservedOffering(reservation: Reservation, zone: Zone, onDemandPrice: number): Offering {
  const { id, available, expiring } = reservation;
  const unavailable = expiring ? `Reservation ${id} is about to end.` : `Reservation ${id} is used up.`;
  return {
    zone: zone.name,
    capacityType: 'reserved',
    pricePerHour: onDemandPrice * RESERVED_PRICE_FACTOR,
    labels: { ...offeringLabels(zone, 'reserved'), ...reservationLabels(reservation) },
    remaining: available,
    ...(expiring || available === 0 ? { unavailable } : {}),
  };
}

function offeringsIn(catalog: Catalog, { zones, reservations }: ClassProfile): (type: string) => Offering[] {
  // Thousands of offerings share these few label sets.
  const labelled = zones.map((zone) => ({
    zone,
    labels: { 'on-demand': offeringLabels(zone, 'on-demand'), spot: offeringLabels(zone, 'spot') },
  }));
  return (type) =>
    labelled.flatMap(({ zone, labels }) => {
      if (catalog.zoneIds && !catalog.zoneIds[type]?.includes(zone.id)) return [];
      const offering = (capacityType: 'on-demand' | 'spot', pricePerHour: number): Offering => ({
        zone: zone.name,
        capacityType,
        pricePerHour,
        labels: labels[capacityType],
      });
      const onDemand = catalog.onDemandPrices[type];
      const spot = catalog.spotPrices
        ? catalog.spotPrices[type]?.[zone.id]
        : onDemand && assumedSpotPrice(type, onDemand);
      return [
        onDemand ? offering('on-demand', onDemand) : { ...offering('on-demand', 0), unavailable: UNPRICED },
        ...(spot ? [offering('spot', spot)] : []),
        ...reservations
          .filter((each) => each.instanceType === type && each.zone === zone.name)
          .map((each) => reservedOffering(each, zone, onDemand ?? 0)),
      ];
    });
}

const withDiskPrice = (offering: Offering, disk: SizedDisk): Offering =>
  offering.unavailable === UNPRICED
    ? offering
    : { ...offering, pricePerHour: offering.pricePerHour + disk.pricePerHour };

export const bootFor = <B extends Pick<Boot, 'requirements'>>(boots: readonly B[], labels: Labels): B | undefined =>
  boots.find(({ requirements }) => selects(requirements, labels));

const worked = recentMemo<readonly InstanceType[]>(4);

/** Every type in the catalog that the class can boot, with its size and its offerings. A class may be resolved every minute, and this seldom changes. */
export const instanceTypesOf = (
  catalog: Catalog,
  profile: ClassProfile,
  settings: SizingSettings,
): readonly InstanceType[] =>
  worked([catalog, JSON.stringify([profile, settings])], () => bootableTypes(catalog, profile, settings));

function bootableTypes(catalog: Catalog, profile: ClassProfile, settings: SizingSettings): InstanceType[] {
  const offeringsOf = offeringsIn(catalog, profile);
  const shared = { [LABEL.region]: catalog.region, [AWS_LABEL.tenancy]: 'default', ...profile.labels };
  return catalog.specs.flatMap((spec) => {
    const labels = { ...typeLabels(spec), ...shared };
    const boot = bootFor(profile.boots, labels);
    const offerings = boot && meets(spec, profile) ? offeringsOf(spec.name) : [];
    if (!boot || offerings.length === 0) return [];
    const { diskRule, usesLocalDisks } = profile.setup;
    const disk = sizedDiskOf(diskRule, usesLocalDisks, spec);
    const largest = diskRule && disk?.pricePerGib !== undefined ? diskRule.max * GIB : disk?.leastBytes;
    const setup = { ...profile.setup, diskBytes: largest ?? boot.diskBytes ?? profile.setup.diskBytes };
    const size = sizeOf(spec, setup, settings);
    if (!size) return [];
    const burst = burstOf(spec);
    return {
      name: spec.name,
      labels: boot.labels ? { ...boot.labels, ...labels } : labels,
      ...size,
      ...(burst && { burst }),
      generation: Number(partsOfName(spec.name).generation ?? 0),
      volumeLimits: { 'ebs.csi.aws.com': ebsVolumeLimit(spec, profile.bootVolumes) },
      ...(disk && { disk }),
      offerings: disk ? offerings.map((offering) => withDiskPrice(offering, disk)) : offerings,
      ...(boot.taints?.length && { taints: boot.taints }),
      ...(boot.accepts && { accepts: boot.accepts }),
    };
  });
}
