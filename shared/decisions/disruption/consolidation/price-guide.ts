import { isDaemon } from '../../../model/pod.ts';
import { sumResources } from '../../../model/resources.ts';
import type { Planner } from '../../../scheduling/planner.ts';
import { dominantShare, fits, plus } from '../../../scheduling/problem/vector.ts';
import type { Candidate } from '../fleet.ts';

/** Amounts of the resources that matter to the search, in one fixed order. */
export type Load = readonly number[];

/**
 * Roughly what a load would cost on new nodes, as if pods could be cut and had no rules. It is a thousand times
 * faster than the packer, and only chooses what the packer is asked.
 */
export type PriceGuide = (load: Load) => number;

interface Size {
  readonly price: number;
  readonly room: Load;
}

/** For the pool of `like`, with the daemons that it runs. */
export function priceGuide(planner: Planner, like: Candidate, resources: readonly string[]): PriceGuide {
  const daemons = sumResources(like.pods.filter(isDaemon).map(({ shape }) => shape.requests));
  const offers = planner
    .offersOf(like.policy.name)
    .filter(({ offering }) => !offering.unavailable)
    .sort((a, b) => a.offering.pricePerHour - b.offering.pricePerHour);
  const sizes: Size[] = [];
  for (const { type, offering } of offers) {
    const room = resources.map((name) => Math.max(0, (type.allocatable[name] ?? 0) - (daemons[name] ?? 0)));
    if (!sizes.some((cheaper) => fits(room, cheaper.room))) sizes.push({ price: offering.pricePerHour, room });
  }

  const onOneNode = (load: Load): number =>
    sizes.find(({ room }) => fits(load, room))?.price ?? Number.POSITIVE_INFINITY;

  // Some full nodes of one size, and one more of any size for the rest.
  return (load) => {
    let best = onOneNode(load);
    for (const { price, room } of sizes) {
      const full = Math.ceil(dominantShare(load, room)) - 1;
      if (full >= 1 && full * price < best) best = Math.min(best, full * price + onOneNode(plus(load, room, -full)));
    }
    return best;
  };
}
