import { LABEL, SKIP_TAINTS_LABEL, TENANCY } from '../../model/labels.ts';
import type { LaunchChoice } from '../../model/market.ts';
import { memo } from '../../model/memo.ts';
import type { LaunchRequest } from '../provider.ts';
import type { Account } from './account.ts';
import { TAG } from './api/tag-keys.ts';
import { type ResolvedSizing, sizingOf } from './catalog/allocatable.ts';
import { requirementsOfImage } from './catalog/class-offers.ts';
import { caHash, ec2ClassHash, NONE, securityGroupsTrait } from './catalog/class-traits.ts';
import { sizedDiskOf } from './catalog/disks.ts';
import { type Ec2Class, readEc2Class, userDataOf } from './catalog/ec2-class.ts';
import type { InstanceSpec } from './catalog/instance-spec.ts';
import { bootFor, type Reservation, reservationLabels } from './catalog/instance-types.ts';
import { AWS_LABEL, typeLabels } from './catalog/type-labels.ts';
import { type FleetPlan, MAX_TEMPLATES_PER_FLEET, type Target } from './fleet-request.ts';
import { placeLabels } from './instances.ts';
import { type LaunchTemplates, type WantedTemplate, wantedTemplate } from './launch-templates.ts';
import { findPlacementGroup } from './placement-group.ts';
import { findReservations } from './reservations.ts';
import { clusterTags, type Tags } from './tags.ts';
import { templateData } from './template-data.ts';
import { knownTraits } from './traits.ts';
import type { ClusterJoin } from './user-data/bootstrap.ts';

/** What one pass's launches share. */
export interface Planning {
  readonly account: Account;
  readonly templates: LaunchTemplates;
  specs(): Promise<ReadonlyMap<string, InstanceSpec>>;
  cluster(): Promise<ClusterJoin>;
}

interface Context {
  readonly account: Account;
  readonly nodeClass: Ec2Class;
  readonly request: LaunchRequest;
  readonly cluster?: ClusterJoin;
  readonly placementGroupId?: string;
  readonly tags: Tags;
}

interface Variant {
  readonly imageId: string;
  readonly sizing: ResolvedSizing;
  readonly efaInterfaces: number;
  readonly diskBytes?: number;
  readonly reservation?: Reservation;
}

const marketOf = (choice: LaunchChoice, reservation?: Reservation): FleetPlan['market'] => {
  if (reservation?.kind === 'capacity-block') return 'capacity-block';
  if (reservation?.interruptible) return 'reserved-capacity';
  return choice.capacityType === 'spot' ? 'spot' : 'on-demand';
};

/** A fleet takes each type and zone once, so of several reservations there the emptiest comes first. */
function reservationsFor(choice: LaunchChoice, choices: readonly LaunchChoice[], reservations: readonly Reservation[]) {
  if (reservations.length === 0) return [];
  const alike = choices.filter(
    ({ instanceType, zone }) => instanceType === choice.instanceType && zone === choice.zone,
  );
  const isAllowed = ({ id }: Reservation) =>
    alike.some(({ labels }) => (labels?.[AWS_LABEL.reservationId] ?? id) === id);
  return reservations
    .filter((each) => each.instanceType === choice.instanceType && each.zone === choice.zone && !each.expiring)
    .filter(isAllowed)
    .sort((a, b) => b.available - a.available);
}

function templateOf({ account, nodeClass, request, cluster, placementGroupId, tags }: Context, variant: Variant) {
  const capacityType = request.choices[0]?.capacityType ?? 'on-demand';
  const labels = {
    ...request.labels,
    ...placeLabels(account, undefined),
    [LABEL.capacityType]: capacityType,
    // The user data that carries this label carries the taints too.
    [SKIP_TAINTS_LABEL]: 'true',
  };
  const standbyImages = request.standby?.images;
  const userData = userDataOf(nodeClass, cluster, {
    labels,
    taints: request.taints,
    sizing: variant.sizing,
    standbyImages,
  });
  const isIpv6 = (nodeClass.kubelet.clusterDNS?.[0] ?? cluster?.serviceCidr ?? '').includes(':');
  const isSpot = capacityType === 'spot';
  const isDedicated = request.labels[TENANCY] === 'dedicated';
  const data = templateData(nodeClass, { ...variant, userData, isIpv6, isSpot, isDedicated, placementGroupId, tags });
  return wantedTemplate(data, tags);
}

