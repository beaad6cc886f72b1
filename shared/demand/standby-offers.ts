import type { NodePool } from '../model/api/node-pool.ts';
import { standbyRefusalOf } from '../model/capacity/standby.ts';
import { termsOf } from '../model/capacity/terms.ts';
import type { ClassOffer, InstanceType } from '../model/market.ts';
import { GIB } from '../model/resources.ts';
import type { Planner } from '../scheduling/planner.ts';
import type { TypeOffering } from '../scheduling/snapshot/claim-choices.ts';

/** With no types named, the cheapest would be too small for most pods. */
const isUsefulSize = ({ burst, capacity: { cpu = 0, memory = 0 } }: InstanceType): boolean =>
  !burst && cpu >= 2000 && memory >= 3 * GIB;

/** What a pool's standby instances may be, cheapest first and unavailable ones included. */
export function standbyOffersOf(planner: Planner, pool: NodePool): TypeOffering[] {
  const named = termsOf(pool).standby?.instanceTypes;
  const offers = planner.offersOf(pool.metadata.name).filter(({ offering }) => offering.capacityType === 'on-demand');
  const wanted = offers.filter(({ type }) => (named ? named.includes(type.name) : isUsefulSize(type)));
  return named || wanted.length > 0 ? wanted : offers;
}

/** Why a pool can have no standby instances, as a sentence. */
export function whyNoStandby(offer: ClassOffer, offers: readonly TypeOffering[]): string | undefined {
  const noOffers =
    'The pool allows no on-demand instance of its standby types. Allow on-demand, or name other instanceTypes.';
  return standbyRefusalOf(offer) ?? (offers.length === 0 ? noOffers : undefined);
}
