import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { billHour } from '../../../sandbox/aws/billing.ts';
import { DEFAULT_SETTINGS } from '../../../shared/model/settings.ts';
import { bundledCatalog } from '../../../shared/providers/ec2/catalog/bundled.ts';
import { statedCommitments } from '../../../shared/providers/ec2/catalog/commitments.ts';
import { offlineMarket } from '../../../shared/providers/ec2/catalog/offline-market.ts';
import { pricingOf } from '../../../shared/scheduling/cost/margin.ts';
import { ec2NodeClass } from '../../builders/index.ts';

const line = (sku, hours, listRate = 1, more = {}) => ({ sku, hours, listRate, ...more });

describe("the stand-in's bill gives AWS's worked examples", () => {
  it('of size flexibility', () => {
    const reserved = [{ instanceType: 'm3.2xlarge', count: 1, hourlyRate: 0 }];
    expect(billHour([line('m3.xlarge', 2), line('m3.large', 2)], reserved, []).uncovered).toEqual([1, 0]);
  });

  it("of another account's zonal instance", () => {
    const lines = [
      line('m4.xlarge', 1, 1, { account: 'A', zone: 'a' }),
      line('m4.xlarge', 1, 1, { account: 'B', zone: 'b' }),
    ];
    const one = { instanceType: 'm4.xlarge', count: 1, hourlyRate: 0 };
    expect(
      billHour(
        lines,
        [
          { ...one, account: 'A' },
          { ...one, account: 'C', zone: 'a' },
        ],
        [],
      ).uncovered,
    ).toEqual([0, 0]);
  });

  const lines = [
    line('r5.4xlarge', 4, 1),
    line('m5.24xlarge', 1, 10),
    line('vcpu', 400, 0.04),
    line('gb', 1600, 0.004),
    line('lambda', 1.5e6, 0.000015),
    line('requests', 1, 0.2),
  ];
  const compute = (commitment) => ({
    commitment,
    rates: { 'r5.4xlarge': 0.7, 'm5.24xlarge': 8.2, vcpu: 0.03, gb: 0.003, lambda: 0.00001275, requests: 0.2 },
  });
  it.each([
    [[], [compute(50)], 0, 2.875],
    [[], [compute(2)], 56.24, 0],
    [[], [compute(19.6)], 32.7, 0],
    [[{ instanceType: 'r5.4xlarge', count: 2, hourlyRate: 0 }], [compute(18.2)], 32.7, 0],
    [[], [compute(16.8), { family: 'r5', commitment: 3, rates: { 'r5.4xlarge': 0.6 } }], 32.7, 0.6],
  ])('of Savings Plans, case %#', (reserved, plans, onDemand, unused) => {
    expect(billHour(lines, reserved, plans)).toMatchObject({
      onDemand: expect.closeTo(onDemand, 2),
      unused: expect.closeTo(unused, 3),
    });
  });
});

it("prices one more node at what it adds to the stand-in's bill", () => {
  const names = ['m6i.large', 'm6i.xlarge', 'm6i.4xlarge', 'c6a.large', 'c6a.2xlarge', 'r5.xlarge'];
  const catalog = { ...bundledCatalog(), specs: bundledCatalog().specs.filter(({ name }) => names.includes(name)) };
  const prices = catalog.onDemandPrices;
  const [[nodeClass, offer]] = offlineMarket([ec2NodeClass()], DEFAULT_SETTINGS, { catalog }).market;
  const [type, zone] = [fc.constantFrom(...names), fc.constantFrom('us-east-1a', 'us-east-1b')];
  const dollarsPerHour = fc.integer({ min: 1, max: 20 }).map((dimes) => dimes / 10);
  const cases = fc.record({
    running: fc.array(fc.record({ instanceType: type, zone }), { maxLength: 8 }),
    next: fc.record({ instanceType: type, zone }),
    reserved: fc.array(
      fc.record({
        instanceType: type,
        count: fc.integer({ min: 1, max: 3 }),
        zone: fc.option(zone, { nil: undefined }),
      }),
      { maxLength: 3 },
    ),
    plans: fc.tuple(fc.option(dollarsPerHour), fc.option(dollarsPerHour)),
  });
  fc.assert(
    fc.property(cases, ({ running, next, reserved, plans: [ofFamily, ofCompute] }) => {
      const ratesOf = (some) =>
        Object.fromEntries(some.map((name, index) => [name, prices[name] * (0.6 + index / 30)]));
      const plans = [
        ofFamily && { family: 'm6i', commitment: ofFamily, rates: ratesOf(names.slice(0, 3)) },
        ofCompute && { commitment: ofCompute, rates: ratesOf(names.toReversed()) },
      ].filter(Boolean);
      const items = [
        ...statedCommitments(
          { commitments: reserved.map((each) => ({ ...each, type: 'Reserved', discount: 0.4 })) },
          catalog,
        ),
        ...plans.map(({ family, commitment, rates }) => ({
          id: '',
          kind: family ? 'family-plan' : 'compute-plan',
          amount: commitment,
          costPerHour: commitment,
          rates,
        })),
      ];
      const billed = (nodes) =>
        billHour(
          nodes.map(({ instanceType, zone }) => line(instanceType, 1, prices[instanceType], { zone })),
          reserved.map((each) => ({ ...each, hourlyRate: 0 })),
          plans,
        ).onDemand;

      const pricing = pricingOf(new Map([[nodeClass, { ...offer, commitments: { scope: 'ec2', items, others: [] } }]]));
      const { types } = pricing
        .marketAfter(running.map((each) => ({ ...each, nodeClass, capacityType: 'on-demand' })))
        .get(nodeClass);
      const offering = types
        .find(({ name }) => name === next.instanceType)
        .offerings.find((each) => each.zone === next.zone && each.capacityType === 'on-demand');
      expect(offering.pricePerHour).toBeCloseTo(
        Math.max(0.02 * prices[next.instanceType], billed([...running, next]) - billed(running)),
        5,
      );
    }),
    { seed: 1, numRuns: 500 },
  );
});
