import { expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { deployment, nodePool } from '../builders/index.ts';

const objects = (replicas = 4, capacityTypes = ['spot', 'on-demand']) => [
  nodePool('general', { capacityTypes, budgets: [{ nodes: '100%' }] }),
  deployment('web', { replicas, cpu: 1.5, memory: '2Gi', onePer: 'kubernetes.io/hostname' }),
];
const reserved = (count, more = {}) => ({ instanceType: 'm6i.large', count, hourlyRate: 0.06, ...more });
const onDemand = (cluster) =>
  cluster.instances.filter(({ capacityType }) => capacityType !== 'spot').map(({ spec }) => spec.name);
const start = (all, options = {}) => simulate(all, { shortcut: true, ...options });

async function staysAtRest(world, minutes = 20) {
  await world.settle();
  const launched = world.ec2.everLaunched.length;
  await world.advance({ minutes });
  expect(world.ec2.everLaunched).toHaveLength(launched);
}

it('fills Reserved Instances before spot, and no further, and leaves them when they expire', async () => {
  const world = start(objects());
  world.ec2.reservedInstances.push(reserved(1, { instanceType: 'm6i.xlarge', endsAt: world.now + 40 * 60_000 }));
  await staysAtRest(world);
  expect([onDemand(world), world.everLaunched.length]).toEqual([['m6i.large', 'm6i.large'], 4]);
  await world.until(() => onDemand(world).length === 0, { withinMinutes: 35 });
  await staysAtRest(world);
});

it('moves no pod off a reserved node for a lower list price, and onto one that is idle', async () => {
  const world = start(objects(2, ['on-demand']));
  await world.settle();
  expect(onDemand(world)).not.toContain('m6i.large');
  world.configure({
    settings: { commitments: [{ type: 'Reserved', instanceType: 'm6i.large', count: 2, discount: 0.4 }] },
  });
  await world.until(() => String(onDemand(world)) === 'm6i.large,m6i.large');
  await staysAtRest(world);
  expect(world.reports('Unconsolidatable').at(-1).facts.code).toBe('Committed');
});

it('has scale-downs take spot nodes, and leave the reserved ones', async () => {
  const world = start(objects(4));
  world.ec2.reservedInstances.push(reserved(2));
  for (const replicas of [5, 6, 7, 8, 6]) {
    await world.advance({ minutes: 2 });
    world.scale('web', replicas);
  }
  await world.advance({ minutes: 2 });
  const marked = world.nodes.filter(({ spec }) => spec.taints?.some(({ key }) => key === 'joiner.sh/emptying'));
  expect(new Set(marked.map(({ metadata }) => metadata.labels['karpenter.sh/capacity-type']))).toEqual(
    new Set(['spot']),
  );
  expect([onDemand(world), world.everLaunched.length]).toEqual([['m6i.large', 'm6i.large'], 8]);
});

it('takes of a Compute plan only what usage out of sight leaves', async () => {
  const world = start(objects(6));
  const rates = Object.fromEntries(
    Object.entries(world.ec2.onDemandPrices).map(([type, price]) => [type, price * 0.7]),
  );
  world.aws.billing.plans.push({ commitment: 1.1, rates: { ...rates, fargate: 1 } });
  world.aws.billing.elsewhere.push({ sku: 'fargate', hours: 1, listRate: 1.25 });
  await world.settle();
  const from = world.now;
  await staysAtRest(world, 60);
  expect(onDemand(world)).toHaveLength(2);
  expect(world.aws.billing.billFrom(from).unused).toBeLessThan(0.01);
  expect(world.calls('ce:*')).toHaveLength(1);
});

it('shares a commitment with a second cluster, and comes to rest', async () => {
  const world = start(objects(3));
  const second = world.addCluster('second', objects(3));
  world.ec2.reservedInstances.push(reserved(3));
  await world.advance({ minutes: 45 });
  await staysAtRest(world, 30);
  expect([...onDemand(world), ...onDemand(second)]).toEqual(['m6i.large', 'm6i.large', 'm6i.large']);
});

it('uses list prices, and says so, when commitments cannot be read', async () => {
  const world = start(objects(1));
  world.ec2.reservedInstances.push(reserved(1));
  world.fail('ec2:DescribeReservedInstances', { code: 'UnauthorizedOperation', status: 403 });
  await world.settle();
  expect([onDemand(world), world.reports('NodeClassWarning')[0].message]).toEqual([
    [],
    expect.stringContaining('list prices are used'),
  ]);
});
