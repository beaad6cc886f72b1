import { accountOf } from '../../../model/account.ts';
import type { ObjectMeta } from '../../../model/api/metadata.ts';
import type { Kind } from '../../../model/kinds.ts';
import { LABEL, type Labels } from '../../../model/labels.ts';
import type { AcceptedTraits, ClassOffer } from '../../../model/market.ts';
import { sumBy } from '../../../model/ranking.ts';
import { OPERATORS, type Selector } from '../../../model/requirements.ts';
import { GIB } from '../../../model/resources.ts';
import type { Ec2NodeClass } from '../api/ec2-node-class.ts';
import { EC2_NODE_CLASS } from '../api/ec2-node-class.ts';
import type { LaunchTemplateNodeClass, ResolvedTemplate } from '../api/launch-template-node-class.ts';
import { LAUNCH_TEMPLATE_NODE_CLASS } from '../api/launch-template-node-class.ts';
import type { NodeSetup, SizingSettings } from './allocatable.ts';
import { ec2ClassHash, NONE, securityGroupsTrait, templateClassHash, templateTrait } from './class-traits.ts';
import { diskPriceOf } from './disks.ts';
import { ASSUMED_DISK_BYTES, type Ec2Class } from './ec2-class.ts';
import { archIs, IMAGE_FAMILIES } from './image-family.ts';
import type { Catalog, Zone } from './instance-spec.ts';
import { type Boot, type HardwareNeeds, instanceTypesOf, type Reservation } from './instance-types.ts';
import { AWS_LABEL } from './type-labels.ts';

type Ec2Status = Ec2NodeClass['status'];
export type ResolvedImage = NonNullable<Ec2Status['amis']>[number];
export type ResolvedSubnet = NonNullable<Ec2Status['subnets']>[number];
export type ResolvedReservation = NonNullable<Ec2Status['capacityReservations']>[number];

export interface OfferSource {
  readonly catalog: Catalog;
  readonly settings: SizingSettings;
}

/** What a class's selectors have found. What is absent is not known, and is then no cause of drift. */
export interface Ec2Findings {
  readonly zones: readonly Zone[];
  readonly boots: readonly Boot[];
  readonly subnetIds?: readonly string[];
  readonly securityGroupIds?: readonly string[];
  readonly reservations?: readonly Reservation[];
  readonly placementGroup?: { readonly id: string; readonly strategy?: string };
  readonly accepts?: AcceptedTraits;
}

export const zonesOfSubnets = (subnets: readonly ResolvedSubnet[]): Zone[] =>
  [...new Map(subnets.map(({ zone, zoneID = zone }) => [zone, { name: zone, id: zoneID }])).values()].sort((a, b) =>
    a.name < b.name ? -1 : 1,
  );

/** A status keeps operators as free text. One that Joiner does not know makes the image suit nothing. */
export const requirementsOfImage = ({ requirements }: ResolvedImage): Selector =>
  requirements.map(({ key, operator, values }) => {
    const known = OPERATORS.find((each) => each === operator);
    return known ? { key, operator: known, values } : { key, operator: 'In', values: [] };
  });

export const bootsOfImages = (images: readonly ResolvedImage[]): Boot[] =>
  images.map((image) => ({ requirements: requirementsOfImage(image), accepts: { AMIDrift: [image.id] } }));

function accountLabel(metadata: ObjectMeta): Labels {
  const alias = accountOf({ metadata });
  return alias ? { [LABEL.account]: alias } : {};
}

const identity = ({ group, kind }: Kind, { name, generation }: ObjectMeta) => ({
  ref: { group, kind, name },
  generation,
});

function needsOf({ spec }: Ec2Class, { placementGroup }: Ec2Findings): HardwareNeeds {
  const nitro = Boolean(spec.ipPrefixCount || spec.connectionTracking);
  const networkCards = 1 + Math.max(0, ...(spec.networkInterfaces ?? []).map((nic) => nic.networkCardIndex));
  const nestedVirtualization = spec.cpuOptions?.nestedVirtualization === 'enabled';
  return { nitro, networkCards, nestedVirtualization, placementStrategy: placementGroup?.strategy };
}

