import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { NodePool } from '../../../shared/model/api/node-pool.ts';
import { grownDiskOf } from '../../../shared/model/capacity/disk.ts';
import { leastFailing } from '../../../shared/model/failing-places.ts';
import { LABEL, LABEL_ALIASES, type Labels, TENANCY } from '../../../shared/model/labels.ts';
import type { LaunchChoice } from '../../../shared/model/market.ts';
import { CAPACITY_TYPES, type ClassOffer, type InstanceType, type Offering } from '../../../shared/model/market.ts';
import { allows, type Requirement, type Selector } from '../../../shared/model/requirements.ts';
import { fitsIn, toResources } from '../../../shared/model/resources.ts';
import { isAccelerator } from '../../../shared/model/waves.ts';
import { rankedPrice, surchargeOf } from '../../../shared/scheduling/cost/offering-cost.ts';
import type { TypeOffering } from '../../../shared/scheduling/snapshot/claim-choices.ts';
import { PROVISIONING } from '../../../shared/scheduling/tuning.ts';

export interface Choices {
  readonly choices: readonly LaunchChoice[];
  /** An overlay has changed a price, so the provider must go by this order and not by its own prices. */
  readonly ranked: boolean;
}

interface Option {
  readonly type: InstanceType;
  readonly offering: Offering;
  readonly own: Labels;
  /** With what the claim's pods would add to a burstable type's. */
  readonly price: number;
}

const labelOf = ({ type, offering, own }: Option, key: string): string | undefined =>
  (key === TENANCY ? own[key] : undefined) ?? offering.labels[key] ?? type.labels[key] ?? own[key];

/** Thousands of offerings have a handful of values between them, and each value is judged once. */
function testOf(requirement: Requirement): (option: Option) => boolean {
  const { key } = requirement;
  const modern = LABEL_ALIASES[key] ?? key;
  const verdicts = new Map<string | undefined, boolean>();
  return (option) => {
    const value = labelOf(option, key) ?? labelOf(option, modern);
    if (!verdicts.has(value)) verdicts.set(value, allows(requirement, value));
    return verdicts.get(value) === true;
  };
}

