import { isDaemon, isMirror } from '../../../../shared/model/pod.ts';
import { sumResources } from '../../../../shared/model/resources.ts';
import type { Planner } from '../../../../shared/scheduling/planner.ts';
import { dominantShare, fits, plus } from '../../../../shared/scheduling/snapshot/vector.ts';
import { leastCostOf } from '../../../../shared/scheduling/solver/packing/least-cost.ts';
import { type Candidate, podsOf } from '../inventory.ts';

/** Amounts of the resources that matter to the search, in one fixed order. */
export type Load = readonly number[];

/**
 * Roughly what a load would cost on new nodes, as if pods could be cut and had no rules. It is a thousand times
 * faster than the packer, and only chooses what the packer is asked.
 */
export type PriceGuide = (load: Load) => number;

interface Size {
  readonly cost: number;
  readonly room: Load;
}

/** What the pool of `like` can buy, cheapest first, less the daemons that it runs. */
function sizesOf(planner: Planner, like: Candidate, resources: readonly string[]): Size[] {
  const daemons = sumResources(
    like.pods.filter((pod) => isDaemon(pod) || isMirror(pod)).map(({ shape }) => shape.requests),
  );
  const offers = planner
    .offersOf(like.policy.name)
    .filter(({ offering }) => !offering.unavailable && !offering.failing);
  const sizes: Size[] = [];
  for (const [type, [cheapest]] of Map.groupBy(offers, ({ type }) => type)) {
    const room = resources.map((name) => Math.max(0, (type.allocatable[name] ?? 0) - (daemons[name] ?? 0)));
    if (cheapest && !sizes.some((cheaper) => fits(room, cheaper.room)))
      sizes.push({ cost: cheapest.offering.pricePerHour, room });
  }
  return sizes;
}

/** A price that no new nodes for the pods of these, all of one pool, could beat, going by CPU and memory. */
export function leastPriceOf(planner: Planner, nodes: readonly Candidate[]): number {
  const load = sumResources(podsOf(nodes).map(({ shape }) => shape.requests));
  const sizes = nodes[0] ? sizesOf(planner, nodes[0], ['cpu', 'memory']) : [];
  return sizes.length > 0 ? leastCostOf([load.cpu ?? 0, load.memory ?? 0], sizes) : 0;
}

export function priceGuide(planner: Planner, like: Candidate, resources: readonly string[]): PriceGuide {
  const sizes = sizesOf(planner, like, resources);
  const onOneNode = (load: Load): number => sizes.find(({ room }) => fits(load, room))?.cost ?? Infinity;

  // Some full nodes of one size, and one more of any size for the rest.
  return (load) => {
    let best = onOneNode(load);
    for (const { cost, room } of sizes) {
      const full = Math.ceil(dominantShare(load, room)) - 1;
      if (full >= 1 && full * cost < best) best = Math.min(best, full * cost + onOneNode(plus(load, room, -full)));
    }
    return best;
  };
}
