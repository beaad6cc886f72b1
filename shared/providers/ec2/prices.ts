import { paginateDescribeSpotPriceHistory } from '@aws-sdk/client-ec2';
import { PricingClient, paginateGetProducts } from '@aws-sdk/client-pricing';
import { z } from 'zod';
import { everyItem, paged, type RegionAccess } from './account.ts';
import { describeZones } from './zones.ts';

const product = z.object({
  product: z.object({ attributes: z.object({ instanceType: z.string() }) }),
  terms: z.object({
    OnDemand: z.record(
      z.string(),
      z.object({ priceDimensions: z.record(z.string(), z.object({ pricePerUnit: z.record(z.string(), z.string()) })) }),
    ),
  }),
});

function priceOf(json: string): [string, number][] {
  const { data } = product.safeParse(JSON.parse(json));
  const [price] = Object.values(data?.terms.OnDemand ?? {})
    .flatMap((term) => Object.values(term.priceDimensions))
    .map(({ pricePerUnit }) => Number(pricePerUnit.USD ?? pricePerUnit.CNY))
    .filter((amount) => amount > 0);
  return data && price ? [[data.product.attributes.instanceType, price]] : [];
}

/** The Pricing API runs in a few regions only, and not in GovCloud. */
export function pricingRegionFor(region: string): string | undefined {
  if (region.startsWith('us-gov-')) return undefined;
  return { cn: 'cn-northwest-1', eu: 'eu-central-1', ap: 'ap-south-1' }[region.slice(0, 2)] ?? 'us-east-1';
}

export async function fetchOnDemandPrices({ aws, target }: RegionAccess): Promise<Record<string, number>> {
  const { region } = target;
  const client = aws.client(PricingClient, { ...target, region: pricingRegionFor(region) });
  const pricesOf = (productFamily: string, tenancy: string) => {
    const terms = {
      regionCode: region,
      productFamily,
      tenancy,
      operatingSystem: 'Linux',
      preInstalledSw: 'NA',
      capacitystatus: 'Used',
      marketoption: 'OnDemand',
    };
    const Filters = Object.entries(terms).map(([Field, Value]) => ({ Type: 'TERM_MATCH' as const, Field, Value }));
    const pages = paginateGetProducts({ client, pageSize: 100 }, { ServiceCode: 'AmazonEC2', Filters });
    return everyItem(pages, ({ PriceList }) => Array.from(PriceList ?? [], String).flatMap(priceOf));
  };
  // Every bare-metal type has a dedicated price, and it is the same as the shared one.
  const prices = await Promise.all([
    pricesOf('Compute Instance (bare metal)', 'Dedicated'),
    pricesOf('Compute Instance', 'Shared'),
  ]);
  return Object.fromEntries(prices.flat());
}

/** By type, then zone id. */
export async function fetchSpotPrices(access: RegionAccess): Promise<Record<string, Record<string, number>>> {
  const zones = new Map((await describeZones(access)).map(({ name, id }) => [name, id]));
  const pages = paginateDescribeSpotPriceHistory(paged(access), {
    StartTime: new Date(access.clock.now()),
    ProductDescriptions: ['Linux/UNIX', 'Linux/UNIX (Amazon VPC)'],
  });
  const history = await everyItem(pages, (page) => page.SpotPriceHistory);
  history.sort((a, b) => Number(a.Timestamp) - Number(b.Timestamp));
  const prices: Record<string, Record<string, number>> = {};
  for (const { InstanceType: type, AvailabilityZone = '', SpotPrice } of history) {
    const zoneId = zones.get(AvailabilityZone);
    if (type && zoneId && Number(SpotPrice) > 0) prices[type] = { ...prices[type], [zoneId]: Number(SpotPrice) };
  }
  return prices;
}
