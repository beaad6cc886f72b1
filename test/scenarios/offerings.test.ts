import { describe, expect, it } from 'vitest';
import { ACCOUNT_ID } from '../../sandbox/aws/aws.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { ec2NodeClass, nodePool } from '../builders/karpenter.ts';
import { deployment } from '../builders/workloads.ts';

const TENANCY = 'karpenter.k8s.aws/instance-tenancy';
const requestsOf = ({ ec2 }) => [...ec2.fleetsByToken.values()].map(({ request }) => JSON.parse(request));

describe('tenancy', () => {
  it.each([
    ['a pool that allows only dedicated', ['dedicated'], undefined, 'dedicated'],
    ['a pool that allows both', ['dedicated', 'default'], undefined, 'default'],
    ['a pod that asks, in a pool that allows both', ['default', 'dedicated'], { [TENANCY]: 'dedicated' }, 'dedicated'],
  ])('follows %s', async (_, allowed, nodeSelector, tenancy) => {
    const world = simulate([
      nodePool('general', { requirements: { [TENANCY]: allowed } }),
      deployment('web', { nodeSelector }),
    ]);

    await world.settle();
    await world.advance({ minutes: 3 });

    expect(world.everLaunched.map(({ launchedWith }) => launchedWith.Placement?.Tenancy ?? 'default')).toEqual([
      tenancy,
    ]);
    expect(world.nodes[0].metadata.labels[TENANCY]).toBe(tenancy);
  });
});

it.each([
  ['100m', 't3.large'],
  ['1500m', 'm5.large'],
])('a pod of %s CPU gets a %s, as a burstable type costs more above its baseline', async (cpu, type) => {
  const world = simulate([nodePool('general'), deployment('web', { cpu })], {
    instanceTypes: ['t3.large', 'm5.large'],
  });

  await world.settle();
  await world.advance({ minutes: 10 });

  expect(world.everLaunched.map(({ spec }) => spec.name)).toEqual([type]);
});

it("a kubelet is given what its class's expressions come to on its type", async () => {
  const kubelet = { maxPods: 'vcpus * 8', kubeReserved: { cpu: 'vcpus * 101' } };
  const world = simulate([
    ec2NodeClass('default', { spec: { kubelet } }),
    nodePool('general', { instanceTypes: ['m5.large', 'm5.xlarge'] }),
    deployment('web', { cpu: '1800m' }),
  ]);

  await world.settle();

  expect(world.nodes.map(({ status }) => status.allocatable)).toMatchObject([{ pods: '32', cpu: '3590m' }]);
});

describe('capacity reservations', () => {
  function reserved(reservations, replicas) {
    const spec = { capacityReservationSelectorTerms: [{ tags: { team: 'shop' } }] };
    const pool = nodePool('general', { capacityTypes: ['reserved', 'on-demand'] });
    const world = simulate([
      ec2NodeClass('default', { spec }),
      pool,
      deployment('web', { replicas, onePer: 'kubernetes.io/hostname' }),
    ]);
    const usual = {
      InstanceType: 'm5.large',
      AvailabilityZone: 'us-east-1a',
      State: 'active',
      OwnerId: ACCOUNT_ID,
      InstanceMatchCriteria: 'targeted',
      InstancePlatform: 'Linux/UNIX',
      Tenancy: 'default',
      ReservationType: 'default',
      TotalInstanceCount: 1,
      AvailableInstanceCount: 1,
      Tags: [{ Key: 'team', Value: 'shop' }],
    };
    world.ec2.reservations.push(
      ...reservations.map((own, index) => ({ ...usual, CapacityReservationId: `cr-${index}`, ...own })),
    );
    return world;
  }
  const labelOfNodes = (world, key) => world.nodes.map(({ metadata }) => metadata.labels[key]).sort();

  it('are used before anything is bought, and only they', async () => {
    const world = reserved([{}], 2);

    await world.settle();

    expect(labelOfNodes(world, 'karpenter.sh/capacity-type')).toEqual(['on-demand', 'reserved']);
    expect(world.get('EC2NodeClass', 'default').status.capacityReservations).toMatchObject([{ id: 'cr-0' }]);
    expect(
      world.instances.find(({ reservation }) => reservation).launchedWith.CapacityReservationSpecification,
    ).toEqual({
      CapacityReservationPreference: 'capacity-reservations-only',
      CapacityReservationTarget: { CapacityReservationId: 'cr-0' },
    });
  });

  it('that are Capacity Blocks go one to a fleet', async () => {
    const block = { ReservationType: 'capacity-block' };
    const world = reserved([block, { ...block, AvailabilityZone: 'us-east-1b' }], 2);

    await world.settle();

    expect(labelOfNodes(world, 'karpenter.k8s.aws/capacity-reservation-type')).toEqual([
      'capacity-block',
      'capacity-block',
    ]);
  });

  it('that are interruptible are asked for by their type', async () => {
    const world = reserved([{ Interruptible: true }], 1);

    await world.settle();

    expect(labelOfNodes(world, 'karpenter.k8s.aws/capacity-reservation-interruptible')).toEqual(['true']);
    expect(requestsOf(world)).toMatchObject([
      { ReservedCapacityOptions: { ReservationTypes: ['interruptible-capacity-reservation'] } },
    ]);
  });
});

it("a spot warning for a stranger's instance costs one call to EC2, however many clusters share the account", async () => {
  const world = simulate([nodePool('general')]);
  for (const name of ['b', 'c']) world.addCluster(name, [nodePool('general')]);
  const stranger = world.addCluster('stranger', [nodePool('general', { capacityTypes: ['spot'] }), deployment('web')]);
  await world.settle();
  const [machine] = stranger.everLaunched;
  machine.tags['eks:eks-cluster-name'] = 'elsewhere';
  const before = world.calls().length;

  world.ec2.reclaim(machine.id);
  await world.advance({ seconds: 5 });

  const calls = world
    .calls()
    .slice(before)
    .filter(({ by, action }) => by === 'interrupt' && /^(ec2|kube):/.test(action));
  expect(calls.map(({ action }) => action)).toEqual(['ec2:DescribeInstances']);
});

it('a pool and its node carry what tools written for Karpenter read', async () => {
  const taint = { key: 'team', value: 'shop', effect: 'NoSchedule', timeAdded: '2026-01-01T00:00:00Z' };
  const startup = { key: 'example.com/agent-not-ready', effect: 'NoSchedule', timeAdded: taint.timeAdded };
  const pool = nodePool('general', { taints: [taint], startupTaints: [startup], terminationGracePeriod: '1h' });
  const world = simulate([
    pool,
    deployment('web', { tolerations: [{ key: 'team', operator: 'Exists' }], doNotDisrupt: true }),
  ]);
  await world.settle();
  const { name } = world.claims[0].metadata;

  expect(world.get('NodePool', 'general').status.nodeClassObservedGeneration).toBe(1);
  expect(world.claims[0].spec).toMatchObject({ taints: [taint], startupTaints: [startup] });
  expect(world.nodes[0].metadata.labels['karpenter.sh/do-not-sync-taints']).toBe('true');

  world.delete('NodeClaim', name);
  await world.advance({ seconds: 10 });

  expect(world.instances).toHaveLength(1);

  const annotations = { 'karpenter.sh/nodeclaim-termination-timestamp': new Date(world.now).toISOString() };
  world.patch('NodeClaim', name, { metadata: { annotations } });
  await world.until(() => world.everLaunched[0].state === 'terminated', { withinMinutes: 5 });
});
