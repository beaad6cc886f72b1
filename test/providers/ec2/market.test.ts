import { describe, expect, it } from 'vitest';
import { STORED_OFFER } from '../../../shared/market/stored-offer.ts';
import { overlayFaults } from '../../../shared/model/overlays.ts';
import { DEFAULT_SETTINGS } from '../../../shared/model/settings.ts';
import { bundledCatalog } from '../../../shared/providers/ec2/catalog/bundled.ts';
import { offlineMarket } from '../../../shared/providers/ec2/catalog/offline-market.ts';
import { viewOf } from '../../../shared/view/reader.ts';
import { ec2NodeClass, nodePool } from '../../builders/index.ts';

const catalog = {
  region: 'us-east-1',
  specs: bundledCatalog().specs.filter(({ name }) => ['m5.large', 'c6i.large'].includes(name)),
  onDemandPrices: { 'm5.large': 0.1 },
};

const overlay = (name: string, spec: object, requirements = {}) => ({
  apiVersion: 'karpenter.sh/v1alpha1',
  kind: 'NodeOverlay',
  metadata: { name },
  spec: {
    requirements: Object.entries(requirements).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
    ...spec,
  },
});

function overlaid(...objects) {
  const view = viewOf([ec2NodeClass(), nodePool('general'), ...objects], 0);
  const marketOf = (options) => offlineMarket([ec2NodeClass()], DEFAULT_SETTINGS, { catalog, ...options }).market;
  const [offer] = marketOf({ view }).values();
  const type = (name = 'm5.large') => offer.types.find((each) => each.name === name);
  const sold = (capacityType = 'on-demand', name?: string) =>
    type(name).offerings.find((each) => each.capacityType === capacityType);
  return { offer, type, sold, faults: Object.fromEntries(overlayFaults(marketOf({}), view)) };
}

describe('a NodeOverlay', () => {
  it.each([
    [{ price: '0.25' }, 0.25],
    [{ priceAdjustment: '+0.05' }, 0.15],
    [{ priceAdjustment: '-20%' }, 0.08],
    [{ priceAdjustment: '-1' }, 0],
  ])('with %j prices only the offerings that it selects', (spec, price) => {
    const { sold } = overlaid(overlay('a', spec, { 'karpenter.sh/capacity-type': 'on-demand' }));

    expect(sold().pricePerHour).toBeCloseTo(price);
    expect(sold('spot').pricePerHour).toBe(0.034);
  });

  it('wins each field by weight, and adds its resources to those of others', () => {
    const { sold, type, faults } = overlaid(
      overlay('heavy', { weight: 10, price: '1', capacity: { 'example.com/a': '2' } }),
      overlay('light', { price: '2', capacity: { 'example.com/a': '1', 'hugepages-2Mi': '1Gi' } }),
    );

    expect(faults).toEqual({});
    expect(sold().pricePerHour).toBe(1);
    expect(type().allocatable).toMatchObject({ 'example.com/a': 2, 'hugepages-2Mi': 2 ** 30, cpu: 1930 });
  });

  it('is left out whole when it clashes at one weight', () => {
    const { sold, type, faults } = overlaid(
      overlay('a', { price: '1', capacity: { 'example.com/a': '1' } }),
      overlay('b', { price: '2' }),
    );

    expect(faults).toMatchObject({ a: { reason: 'Conflict' } });
    expect([sold().pricePerHour, type().allocatable['example.com/a']]).toEqual([2, undefined]);
  });

  it('puts on sale a type that AWS has not priced, but only by a price of its own', () => {
    expect(overlaid(overlay('a', { priceAdjustment: '+1' })).sold('on-demand', 'c6i.large').unavailable).toMatch(
      /no price/,
    );
    expect(overlaid(overlay('a', { price: '1' })).sold('on-demand', 'c6i.large').unavailable).toBeUndefined();
  });

  it('can select a pool, unless another pool shares its class', () => {
    const forPool = overlay('a', { price: '1' }, { 'karpenter.sh/nodepool': 'general' });
    const shared = overlaid(forPool, nodePool('other'));

    expect(overlaid(forPool).sold().pricePerHour).toBe(1);
    expect([shared.sold().pricePerHour, shared.faults.a.reason]).toEqual([0.1, 'PoolsShareClass']);
  });
});

it('reads back a stored offer as it was written', () => {
  const { offer } = overlaid();
  const types = offer.types.map((type) => ({
    ...type,
    taints: [{ key: 'a', effect: 'NoSchedule' }],
    accepts: { AMIDrift: ['ami-1'] },
  }));
  const value = { uid: 'uid', scope: 'ec2', offer: { ...offer, types } };

  expect(STORED_OFFER.schema.parse(JSON.parse(JSON.stringify(STORED_OFFER.schema.encode(value))))).toEqual(value);
});
