import type { ClusterView } from '../../../model/cluster-view.ts';
import { InputError } from '../../../model/input-error.ts';
import { apiVersionOf, type Kind, type KubeObject } from '../../../model/kinds.ts';
import { parseObject } from '../../../model/kubernetes/parse.ts';
import { LABEL } from '../../../model/labels.ts';
import { learnedFrom, withLearned } from '../../../model/learned-sizes.ts';
import { type ClassOffer, classKey, classRefOf, type Market, unusableOffer } from '../../../model/market.ts';
import { idleOverlays, overlayFaults, withOverlays } from '../../../model/overlays.ts';
import { EC2_NODE_CLASS } from '../api/ec2-node-class.ts';
import { KOPS_NODE_CLASS, kopsNodeClass } from '../api/kops-node-class.ts';
import { LAUNCH_TEMPLATE_NODE_CLASS, launchTemplateNodeClass } from '../api/launch-template-node-class.ts';
import type { SizingSettings } from './allocatable.ts';
import { BUNDLED_PRICES_DATE, bundledCatalog } from './bundled.ts';
import {
  bootOfTemplate,
  bootsOfImages,
  ec2ClassOffer,
  type OfferSource,
  type ResolvedSubnet,
  templateClassOffer,
  zonesOfSubnets,
} from './class-offers.ts';
import { checkTags } from './class-tags.ts';
import { checkUserData, ec2ClassWarnings, readEc2Class } from './ec2-class.ts';
import { variantsOfAlias } from './image-family.ts';
import type { Catalog, Zone } from './instance-spec.ts';
import { asEc2Class, asKopsOffer } from './kops-offer.ts';
import { assumedZones, regionIn, regionOf } from './regions.ts';
import { ASSUMED_SPOT_SAVING } from './spot-savings.ts';

export interface OfflineMarket {
  readonly market: Market;
  /** Sentences: what was taken for granted, for want of AWS. */
  readonly assumptions: readonly string[];
  readonly warnings: readonly string[];
}

export interface OfflineOptions {
  /** Its overlays are applied, its nodes correct the estimates, and their zones count. */
  readonly view?: ClusterView;
  /** @default that of the view, or else of the catalog */
  readonly region?: string;
  /** In place of the bundled one. */
  readonly catalog?: Catalog;
  /** Of classes whose status names none. A live catalog needs these, to tell each zone's id. */
  readonly zones?: readonly Zone[];
}

interface Offline extends OfferSource {
  readonly zones: readonly Zone[];
  readonly assumptions: Set<string>;
  readonly warnings: string[];
}

/** As long as a real cluster's, so that the check on size is about right. */
const SOME_CLUSTER = { name: 'cluster', endpoint: 'x'.repeat(80), caBundle: 'x'.repeat(1480), kubernetesVersion: '' };

const UNSEEN_SCRIPT = '#!/bin/bash';

/** A class that was read from a cluster says in its status what its selectors found. */
function networkOf(subnets: readonly ResolvedSubnet[] | undefined, { zones, assumptions }: Offline) {
  if (subnets?.length) return { zones: zonesOfSubnets(subnets) };
  assumptions.add(`Every selector and alias resolves, with subnets in ${zones.map(({ name }) => name).join(', ')}.`);
  return { zones };
}

function ec2Offer(object: KubeObject, offline: Offline): ClassOffer {
  const nodeClass = readEc2Class(object);
  const { metadata, spec, status } = nodeClass;
  checkUserData(nodeClass, SOME_CLUSTER);
  offline.warnings.push(...ec2ClassWarnings(nodeClass));
  const alias = spec.amiSelectorTerms[0]?.alias;
  if (!alias && !status.amis?.length) {
    offline.assumptions.add(`EC2NodeClass/${metadata.name} has an image for every architecture that its pools allow.`);
  }
  if (spec.capacityReservationSelectorTerms) {
    offline.assumptions.add(`The capacity reservations of EC2NodeClass/${metadata.name} have no room.`);
  }
  const assumedBoots = alias ? variantsOfAlias(alias, '') : [{ requirements: [] }];
  const boots = status.amis?.length ? bootsOfImages(status.amis) : assumedBoots;
  return ec2ClassOffer(nodeClass, { ...networkOf(status.subnets, offline), boots }, offline);
}

