import type { PodShape } from '../../../model/pod.ts';
import { hasDevicesFor } from '../../filters/devices.ts';
import type { NodeFilter } from '../../filters/node-filter.ts';
import type { Offer } from '../../snapshot/offers.ts';
import { type NodeOption, rankOf } from '../node-options.ts';
import type { NewBin } from '../placement.ts';

/** What a bin's pods ask of any node that is to take its place, apart from room. */
export interface BinRules {
  readonly current: NodeOption;
  readonly filters: readonly NodeFilter[];
  readonly pinnedKeys: readonly string[];
  /** Some pod's affinity may be met by a daemon. */
  readonly keepsDaemons: boolean;
  /** Those of its pods that claim devices. */
  readonly claiming: readonly PodShape[];
}

export function binRulesOf({ option, demands }: NewBin): BinRules {
  const filters = new Set<NodeFilter>();
  const pinnedKeys = new Set<string>();
  const claiming: PodShape[] = [];
  let keepsDaemons = false;
  for (const demand of demands) {
    filters.add(demand.filter);
    if (demand.group.shape.devices) claiming.push(demand.group.shape);
    for (const key of demand.pinnedKeys) pinnedKeys.add(key);
    keepsDaemons ||= demand.affinities.some(({ daemons }) => daemons.length > 0);
  }
  return { current: option, filters: [...filters], pinnedKeys: [...pinnedKeys], keepsDaemons, claiming };
}

/** No pod would break a rule, or end up in a pool or term that it ranks lower. */
export function offerKeepsRules(
  { current, filters, pinnedKeys, keepsDaemons, claiming }: BinRules,
  offer: Offer,
): boolean {
  return (
    pinnedKeys.every((key) => offer.label(key) === current.offer.label(key)) &&
    filters.every((filter) => filter.rank(offer) <= filter.rank(current.offer)) &&
    (claiming.length === 0 || hasDevicesFor(offer, claiming)) &&
    (!keepsDaemons || current.offer.daemons.every((daemon) => offer.daemons.includes(daemon)))
  );
}

export const keepsRules = (binRules: BinRules, option: NodeOption): boolean =>
  offerKeepsRules(binRules, option.offer) && binRules.filters.every((filter) => rankOf(filter, option) < Infinity);
