import { type ClassOffer, classKey, type InstanceType, type Offering, type Shortage } from '../../model/market.ts';
import { selects } from '../../model/requirements.ts';

export type Avoided = Omit<Shortage, 'forMs'>;

const covers = ({ zone, capacityType }: Avoided, offering: Offering): boolean =>
  (zone ?? offering.zone) === offering.zone && (capacityType ?? offering.capacityType) === offering.capacityType;

function marked(type: InstanceType, shortages: readonly Avoided[]): InstanceType {
  const relevant = shortages.filter(
    ({ instanceType = type.name, types = [] }) => instanceType === type.name && selects(types, type.labels),
  );
  if (relevant.length === 0) return type;
  const offerings = type.offerings.map((offering) => {
    const shortage = offering.unavailable ? undefined : relevant.find((each) => covers(each, offering));
    return shortage
      ? { ...offering, unavailable: `It is avoided for a few minutes after ${shortage.reason}.` }
      : offering;
  });
  return { ...type, offerings };
}

/** The offer of a class in `scope`, with what has run short marked unavailable. */
export function withShortages(offer: ClassOffer, scope: string, shortages: readonly Avoided[]): ClassOffer {
  const key = classKey(offer.ref);
  const relevant = shortages.filter((each) => each.scope === scope && (each.nodeClass ?? key) === key);
  return relevant.length === 0 ? offer : { ...offer, types: offer.types.map((type) => marked(type, relevant)) };
}