function templateOffer(object: KubeObject, offline: Offline): ClassOffer {
  const nodeClass = parseObject(launchTemplateNodeClass, object);
  const { metadata, spec, status } = nodeClass;
  const name = `LaunchTemplateNodeClass/${metadata.name}`;
  checkTags(spec.tags, name);
  const known = status.launchTemplates?.map(bootOfTemplate) ?? [];
  if (known.length === 0) {
    offline.assumptions.add(
      `${name} has a Linux template with a 20 GiB disk for every architecture that its pools allow.`,
    );
  }
  const boots = known.length > 0 ? known : [{ requirements: [], labels: { [LABEL.os]: 'linux' } }];
  return templateClassOffer(nodeClass, { ...networkOf(status.subnets, offline), boots }, offline);
}

function kopsOffer(object: KubeObject, offline: Offline): ClassOffer {
  const nodeClass = parseObject(kopsNodeClass, object);
  const group = nodeClass.status.instanceGroup;
  if (group) return asKopsOffer(ec2Offer(asEc2Class(nodeClass, group.launchSpec, UNSEEN_SCRIPT), offline), group);
  const where = `KopsNodeClass/${nodeClass.metadata.name}`;
  const problem = "Its group is in kOps's state store, which a plan does not read.";
  throw new InputError({ where, problem, fix: 'Apply the class, and plan from the cluster or a snapshot of it.' });
}

const OFFERS: readonly (readonly [Kind, (object: KubeObject, offline: Offline) => ClassOffer])[] = [
  [EC2_NODE_CLASS, ec2Offer],
  [LAUNCH_TEMPLATE_NODE_CLASS, templateOffer],
  [KOPS_NODE_CLASS, kopsOffer],
];

function priceAssumptions(catalog: Catalog, region: string): string[] {
  const elsewhere = region === catalog.region ? '' : `, and those of ${region} may be higher`;
  return [
    ...(catalog === bundledCatalog()
      ? [`On-demand prices are the bundled ones for us-east-1, of ${BUNDLED_PRICES_DATE}${elsewhere}.`]
      : []),
    ...(catalog.spotPrices ? [] : [`Spot saves ${ASSUMED_SPOT_SAVING}.`]),
    ...(catalog.zoneIds ? [] : ['Every zone offers every instance type.']),
  ];
}

/** What the EC2 node classes among `objects` could launch, worked out without asking AWS. */
export function offlineMarket(
  objects: Iterable<KubeObject>,
  settings: SizingSettings,
  { view, catalog = bundledCatalog(), zones: given, region: asked }: OfflineOptions = {},
): OfflineMarket {
  const region = regionOf(given?.[0]?.name) ?? asked ?? (view && regionIn(view)) ?? catalog.region;
  const zones = given?.length ? given : assumedZones(region, view);
  const offline: Offline = { catalog: { ...catalog, region }, settings, zones, assumptions: new Set(), warnings: [] };
  const offers = new Map<string, ClassOffer>();
  for (const object of objects) {
    const [, offerOf] =
      OFFERS.find(([kind]) => kind.kind === object.kind && apiVersionOf(kind) === object.apiVersion) ?? [];
    if (!offerOf) continue;
    const ref = classRefOf(object);
    try {
      offers.set(classKey(ref), offerOf(object, offline));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      offers.set(classKey(ref), unusableOffer(object, error.message));
      offline.warnings.push(`${error.message} Nothing launches from this class until then.`);
    }
  }
  const unapplied = view ? new Map([...idleOverlays(offers, view), ...overlayFaults(offers, view)]) : [];
  for (const [name, { message }] of unapplied)
    offline.warnings.push(`NodeOverlay/${name}: It is not applied. ${message}`);
  const learned = view && learnedFrom(view, offers, new Map());
  const adjusted = (key: string, offer: ClassOffer) =>
    view ? withOverlays(withLearned(offer, learned?.get(key)), view) : offer;
  return {
    market: new Map([...offers].map(([key, offer]) => [key, adjusted(key, offer)])),
    assumptions: offers.size > 0 ? [...priceAssumptions(catalog, region), ...offline.assumptions] : [],
    warnings: offline.warnings,
  };
}
