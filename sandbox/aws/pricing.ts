import type { GetProductsRequest } from '@aws-sdk/client-pricing';
import { AwsError, pageOf, type Service } from './call.ts';
import { jsonService } from './json-protocol.ts';

const MAX_PAGE = 100;

/** The Price List API, with the same on-demand prices for every region. */
export const pricingService = (prices: Readonly<Record<string, number>>): Service =>
  jsonService({
    GetProducts(input: GetProductsRequest, call) {
      call.authorize('*');
      if ((input.MaxResults ?? 0) > MAX_PAGE) throw new AwsError('InvalidParameterException', 'The page is too large.');
      const filters = input.Filters ?? [];
      const regionCode = filters.find(({ Field }) => Field === 'regionCode')?.Value ?? 'us-east-1';
      const products = Object.keys(prices)
        .filter((type) => prices[type])
        .map((type) => attributesOf(type, regionCode))
        .filter((product) => filters.every(({ Field = '', Value }) => (product[Field] ?? Value) === Value));
      const { items, NextToken } = pageOf(products, input, MAX_PAGE);
      const PriceList = items.map((attributes) => {
        const pricePerUnit = { USD: prices[attributes.instanceType ?? '']?.toFixed(10) };
        const terms = { OnDemand: { term: { priceDimensions: { rate: { unit: 'Hrs', pricePerUnit } } } } };
        return JSON.stringify({ product: { productFamily: attributes.productFamily, attributes }, terms });
      });
      return { FormatVersion: 'aws_v1', PriceList, NextToken };
    },
  });

const attributesOf = (instanceType: string, regionCode: string): Record<string, string> => ({
  instanceType,
  regionCode,
  productFamily: instanceType.includes('.metal') ? 'Compute Instance (bare metal)' : 'Compute Instance',
  operatingSystem: 'Linux',
});
