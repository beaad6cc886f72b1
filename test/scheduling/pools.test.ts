import { describe, expect, it } from 'vitest';
import { deployment, managedNode, nodeClaim, nodePool, pod, pods } from '../builders/index.ts';
import { MARKET, plan } from './checked-plan.ts';
import { FAMILY, GPU, HOSTNAME, marketOf, planFor, TYPE, typesIn, withShortage } from './planning.ts';

const ofFamily = (family: string, options = {}) =>
  nodePool(family, { requirements: { [FAMILY]: [family] }, ...options });
const apart = (replicas: number) => deployment('web', { replicas, onePer: HOSTNAME });
const typesOf = ({ instanceType, alternatives }) => [instanceType, ...alternatives];

describe('pools', () => {
  it('are tried heaviest first, whatever the price', () => {
    expect(plan([ofFamily('c6g'), ofFamily('r6i', { weight: 1 }), pod('web')]).pools).toEqual(['r6i']);
  });

  it('of equal weight are compared on price', () => {
    const both = [ofFamily('c6i'), ofFamily('r6i')];

    expect(plan([both, pod('web', { cpu: 7 })]).pools).toEqual(['c6i']);
    expect(plan([both, pod('web', { memory: '50Gi' })]).pools).toEqual(['r6i']);
  });

  it('give way to a lighter one at their limit, or when sold out', () => {
    const both = [ofFamily('r6i', { weight: 9, limits: { nodes: 1 } }), ofFamily('c6i')];
    const market = withShortage(MARKET, (_, { name }) => name.startsWith('r6i'));

    expect(plan([both, apart(3)]).pools).toEqual(['c6i', 'c6i', 'r6i']);
    expect(plan([both, apart(1)], { market }).pools).toEqual(['c6i']);
  });

  it('keep a spot claim wide', () => {
    const [launch] = plan([nodePool('spot', { capacityTypes: ['spot'] }), pod('web')]).launch;

    expect(typesOf(launch)).toHaveLength(typesIn(MARKET).length);
  });
});

describe('limits', () => {
  it.each([
    [{ nodes: 3 }, 3, '3 of its limit of 3 nodes'],
    [{ cpu: 5 }, 2, '4 of its limit of 5 cpu'],
    [{ memory: '16Gi' }, 4, 'of its limit of 16Gi memory'],
  ])('%j hold within one plan, whichever types are launched', (limits, count, words) => {
    const made = plan([nodePool('default', { limits }), apart(5)]);

    expect(made.launch).toHaveLength(count);
    expect(made.codes).toEqual(Array(5 - count).fill('LimitReached'));
    expect(made.reason).toContain(words);
  });

  it('on GPUs stop only the pods that need one', () => {
    const made = plan([
      nodePool('default', { limits: { [GPU]: 1 } }),
      pods('train', 2, { requests: { [GPU]: 1 } }),
      pod('web', { cpu: 20 }),
    ]);

    expect(made.unschedulable).toMatchObject([{ pod: 'default/train-1', code: 'LimitReached' }]);
  });

  it('count nodes and claims that have not launched, but not a node on its way out', () => {
    const full = { allocatable: { pods: 0 } };
    const there = [
      managedNode('a', full),
      managedNode('b', { ...full, deletedAt: 1000 }),
      nodeClaim('c', { stage: 'new', taints: [{ key: 'other', effect: 'NoSchedule' }] }),
    ];

    expect(
      plan([nodePool('default', { limits: { nodes: 3 } }), ...there, apart(3)], { unchecked: true }).launch,
    ).toHaveLength(1);
  });

  it('serve the highest priority first', () => {
    const wants = (name: string, priority: number) => pod(name, { cpu: 1.5, spec: { priority } });

    expect(plan([nodePool('default', { limits: { cpu: 2 } }), wants('low', 0), wants('high', 9)]).launch).toMatchObject(
      [{ pods: ['default/high'] }],
    );
  });
});

describe('a price cap', () => {
  const capped = (cap: string) => ofFamily('m6i', { annotations: { 'joiner.sh/max-price-per-hour': cap } });

  it('holds whichever types are launched, and says what is left', () => {
    const made = plan([capped('0.3'), apart(4)]);

    expect(made.launch.map(typesOf)).toEqual(Array(3).fill(['m6i.large']));
    expect(made.unschedulable).toMatchObject([
      {
        code: 'PriceCapReached',
        reason:
          'NodePool m6i has used or planned $0.288 of its joiner.sh/max-price-per-hour of $0.3, and this needs $0.096 more.',
      },
    ]);
  });

  it('counts the nodes that are there', () => {
    const there = managedNode('a', { pool: 'm6i', instanceType: 'm6i.xlarge', allocatable: { pods: 0 } });

    expect(plan([capped('0.3'), there, apart(4)]).launch).toHaveLength(1);
  });

  it('that cannot be read allows nothing', () => {
    expect(plan([capped('$5'), pod('web')])).toMatchObject({ launch: [], codes: ['PriceCapReached'] });
  });
});

describe('minValues', () => {
  const pool = (key: string, minValues: number, options = {}) =>
    nodePool('default', { requirements: [{ key, operator: 'Exists', minValues }], ...options });
  const familiesOf = (launch) => new Set(typesOf(launch).map((name) => name.split('.')[0])).size;

  it('split pods over nodes that enough families can hold', () => {
    const { launch, codes } = plan([pool(FAMILY, 6), deployment('web', { replicas: 10, memory: '20Gi' })]);

    expect([Math.min(...launch.map(familiesOf)) >= 6, codes]).toEqual([true, []]);
  });

  it('stop a launch, unless the policy is BestEffort', () => {
    const objects = [pool(FAMILY, 3), pod('web', { memory: '200Gi' })];

    expect(plan(objects).codes).toEqual(['MinValuesUnmet']);
    expect(plan(objects, { settings: { minValuesPolicy: 'BestEffort' }, unchecked: true }).types).toEqual([
      'r6g.8xlarge',
    ]);
  });

  it('are kept under a limit, by setting aside enough for the types that meet them', () => {
    const { launch, codes } = plan([pool(TYPE, 8, { limits: { cpu: 9 } }), apart(3)]);

    expect([launch.length, codes]).toEqual([2, ['LimitReached']]);
  });
});

it('a pod that spreads over instance types does not keep others from a pool with minValues', () => {
  const pool = nodePool('general', { requirements: [{ key: TYPE, operator: 'Exists', minValues: 2 }] });

  const { launch } = planFor([pool, pod('web'), pod('picky', { spread: [TYPE] })], marketOf(/^m6i\.(x|2x)?large$/));

  expect(launch).toMatchObject([{ pods: ['default/web'], alternatives: { length: 2 } }]);
});
