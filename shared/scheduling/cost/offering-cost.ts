import type { Labels } from '../../model/labels.ts';
import { LABEL } from '../../model/labels.ts';
import type { InstanceType, Offering } from '../../model/market.ts';
import { COST } from '../tuning.ts';
/** What the solver knows of a node that it might buy, beyond its offering. */
export interface CostContext {
  /** The claim would leave the provider few instance types to choose from. */
  readonly hasFewTypes: boolean;
  /** From `surchargeOf`. */
  readonly surcharge?: number;
  /** The claim would not meet its pool's `minValues`, which the BestEffort policy allows. */
  readonly missesMinValues?: boolean;
}

/** Each multiplies the price. They only steer a choice, and are never shown as money. */
const STEERING_TERMS: readonly ((offering: Offering, context: CostContext) => number)[] = [
  ({ capacityType }, { hasFewTypes }) => (capacityType === 'spot' && hasFewTypes ? COST.narrowSpotFactor : 1),
  (_, { missesMinValues }) => (missesMinValues ? COST.unmetMinValuesFactor : 1),
];

/** Dollars an hour on top of a burstable type's price, if its pods use the millicores that they request. */
export const surchargeOf = ({ burst }: InstanceType, cpu: number): number =>
  burst ? (Math.max(0, cpu - burst.baselineCpu) / 1000) * burst.pricePerCore : 0;

/** What the solver minimises: the dollars an hour that the user pays, times every steering term. */
export const offeringCost = (offering: Offering, context: CostContext): number =>
  STEERING_TERMS.reduce(
    (cost, term) => cost * term(offering, context),
    offering.pricePerHour + (context.surcharge ?? 0),
  );

/** What a node of this type with these labels was bought as. */
export function offeringOf(
  { offerings }: InstanceType,
  labels: Labels,
  wanted: string = labels[LABEL.capacityType] ?? 'on-demand',
): Offering | undefined {
  const sold = (zone?: string) =>
    offerings.find((each) => each.capacityType === wanted && (zone ?? each.zone) === each.zone);
  // A zone that the class no longer selects has no offering, and prices differ little between zones.
  return sold(labels[LABEL.zone]) ?? sold();
}

/** Dollars an hour as decisions see them before commitments, and as AWS lists them. */
export const uncommittedPriceOf = (offering: Offering): number => offering.uncommittedPrice ?? offering.pricePerHour;
export const listPriceOf = (offering: Offering): number => offering.listPrice ?? offering.pricePerHour;

export function priceOf(type: InstanceType, labels: Labels): number | undefined {
  const offering = offeringOf(type, labels);
  return offering && uncommittedPriceOf(offering);
}

/** Commitments would pay for much of it, so a claim for it may become nothing else. */
export const isCommitted = (offering: Offering): boolean =>
  offering.pricePerHour < COST.committedBelow * uncommittedPriceOf(offering);

/** Orders types that a node's pods all fit. It is never shown as money. */
export const rankedPrice = ({ generation = 0 }: InstanceType, price: number): number =>
  price / COST.generationFactor ** generation;
