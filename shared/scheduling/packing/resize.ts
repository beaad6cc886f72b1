import type { Offer } from '../cluster/offers.ts';
import type { Reach } from '../cluster/reach.ts';
import { type Blueprint, rankOf } from '../problem/blueprints.ts';
import type { NewHost } from '../problem/board.ts';

/** What a host's pods ask of any node that is to take its place, apart from room. */
export interface Ties {
  readonly current: Blueprint;
  readonly reaches: readonly Reach[];
  readonly pinnedKeys: readonly string[];
  /** Some pod's affinity may be met by a daemon. */
  readonly keepsDaemons: boolean;
}

export function tiesOf({ blueprint, needs }: NewHost): Ties {
  const reaches = new Set<Reach>();
  const pinnedKeys = new Set<string>();
  let keepsDaemons = false;
  for (const need of needs) {
    reaches.add(need.reach);
    for (const key of need.pinnedKeys) pinnedKeys.add(key);
    keepsDaemons ||= need.affinities.some(({ daemons }) => daemons.length > 0);
  }
  return { current: blueprint, reaches: [...reaches], pinnedKeys: [...pinnedKeys], keepsDaemons };
}

/** No pod would break a rule, or end up in a pool or term that it ranks lower. */
export function offerKeepsTies({ current, reaches, pinnedKeys, keepsDaemons }: Ties, offer: Offer): boolean {
  return (
    pinnedKeys.every((key) => offer.label(key) === current.offer.label(key)) &&
    reaches.every((reach) => reach.rank(offer) <= reach.rank(current.offer)) &&
    (!keepsDaemons || current.offer.daemons.every((daemon) => offer.daemons.includes(daemon)))
  );
}

export const keepsTies = (ties: Ties, blueprint: Blueprint): boolean =>
  offerKeepsTies(ties, blueprint.offer) && ties.reaches.every((reach) => rankOf(reach, blueprint) < Infinity);