/** Only nodeadm joins a cluster on every boot, and after the scripts that run on the first. */
function standbyOf({ family, disks, setup }: Ec2Class): ClassOffer['standby'] {
  const fixed = disks.filter((disk) => disk !== setup.diskRule?.disk);
  if (family === 'AL2023') return { pricePerHour: sumBy(fixed, (disk) => diskPriceOf(disk)) };
  if (family === 'Custom')
    return { refusal: 'Joiner cannot tell when a Custom image joins, and so cannot hold that back. Use AL2023.' };
  return { refusal: `${family} is set up to join on its first boot, and not on a second. Use AL2023.` };
}

export function ec2ClassOffer(nodeClass: Ec2Class, found: Ec2Findings, { catalog, settings }: OfferSource): ClassOffer {
  const { metadata, spec, family, setup, disks } = nodeClass;
  const { zones, boots, subnetIds, securityGroupIds, reservations, placementGroup } = found;
  const labels = {
    ...IMAGE_FAMILIES[family].labels,
    ...accountLabel(metadata),
    ...(placementGroup && { [AWS_LABEL.placementGroupId]: placementGroup.id }),
    [AWS_LABEL.nodeClass]: metadata.name,
  };
  const needs = needsOf(nodeClass, found);
  const bootVolumes = disks.length || 1;
  const profile = { labels, setup, boots, zones, needs, reservations: reservations ?? [], bootVolumes };
  return {
    ...identity(EC2_NODE_CLASS, metadata),
    types: instanceTypesOf(catalog, profile, settings),
    standby: standbyOf(nodeClass),
    accepts: {
      NodeClassDrift: [ec2ClassHash(nodeClass)],
      ...(subnetIds && { SubnetDrift: subnetIds }),
      ...(securityGroupIds && { SecurityGroupDrift: [securityGroupsTrait(securityGroupIds)] }),
      ...(reservations && {
        CapacityReservationDrift: reservations.length ? reservations.map(({ id }) => id) : [NONE],
      }),
      ...((placementGroup || !spec.placementGroupSelector) && { PlacementGroupDrift: [placementGroup?.id ?? NONE] }),
      ...found.accepts,
    },
  };
}

export const TEMPLATE_CLASS_LABEL = 'joiner.sh/launchtemplatenodeclass';

export const bootOfTemplate = (template: ResolvedTemplate): Boot => ({
  requirements: archIs(template.architecture),
  labels: { ...template.labels, [LABEL.os]: template.os },
  diskBytes: template.diskGiB * GIB,
  taints: template.taints,
  accepts: { LaunchTemplateDrift: [templateTrait(template.id, template.version)] },
});

export const templateClassSetup = ({ spec, status }: LaunchTemplateNodeClass): NodeSetup => ({
  system: status.launchTemplates?.[0]?.os ?? 'linux',
  kubelet: spec.kubelet ?? {},
  diskBytes: ASSUMED_DISK_BYTES,
});

export function templateClassOffer(
  nodeClass: LaunchTemplateNodeClass,
  { zones, boots, subnetIds }: Pick<Ec2Findings, 'zones' | 'boots' | 'subnetIds'>,
  { catalog, settings }: OfferSource,
): ClassOffer {
  const { metadata, status } = nodeClass;
  const labels = { ...accountLabel(metadata), [TEMPLATE_CLASS_LABEL]: metadata.name };
  const setup = templateClassSetup(nodeClass);
  const bootVolumes = Math.max(1, ...(status.launchTemplates ?? []).map(({ volumes }) => volumes));
  const profile = { labels, setup, bootVolumes, boots, zones, reservations: [], needs: {} };
  const types = instanceTypesOf(catalog, profile, settings);
  const accepts = { NodeClassDrift: [templateClassHash(nodeClass)], ...(subnetIds && { SubnetDrift: subnetIds }) };
  return { ...identity(LAUNCH_TEMPLATE_NODE_CLASS, metadata), types, accepts };
}
