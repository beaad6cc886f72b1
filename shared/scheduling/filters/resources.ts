import { didYouMean } from '../../model/input-error.ts';
import { minBy } from '../../model/ranking.ts';
import { formatQuantity } from '../../model/resources.ts';
import type { Refusal } from '../schedule.ts';
import type { Offer } from '../snapshot/offers.ts';
import { dominantShare, fits } from '../snapshot/vector.ts';
import { driverOf } from '../snapshot/volumes.ts';
import type { Filter, Purchase } from './filter.ts';

function refusal({ requests, axes }: Purchase, title: string, offers: readonly Offer[]): Refusal {
  const roomOf = (offer: Offer) => axes.ofRoom(offer.room);
  const nearest = minBy(offers, (offer) => Math.min(dominantShare(requests, roomOf(offer)), Number.MAX_VALUE));
  const room = nearest ? roomOf(nearest) : [];
  const wanted = axes.names.map((name, axis) => ({ name, asks: requests[axis] ?? 0, has: room[axis] ?? 0, axis }));
  const show = (name: string, amount: number) =>
    `${formatQuantity(name, amount)} ${driverOf(name) ? `${driverOf(name)} volumes` : name}`;
  const absent = wanted.find(({ asks, axis }) => asks > 0 && offers.every((offer) => !roomOf(offer)[axis]));
  if (absent) {
    const known = new Set(offers.flatMap(({ type }) => Object.keys(type.allocatable)));
    const reason = `It requests ${show(absent.name, absent.asks)}, and no type that ${title} offers it has any to spare.${didYouMean(absent.name, known)}`;
    return { code: 'TooLarge', reason };
  }
  const short = wanted.filter(({ asks, has }) => asks > has);
  const asks = short.map((each) => show(each.name, each.asks)).join(' and ');
  const has = short.map((each) => show(each.name, each.has)).join(' and ');
  return {
    code: 'TooLarge',
    reason: `It requests ${asks}, and the nearest type that ${title} offers it, ${nearest?.type.name}, has ${has} left after daemons.`,
  };
}

/** The solver holds this rule as vectors, and asks the same `fits`. */
export const resources: Filter = {
  stage: 'purchase',
  checks: (purchase) => [
    {
      passes: (offer) => fits(purchase.requests, purchase.axes.ofRoom(offer.room)),
      refusal: (offers, { title }) => refusal(purchase, title, offers),
    },
  ],
};
