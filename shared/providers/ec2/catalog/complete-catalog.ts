import { median } from '../../../model/ranking.ts';
import { bundledCatalog } from './bundled.ts';
import type { Catalog } from './instance-spec.ts';
import { assumedSpotPrice } from './spot-savings.ts';

/** Families that EC2 does not sell as spot, so that a missing price is no gap. */
const NEVER_SPOT = /^(mac|hpc|u-|u\d)/;

const rounded = (price: number): number => Number(price.toFixed(6));

/** A region's prices are close to one multiple of the bundled region's. */
function onDemandPricesOf({ onDemandPrices: given }: Catalog, types: readonly string[]): Catalog['onDemandPrices'] {
  const bundled = bundledCatalog().onDemandPrices;
  const ratio = median(Object.entries(given).flatMap(([type, price]) => (bundled[type] ? price / bundled[type] : [])));
  const estimates = types.flatMap((type) => (bundled[type] ? [[type, rounded(bundled[type] * (ratio ?? 1))]] : []));
  return { ...Object.fromEntries(estimates), ...given };
}

/** A spot price shows that the zone offers the type. A type that no list places is taken to be in every zone. */
function zoneIdsOf({ zoneIds, spotPrices = {} }: Catalog, types: readonly string[]): Catalog['zoneIds'] {
  if (!zoneIds) return undefined;
  const named = (type: string) => [...new Set([...(zoneIds[type] ?? []), ...Object.keys(spotPrices[type] ?? {})])];
  const everywhere = [...new Set(types.flatMap(named))];
  return Object.fromEntries(types.map((type) => [type, named(type).length > 0 ? named(type) : everywhere]));
}

/** A missing price is the type's highest in another zone, or else its on-demand price less the usual discount. */
function spotPricesOf(
  { spotPrices, onDemandPrices, zoneIds }: Catalog,
  types: readonly string[],
): Catalog['spotPrices'] {
  if (!spotPrices) return undefined;
  const shares = Object.entries(spotPrices).flatMap(([type, byZone]) => {
    const onDemand = onDemandPrices[type];
    return onDemand ? Object.values(byZone).map((price) => price / onDemand) : [];
  });
  const share = median(shares);
  const everywhere = [...new Set(Object.values(spotPrices).flatMap(Object.keys))];
  return Object.fromEntries(
    types.map((type) => {
      const known = spotPrices[type] ?? {};
      const onDemand = NEVER_SPOT.test(type) ? 0 : (onDemandPrices[type] ?? 0);
      const fromOnDemand = share === undefined ? assumedSpotPrice(type, onDemand) : rounded(onDemand * share);
      const estimate = Math.max(0, ...Object.values(known)) || fromOnDemand;
      const zones = estimate > 0 ? (zoneIds?.[type] ?? everywhere) : [];
      return [type, { ...Object.fromEntries(zones.map((zone) => [zone, estimate])), ...known }];
    }),
  );
}

/**
 * Any of AWS's four lists can come back short without saying so, and what it leaves out may be the cheapest type.
 * Each gap is filled from the other lists and the bundled catalog. No type is added that none of EC2's lists names.
 */
export function completeCatalog(given: Catalog): Catalog {
  const described = new Set(given.specs.map(({ name }) => name));
  const isSold = (name: string) => given.zoneIds?.[name] !== undefined || given.spotPrices?.[name] !== undefined;
  const missing = bundledCatalog().specs.filter(({ name }) => !described.has(name) && isSold(name));
  const specs = [...given.specs, ...missing];
  const types = specs.map(({ name }) => name);
  const priced = { ...given, specs, onDemandPrices: onDemandPricesOf(given, types), zoneIds: zoneIdsOf(given, types) };
  return { ...priced, spotPrices: spotPricesOf(priced, types) };
}
