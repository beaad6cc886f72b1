import type { NodeClaim } from '../../model/api/node-claim.ts';
import type { NodePool } from '../../model/api/node-pool.ts';
import { LABEL, type Labels } from '../../model/labels.ts';
import {
  CAPACITY_TYPES,
  type CapacityType,
  type ClassOffer,
  type InstanceType,
  type Offering,
} from '../../model/market.ts';
import { type Selector, selectsNode } from '../../model/requirements.ts';
import { fitsIn, toResources } from '../../model/resources.ts';
import { isAccelerator } from '../../model/waves.ts';

/** Enough for spot to choose well, and few enough for one request. */
const MAX_TYPES = 60;

export interface Choice {
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: CapacityType;
  readonly labels: Labels;
}

export interface Choices {
  readonly choices: readonly Choice[];
  /** An overlay has changed a price, so the provider must go by this order and not by its own prices. */
  readonly ranked: boolean;
}

interface Option {
  readonly type: InstanceType;
  readonly offering: Offering;
  readonly labels: Labels;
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
  const rest = requirements.filter((each) => each !== named);
  return offer.types
    .filter((type) => (names?.has(type.name) ?? true) && fitsIn(requests, type.allocatable))
    .flatMap((type) =>
      type.offerings.map((offering) => ({ type, offering, labels: { ...own, ...type.labels, ...offering.labels } })),
    )
    .filter(({ labels }) => selectsNode(rest, labels))
    .sort((a, b) => a.offering.pricePerHour - b.offering.pricePerHour);
}

/** Spot could pick a type that boots slowly or holds devices that nobody asked for, just because it is idle. */
const isExotic = ({ type }: Option): boolean =>
  /\bmetal\b/.test(type.name) ||
  Object.entries(type.capacity).some(([name, count]) => count > 0 && isAccelerator(name));

function inPreferredCapacityType(options: readonly Option[]): Option[] {
  const onDemand = options.find(({ offering }) => offering.capacityType === 'on-demand');
  const ceiling = onDemand?.offering.pricePerHour ?? Number.POSITIVE_INFINITY;
  const worthwhile = options.filter(
    ({ offering }) => offering.capacityType !== 'spot' || offering.pricePerHour <= ceiling,
  );
  const preferred = CAPACITY_TYPES.find((each) => worthwhile.some(({ offering }) => offering.capacityType === each));
  return worthwhile.filter(({ offering }) => offering.capacityType === preferred);
}

/** The cheapest types, and any dearer ones that a minValues needs. */
function shortlist(options: readonly Option[], requirements: Selector): Option[] {
  const plain = options[0] && isExotic(options[0]) ? options : options.filter((option) => !isExotic(option));
  const names = new Set([...new Set(plain.map(({ type }) => type.name))].slice(0, MAX_TYPES));
  for (const { key, minValues = 0 } of requirements) {
    if (minValues === 0) continue;
    const values = new Set(options.filter(({ type }) => names.has(type.name)).map(({ labels }) => labels[key]));
    for (const { type, labels } of options) {
      if (values.size >= minValues || values.has(labels[key])) continue;
      values.add(labels[key]);
      names.add(type.name);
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
  const listed = shortlist(inPreferredCapacityType(available), requirements);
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