/** A claim written by hand may ask for a label of its own without carrying it. */
export function labelsOfClaim({
  metadata,
  spec,
}: {
  metadata: { labels: Labels };
  spec: Pick<NodeClaim['spec'], 'requirements'>;
}): Labels {
  const asked = spec.requirements.flatMap(({ key, operator, values: [value] = [] }) =>
    operator === 'In' &&
    value !== undefined &&
    (key === TENANCY || !/^[^/]*(karpenter|kubernetes\.io|k8s\.|joiner\.sh)[^/]*\//.test(key))
      ? [[key, value]]
      : [],
  );
  return { ...Object.fromEntries(asked), ...metadata.labels };
}

function optionsFor(claim: NodeClaim, requirements: Selector, offer: ClassOffer): Option[] {
  const requests = toResources(claim.spec.resources?.requests);
  const own = labelsOfClaim(claim);
  const named = requirements.find(({ key, operator }) => key === LABEL.instanceType && operator === 'In');
  const names = named && new Set(named.values);
  const tests = requirements.filter((each) => each !== named).map(testOf);
  return offer.types
    .filter(
      (type) =>
        (names?.has(type.labels[LABEL.instanceType] ?? type.name) ?? true) && fitsIn(requests, type.allocatable),
    )
    .flatMap((type) =>
      type.offerings.map((offering) => ({
        type,
        offering,
        own,
        price: offering.pricePerHour + surchargeOf(type, requests.cpu ?? 0),
      })),
    )
    .filter((option) => tests.every((test) => test(option)))
    .sort((a, b) => rankedPrice(a.type, a.price) - rankedPrice(b.type, b.price));
}

/** Spot could pick a type that boots slowly or holds devices that nobody asked for, just because it is idle. */
const isExotic = (type: InstanceType): boolean =>
  /\bmetal\b/.test(type.name) ||
  Object.entries(type.capacity).some(([name, count]) => count > 0 && isAccelerator(name));

function inPreferredCapacityType(options: readonly Option[]): Option[] {
  const onDemand = options.find(({ offering }) => offering.capacityType === 'on-demand');
  const ceiling = onDemand?.price ?? Infinity;
  const worthwhile = options.filter(({ offering, price }) => offering.capacityType !== 'spot' || price <= ceiling);
  const preferred = CAPACITY_TYPES.find((each) => worthwhile.some(({ offering }) => offering.capacityType === each));
  return worthwhile.filter(({ offering }) => offering.capacityType === preferred);
}

/** Spot may launch any choice, whatever its price. If all of these run short, the next try has a dearer band. */
function inPriceBand(options: readonly Option[]): readonly Option[] {
  const [cheapest] = options;
  if (cheapest?.offering.capacityType !== 'spot') return options;
  const { usual, fewestTypes, widest } = PROVISIONING.spotBand;
  const types = new Set<InstanceType>();
  const enough = options.find(({ type }) => types.add(type).size === fewestTypes)?.price ?? Infinity;
  const most = Math.max(cheapest.price * widest, cheapest.price + PROVISIONING.spotBandSlack);
  const ceiling = Math.min(Math.max(enough, cheapest.price * usual), most);
  return options.filter(({ price }) => price <= ceiling);
}

/** The cheapest types, and any dearer ones that a minValues needs. */
function shortlist(options: readonly Option[], requirements: Selector): Option[] {
  const exotic = new Set([...new Set(options.map(({ type }) => type))].filter(isExotic));
  const plain = options[0] && exotic.has(options[0].type) ? options : options.filter(({ type }) => !exotic.has(type));
  const near = inPriceBand(plain);
  const types = new Set([...new Set(near.map(({ type }) => type))].slice(0, PROVISIONING.mostTypes));
  const listed = new Set(near.filter(({ type }) => types.has(type)));
  for (const { key, minValues = 0 } of requirements) {
    if (minValues === 0) continue;
    const values = new Set([...listed].map((option) => labelOf(option, key)));
    for (const option of options) {
      if (values.size >= minValues || values.has(labelOf(option, key))) continue;
      values.add(labelOf(option, key));
      listed.add(option);
    }
  }
  return options.filter((option) => listed.has(option));
}

const requirementsOf = (claim: NodeClaim, pool: NodePool | undefined): Selector => [
  ...claim.spec.requirements,
  ...(pool?.spec.template.spec.requirements ?? []),
];

/** All that a claim may become and that is for sale, with what each would cost. */
export function pricedChoicesFor(
  claim: NodeClaim,
  pool: NodePool,
  offer: ClassOffer,
): (TypeOffering & { readonly price: number })[] {
  const options = optionsFor(claim, requirementsOf(claim, pool), offer);
  return leastFailing(options.filter(({ offering }) => offering.unavailable === undefined));
}

/**
 * What to ask the provider for: one capacity type, cheapest first. The pool's requirements count as they stand now,
 * so that an edit takes effect on a claim that has not launched. With nothing to ask for, it says why.
 */
export function choicesFor(
  claim: NodeClaim,
  pool: NodePool | undefined,
  offer: ClassOffer,
): Choices | { readonly choices?: undefined; readonly unavailable?: string } {
  const requirements = requirementsOf(claim, pool);
  const requests = toResources(claim.spec.resources?.requests);
  const options = optionsFor(claim, requirements, offer);
  const available = options.filter(({ offering }) => offering.unavailable === undefined);
  if (available.length === 0) return { unavailable: options[0]?.offering.unavailable };
  const listed = shortlist(inPreferredCapacityType(leastFailing(available)), requirements);
  return {
    choices: listed.map(({ type, offering: { zone, capacityType, labels } }) => ({
      instanceType: type.name,
      zone,
      capacityType,
      labels,
      ...(type.disk && { diskBytes: grownDiskOf(type, requests) }),
    })),
    ranked: listed.some(({ offering }) => offering.adjusted),
  };
}
