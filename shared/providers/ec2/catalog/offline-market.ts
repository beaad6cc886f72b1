import type { ClusterView } from '../../../model/cluster-view.ts';
import { InputError } from '../../../model/input-error.ts';
import { apiVersionOf, type Kind, type KubeObject } from '../../../model/kinds.ts';
import { parseObject } from '../../../model/kubernetes/parse.ts';
import { LABEL } from '../../../model/labels.ts';
import { learnedFrom, withLearned } from '../../../model/learned-sizes.ts';
import { type ClassOffer, classKey, classRefOf, type Market, unusableOffer } from '../../../model/market.ts';
import { withOverlays } from '../../../model/overlays.ts';
import { EC2_NODE_CLASS } from '../api/ec2-node-class.ts';
import { LAUNCH_TEMPLATE_NODE_CLASS, launchTemplateNodeClass } from '../api/launch-template-node-class.ts';
import type { SizingSettings } from './allocatable.ts';
import { BUNDLED_PRICES_DATE, BUNDLED_ZONES, bundledCatalog } from './bundled.ts';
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
import { ASSUMED_SPOT_DISCOUNT, type Catalog, type Zone } from './instance-spec.ts';
import { AWS_LABEL } from './type-labels.ts';

export interface OfflineMarket {
  readonly market: Market;
  /** Sentences: what was taken for granted, for want of AWS. */
  readonly assumptions: readonly string[];
  readonly warnings: readonly string[];
}

export interface OfflineOptions {
  /** Its overlays are applied, its nodes correct the estimates, and their zones count. */
  readonly view?: ClusterView;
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

const OFFERS: readonly (readonly [Kind, (object: KubeObject, offline: Offline) => ClassOffer])[] = [
  [EC2_NODE_CLASS, ec2Offer],
  [LAUNCH_TEMPLATE_NODE_CLASS, templateOffer],
];

export const regionOf = (zone = ''): string | undefined => /^[a-z]{2}(-[a-z]+)+-\d+(?=[a-z-])/.exec(zone)?.[0];

/** Zones a, b and c and any others that nodes are in, or only the nodes' zones if they are in another region. */
function placeOf(view: ClusterView | undefined, catalog: Catalog): { region: string; zones: Zone[] } {
  const zones = new Map<string, Zone>();
  let region: string | undefined;
  for (const { labels } of view?.nodes ?? []) {
    const name = labels[LABEL.zone] ?? '';
    const inRegion = regionOf(name);
    if (inRegion) zones.set(name, { name, id: labels[AWS_LABEL.zoneId] ?? name });
    region ??= inRegion;
  }
  region ??= catalog.region;
  const usual = region === 'us-east-1' ? BUNDLED_ZONES.filter(({ name }) => !zones.has(name)) : [];
  const all = [...usual, ...zones.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  return {
    region,
    zones: all.length > 0 ? all : [...'abc'].map((letter) => ({ name: region + letter, id: region + letter })),
  };
}

function priceAssumptions(catalog: Catalog, region: string): string[] {
  const elsewhere = region === catalog.region ? '' : `, though the nodes are in ${region}`;
  return [
    ...(catalog === bundledCatalog()
      ? [`On-demand prices are the bundled ones for us-east-1, of ${BUNDLED_PRICES_DATE}${elsewhere}.`]
      : []),
    ...(catalog.spotPrices ? [] : [`Spot costs ${ASSUMED_SPOT_DISCOUNT * 100}% less than on-demand.`]),
    ...(catalog.zoneIds ? [] : ['Every zone offers every instance type.']),
  ];
}

/** What the EC2 node classes among `objects` could launch, worked out without asking AWS. */
export function offlineMarket(
  objects: Iterable<KubeObject>,
  settings: SizingSettings,
  { view, catalog = bundledCatalog(), zones: given }: OfflineOptions = {},
): OfflineMarket {
  const place = placeOf(view, catalog);
  const zones = given?.length ? given : place.zones;
  const region = regionOf(zones[0]?.name) ?? place.region;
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
  const learned = view && learnedFrom(view, offers, new Map());
  const adjusted = (key: string, offer: ClassOffer) =>
    view ? withOverlays(withLearned(offer, learned?.get(key)), view) : offer;
  return {
    market: new Map([...offers].map(([key, offer]) => [key, adjusted(key, offer)])),
    assumptions: offers.size > 0 ? [...priceAssumptions(catalog, region), ...offline.assumptions] : [],
    warnings: offline.warnings,
  };
}
