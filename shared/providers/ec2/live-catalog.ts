import { paginateDescribeInstanceTypeOfferings, paginateDescribeInstanceTypes } from '@aws-sdk/client-ec2';
import { z } from 'zod';
import { recentMemo } from '../../model/memo.ts';
import { HOUR_MS, MINUTE_MS } from '../../model/time.ts';
import { type BlobType, getBlob, putBlob } from '../../state/blob-cache.ts';
import { recordType } from '../../state/store.ts';
import { type Account, codeOf, everyItem, homeOf, paged, type RegionAccess } from './account.ts';
import { BUNDLED_PRICES_DATE, bundledCatalog } from './catalog/bundled.ts';
import { completeCatalog } from './catalog/complete-catalog.ts';
import { type Catalog, type InstanceSpec, instanceSpec } from './catalog/instance-spec.ts';
import { ASSUMED_SPOT_SAVING } from './catalog/spot-savings.ts';
import { fetchOnDemandPrices, fetchSpotPrices, pricingRegionFor } from './prices.ts';
import { readInstanceType } from './read-instance-type.ts';

/** One part of the catalog, fetched and kept apart from the others so that each can fail alone. */
interface Part<Value> extends BlobType<Value> {
  readonly maxAgeMs: number;
  /** Whether an entry that an answer leaves out stays as it last was. */
  readonly accumulates?: boolean;
  fetch(access: RegionAccess): Promise<Value>;
}

export const FETCHES = recordType(
  'ec2-catalog-fetch',
  z.object({ digest: z.string().optional(), dueAt: z.number(), failure: z.string().optional() }),
);
const RETRY_MS = 5 * MINUTE_MS;

export const SPECS: Part<InstanceSpec[]> = {
  name: 'ec2-types',
  version: 1,
  schema: z.array(instanceSpec),
  maxAgeMs: 12 * HOUR_MS,
  async fetch(access) {
    const bundled = new Map(bundledCatalog().specs.map((spec) => [spec.name, spec]));
    const pages = paginateDescribeInstanceTypes(paged(access, 100), {});
    const specs = await everyItem(pages, (page) =>
      page.InstanceTypes?.flatMap((info) => readInstanceType(info, bundled.get(info.InstanceType ?? '')) ?? []),
    );
    return specs.sort((a, b) => (a.name < b.name ? -1 : 1));
  },
};

export const ZONE_IDS: Part<Record<string, string[]>> = {
  name: 'ec2-offerings',
  version: 1,
  schema: z.record(z.string(), z.array(z.string())),
  maxAgeMs: 12 * HOUR_MS,
  async fetch(access) {
    const pages = paginateDescribeInstanceTypeOfferings(paged(access), { LocationType: 'availability-zone-id' });
    const zoneIds: Record<string, string[]> = {};
    for (const { InstanceType: type, Location } of await everyItem(pages, (page) => page.InstanceTypeOfferings)) {
      if (type && Location) zoneIds[type] = [...(zoneIds[type] ?? []), Location];
    }
    return zoneIds;
  },
};

export const ON_DEMAND_PRICES: Part<Record<string, number>> = {
  name: 'ec2-on-demand-prices',
  version: 1,
  schema: z.record(z.string(), z.number()),
  maxAgeMs: 12 * HOUR_MS,
  accumulates: true,
  fetch: fetchOnDemandPrices,
};

export const SPOT_PRICES: Part<Record<string, Record<string, number>>> = {
  name: 'ec2-spot-prices',
  version: 1,
  schema: z.record(z.string(), z.record(z.string(), z.number())),
  maxAgeMs: HOUR_MS,
  fetch: fetchSpotPrices,
};

/** The latest value that AWS gave, however old, or why there is none. */
async function latest<Value extends object>(
  account: Account,
  part: Part<Value>,
): Promise<{ value?: Value; failure?: string }> {
  const { store, blobs, clock, logger, scope: key } = account;
  const recordKey = `${key}/${part.name}`;
  let record = await store.get(FETCHES, recordKey);
  if (!record || record.dueAt <= clock.now()) {
    try {
      const answer = await part.fetch(account);
      // No region is without types or prices, so an empty answer is a fault, and must not replace a good one.
      if (Object.keys(answer).length === 0)
        throw Object.assign(new Error('AWS listed nothing.'), { name: 'EmptyList' });
      const before = part.accumulates && (await getBlob(blobs, part, { key, digest: record?.digest }));
      const value = before ? { ...before, ...answer } : answer;
      const digest = await putBlob(blobs, part, { key, value, storedDigest: record?.digest });
      record = { digest, dueAt: clock.now() + part.maxAgeMs };
    } catch (error) {
      logger.warn('Could not refresh the catalog', { part: part.name, scope: key, error });
      record = { ...record, dueAt: clock.now() + RETRY_MS, failure: codeOf(error) };
    }
    await store.put(FETCHES, recordKey, record);
  }
  return { value: await getBlob(blobs, part, { key, digest: record.digest }), failure: record.failure };
}

const completed = recentMemo<Catalog>(4);

/** The account's catalog, with the bundled one standing in for any part that AWS has never given. */
export async function liveCatalog(account: Account): Promise<{ catalog: Catalog; assumptions: string[] }> {
  const { region } = account.config;
  const asksPrices = !account.settings.isolatedVpc && pricingRegionFor(region) !== undefined;
  const [specs, zoneIds, spot, onDemand] = await Promise.all([
    latest(account, SPECS),
    latest(account, ZONE_IDS),
    latest(account, SPOT_PRICES),
    asksPrices ? latest(homeOf(account), ON_DEMAND_PRICES) : undefined,
  ]);
  const given = {
    region,
    specs: specs.value ?? bundledCatalog().specs,
    onDemandPrices: onDemand?.value ?? bundledCatalog().onDemandPrices,
    spotPrices: spot.value,
    zoneIds: zoneIds.value,
  };
  const lacking = (what: string, part: { value?: object; failure?: string } | undefined, standIn: string) =>
    part && !part.value ? [`AWS has not given ${what} (${part.failure ?? 'lost'}), so ${standIn}.`] : [];
  return {
    catalog: completed(Object.values(given), () => completeCatalog(given)),
    assumptions: [
      ...lacking('instance types', specs, "us-east-1's bundled list is used"),
      ...lacking('offerings', zoneIds, 'every zone is taken to offer every type'),
      ...lacking('on-demand prices', onDemand, `us-east-1's of ${BUNDLED_PRICES_DATE} are used`),
      ...lacking('spot prices', spot, `spot is taken to save ${ASSUMED_SPOT_SAVING}`),
    ],
  };
}

/** A region's catalog straight from AWS, for a caller with no store. Without prices from AWS, it throws. */
export async function fetchCatalog(access: RegionAccess): Promise<Catalog> {
  const [specs, zoneIds, spotPrices, onDemandPrices] = await Promise.all([
    SPECS.fetch(access),
    ZONE_IDS.fetch(access),
    SPOT_PRICES.fetch(access),
    ON_DEMAND_PRICES.fetch(access),
  ]);
  return completeCatalog({ region: access.target.region, specs, zoneIds, spotPrices, onDemandPrices });
}

/** The types that classes were last resolved against. A launch never waits for a refresh. */
export async function knownSpecs({ store, blobs, scope: key }: Account): Promise<Map<string, InstanceSpec>> {
  const record = await store.get(FETCHES, `${key}/${SPECS.name}`);
  const specs = (await getBlob(blobs, SPECS, { key, digest: record?.digest })) ?? [];
  return new Map([...bundledCatalog().specs, ...specs].map((spec) => [spec.name, spec]));
}