function targetOf(
  { nodeClass, placementGroupId }: Context,
  choice: LaunchChoice,
  variant: Variant,
  name: string,
): Target {
  const { imageId, sizing, reservation } = variant;
  return {
    choice,
    template: { LaunchTemplateName: name, Version: '1' },
    maxPods: sizing.maxPods,
    imageId,
    labels: reservation ? reservationLabels(reservation) : {},
    traits: knownTraits({
      AMIDrift: imageId,
      SecurityGroupDrift: securityGroupsTrait(nodeClass.status.securityGroups?.map(({ id }) => id) ?? []),
      PlacementGroupDrift: placementGroupId ?? NONE,
      CapacityReservationDrift: reservation?.id,
    }),
  };
}

/** The choices that the class can still launch, each type and zone once. */
function variantsOf(
  { account, nodeClass, request }: Context,
  specs: ReadonlyMap<string, InstanceSpec>,
  reservations: readonly Reservation[],
) {
  const images = (nodeClass.status.amis ?? []).map((image) => ({
    id: image.id,
    requirements: requirementsOfImage(image),
  }));
  const imageByType = new Map<InstanceSpec, (typeof images)[number] | undefined>();
  const wantsEfa = (request.requests?.['vpc.amazonaws.com/efa'] ?? 0) > 0;
  const distinct = new Map(request.choices.map((choice) => [`${choice.instanceType} ${choice.zone}`, choice]));
  return [...distinct.values()].flatMap((choice) => {
    const spec = specs.get(choice.instanceType);
    const image = spec && memo(imageByType, spec, () => bootFor(images, typeLabels(spec)));
    const [reservation] = reservationsFor(choice, request.choices, reservations);
    const sizing = spec && sizingOf(spec, nodeClass.setup, account.settings);
    if (!spec || !image || !sizing || (choice.capacityType === 'reserved' && !reservation)) return [];
    const efaInterfaces = wantsEfa ? spec.efaInterfaces : 0;
    const { diskRule, usesLocalDisks } = nodeClass.setup;
    const diskBytes = choice.diskBytes ?? sizedDiskOf(diskRule, usesLocalDisks, spec)?.leastBytes;
    const variant: Variant = { imageId: image.id, sizing, efaInterfaces, diskBytes, reservation };
    return { choice, variant, market: marketOf(choice, reservation) };
  });
}

/** Makes the launch templates that the request needs. It launches what the class's status says, and so what was offered. */
export async function planEc2Class(
  planning: Planning,
  request: LaunchRequest,
  classTag: string = TAG.ec2NodeClass,
): Promise<FleetPlan> {
  const { account } = planning;
  const nodeClass = readEc2Class(request.nodeClass);
  const { metadata, spec, status, family } = nodeClass;
  const [specs, cluster, placementGroup, reservations] = await Promise.all([
    planning.specs(),
    family === 'Custom' ? undefined : planning.cluster(),
    findPlacementGroup(account, nodeClass),
    request.choices[0]?.capacityType === 'reserved' ? findReservations(account, nodeClass) : [],
  ]);
  if (spec.placementGroupSelector && !placementGroup) throw new Error("The class's placement group has gone.");
  const tags = {
    ...spec.tags,
    ...clusterTags(account),
    [classTag]: metadata.name,
    [TAG.nodePool]: request.nodePool ?? '',
  };
  const context = { account, nodeClass, request, cluster, placementGroupId: placementGroup?.id, tags };
  const variants = variantsOf(context, specs, reservations);
  const market = variants[0]?.market ?? 'on-demand';
  const templates = new Map<string, WantedTemplate>();
  const targets: Target[] = [];
  const inMarket = variants.filter((each) => each.market === market);
  // A fleet takes only one Capacity Block.
  for (const { choice, variant } of market === 'capacity-block' ? inMarket.slice(0, 1) : inMarket) {
    // Custom user data is the same whatever max pods is, and equal templates get one name.
    const key = [
      variant.imageId,
      JSON.stringify(variant.sizing),
      variant.efaInterfaces,
      variant.diskBytes,
      variant.reservation?.id,
    ].join();
    if (!templates.has(key) && templates.size === MAX_TEMPLATES_PER_FLEET) continue;
    const template = templates.get(key) ?? templateOf(context, variant);
    templates.set(key, template);
    const [, spare] = reservationsFor(choice, request.choices, reservations);
    targets.push({ ...targetOf(context, choice, variant, template.name), hasSpareReservation: !!spare?.available });
  }
  if (targets.length > 0) await planning.templates.ensure([...templates.values()]);
  const hashes = { NodeClassDrift: ec2ClassHash(nodeClass), ClusterCADrift: cluster && caHash(cluster.caBundle) };
  return {
    market,
    context: spec.context,
    subnets: status.subnets ?? [],
    targets: targets.map((target) => ({ ...target, traits: { ...target.traits, ...knownTraits(hashes) } })),
    tags: { ...tags, ...knownTraits({ [TAG.classHash]: hashes.NodeClassDrift, [TAG.caHash]: hashes.ClusterCADrift }) },
  };
}
