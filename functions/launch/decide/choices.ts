import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { NodePool } from '../../../shared/model/api/node-pool.ts';
import { leastFailing } from '../../../shared/model/failing-places.ts';
import { LABEL, LABEL_ALIASES, type Labels } from '../../../shared/model/labels.ts';
import type { LaunchChoice } from '../../../shared/model/market.ts';
import { CAPACITY_TYPES, type ClassOffer, type InstanceType, type Offering } from '../../../shared/model/market.ts';
import { allows, type Requirement, type Selector } from '../../../shared/model/requirements.ts';
import { fitsIn, toResources } from '../../../shared/model/resources.ts';
import { isAccelerator } from '../../../shared/model/waves.ts';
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
}

const labelOf = ({ type, offering, own }: Option, key: string): string | undefined =>
  offering.labels[key] ?? type.labels[key] ?? own[key];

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
export function labelsOfClaim({ metadata, spec }: NodeClaim): Labels {
  const asked = spec.requirements.flatMap(({ key, operator, values: [value] = [] }) =>
    operator === 'In' && value !== undefined && !/^[^/]*(karpenter|kubernetes\.io|k8s\.|joiner\.sh)[^/]*\//.test(key)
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
    .filter((type) => (names?.has(type.name) ?? true) && fitsIn(requests, type.allocatable))
    .flatMap((type) => type.offerings.map((offering) => ({ type, offering, own })))
    .filter((option) => tests.every((test) => test(option)))
    .sort((a, b) => a.offering.pricePerHour - b.offering.pricePerHour);
}

/** Spot could pick a type that boots slowly or holds devices that nobody asked for, just because it is idle. */
const isExotic = (type: InstanceType): boolean =>
  /\bmetal\b/.test(type.name) ||
  Object.entries(type.capacity).some(([name, count]) => count > 0 && isAccelerator(name));

function inPreferredCapacityType(options: readonly Option[]): Option[] {
  const onDemand = options.find(({ offering }) => offering.capacityType === 'on-demand');
  const ceiling = onDemand?.offering.pricePerHour ?? Infinity;
  const worthwhile = options.filter(
    ({ offering }) => offering.capacityType !== 'spot' || offering.pricePerHour <= ceiling,
  );
  const preferred = CAPACITY_TYPES.find((each) => worthwhile.some(({ offering }) => offering.capacityType === each));
  return worthwhile.filter(({ offering }) => offering.capacityType === preferred);
}

/** The cheapest types, and any dearer ones that a minValues needs. */
function shortlist(options: readonly Option[], requirements: Selector): Option[] {
  const types = [...new Set(options.map(({ type }) => type))];
  const plain = types[0] && isExotic(types[0]) ? types : types.filter((type) => !isExotic(type));
  const names = new Set(plain.slice(0, PROVISIONING.mostTypes).map(({ name }) => name));
  for (const { key, minValues = 0 } of requirements) {
    if (minValues === 0) continue;
    const values = new Set(options.filter(({ type }) => names.has(type.name)).map((option) => labelOf(option, key)));
    for (const option of options) {
      if (values.size >= minValues || values.has(labelOf(option, key))) continue;
      values.add(labelOf(option, key));
      names.add(option.type.name);
    }
  }
  return options.filter(({ type }) => names.has(type.name));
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
  const requirements = [...claim.spec.requirements, ...(pool?.spec.template.spec.requirements ?? [])];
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
    })),
    ranked: listed.some(({ offering }) => offering.adjusted),
  };
}
