import type { ClusterView } from '../../shared/model/cluster-view.ts';
import type { Market } from '../../shared/model/market.ts';
import { isDaemon } from '../../shared/model/pod.ts';
import { fitsIn, type Resources, subtractResources, sumResources } from '../../shared/model/resources.ts';
import { DEFAULT_SETTINGS } from '../../shared/model/settings.ts';
import { createPlanner } from '../../shared/scheduling/planner.ts';
import { daemonsOf } from '../../shared/scheduling/snapshot/daemons.ts';

/** The on-demand usage that commitments cover, in dollars an hour at list prices. */
export interface Cover {
  readonly family: string;
  readonly inFamily: number;
  readonly anywhere: number;
}

export interface NodeType {
  readonly name: string;
  readonly isSpot: boolean;
  readonly pricePerHour: number;
  readonly room: Resources;
}

/** Some of the pods. Its index is its counts read as digits, so the index of a difference is the difference of the indices. */
interface Part {
  readonly counts: readonly number[];
  readonly requests: Resources;
}

function partsOf(pods: readonly Resources[]): Part[] {
  let parts: Part[] = [{ counts: [], requests: {} }];
  for (const alike of Map.groupBy(pods, (requests) => JSON.stringify(requests)).values()) {
    parts = parts.flatMap(({ counts, requests }) =>
      Array.from({ length: alike.length + 1 }, (_, count) => ({
        counts: [...counts, count],
        requests: sumResources([requests, ...alike.slice(0, count)]),
      })),
    );
  }
  return parts;
}

/**
 * The least that any fleet pays for these pods' requests, on top of the commitments. It tries every way to split the
 * pods, so it is exact, owes nothing to Joiner's solver, and suits only a few kinds of pod.
 */
export function leastBeyond(cover: Cover, pods: readonly Resources[], types: readonly NodeType[]): number {
  const parts = partsOf(pods);
  const within = parts.map((whole) =>
    [...parts.keys()].filter((index) =>
      parts[index]?.counts.every((count, kind) => count <= (whole.counts[kind] ?? 0)),
    ),
  );
  const leastSplit = (whole: number, priceOf: (part: number, rest: number) => number): number =>
    Math.min(...(within[whole] ?? []).map((part) => priceOf(part, whole - part)));

  function cheapestFleets(isAllowed: (type: NodeType) => boolean): (part: number) => number {
    const allowed = types.filter(isAllowed).sort((a, b) => a.pricePerHour - b.pricePerHour);
    const prices = parts.map(({ requests }) => allowed.find(({ room }) => fitsIn(requests, room))?.pricePerHour);
    const priceOf = (part: number) => (part === 0 ? 0 : (prices[part] ?? Infinity));
    for (const whole of parts.keys()) prices[whole] = leastSplit(whole, (part, rest) => priceOf(part) + priceOf(rest));
    return priceOf;
  }

  const onSpot = cheapestFleets(({ isSpot }) => isSpot);
  const inFamily = cheapestFleets(({ isSpot, name }) => !isSpot && name.startsWith(`${cover.family}.`));
  const anywhere = cheapestFleets(({ isSpot }) => !isSpot);
  const onDemand = (whole: number) =>
    leastSplit(whole, (part, rest) =>
      Math.max(0, Math.max(0, inFamily(part) - cover.inFamily) + anywhere(rest) - cover.anywhere),
    );
  return leastSplit(parts.length - 1, (part, rest) => onSpot(part) + onDemand(rest));
}

/** For a view's pods and its first pool. */
export function bestHourOf(cover: Cover, view: ClusterView, market: Market): number {
  const daemons = sumResources(daemonsOf(view).all.map(({ requests }) => requests));
  const types = createPlanner(view, market, DEFAULT_SETTINGS)
    .offersOf(view.pools[0]?.metadata.name ?? '')
    .map(({ type, offering: { capacityType, pricePerHour } }) => ({
      name: type.name,
      isSpot: capacityType === 'spot',
      pricePerHour,
      room: subtractResources(type.allocatable, daemons),
    }));
  const pods = view.pods.filter((pod) => !isDaemon(pod)).map(({ shape }) => shape.requests);
  return leastBeyond(cover, pods, types);
}
