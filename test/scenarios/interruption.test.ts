import { describe, expect, it } from 'vitest';
import { sampleNotice } from '../../events/notices/samples.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { deployment, nodePool, pdb } from '../builders/index.ts';

const DAY_MS = 86_400_000;
const SLOW = { 'sandbox.joiner.sh/stop-after': '1h' };
const HOST = 'kubernetes.io/hostname';
const spot = (options = {}) => nodePool('spot', { capacityTypes: ['spot'], consolidateAfter: 'Never', ...options });
const isDraining = (node) => node?.spec.taints?.some(({ key }) => key === 'karpenter.sh/disrupted');

async function running(objects, options = {}) {
  const world = simulate(objects, options);
  await world.settle({ quietSeconds: 5 });
  return { world, node: world.nodes[0].metadata.name, instance: world.instances[0] };
}

describe('a spot warning', () => {
  it('starts the replacement and the drain at once, away from the offering that ran out', async () => {
    const { world, node, instance } = await running([spot(), deployment('web', { replicas: 2 })]);
    world.ec2.reclaim(instance.id);
    expect(
      await world.until(() => world.everLaunched.length === 2 && isDraining(world.get('Node', node))),
    ).toBeLessThan(5);

    await world.settle({ withinMinutes: 2 });
    const offerings = world.everLaunched.map(({ spec, zone }) => spec.name + zone.name);
    expect([offerings.length, new Set(offerings).size]).toEqual([2, 2]);
    expect(world.reports('SpotInterrupted')).toHaveLength(1);
    expect(world.reports('Terminated')[0].facts).toMatchObject({ cause: 'SpotInterrupted' });
  });

  it('honours a PDB for as long as the pod can still have its grace period', async () => {
    const { world, instance } = await running([
      spot(),
      deployment('web', { annotations: SLOW }),
      pdb('web', { maxUnavailable: 0 }),
    ]);
    const [{ metadata }] = world.pods;
    world.ec2.reclaim(instance.id);
    expect(await world.until(() => world.get('Pod', metadata.name).metadata.deletionTimestamp)).toBeCloseTo(90, -1);
    expect(world.claims).toHaveLength(2);
  });

  // https://github.com/aws/karpenter-provider-aws/issues/9479
  it('gives a slow pod what time is left, and leaves no ghost Node', async () => {
    const slow = deployment('web', { graceSeconds: 3600, annotations: SLOW });
    const { world, node, instance } = await running([spot(), slow]);
    const [{ metadata }] = world.pods;
    world.ec2.reclaim(instance.id);
    await world.until(() => world.get('Pod', metadata.name).metadata.deletionTimestamp);
    expect(world.get('Pod', metadata.name).metadata.deletionGracePeriodSeconds).toBeCloseTo(117, -1);

    await world.until(() => instance.state === 'terminated');
    expect(await world.until(() => !world.get('Node', node) && world.claims.length === 1)).toBeLessThan(20);
  });

  it('is handled in a paused cluster, which buys nothing else', async () => {
    const { world, instance } = await running([spot(), deployment('web', { cpu: 1 })]);
    world.apply({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'joiner', namespace: 'joiner-system' },
      data: { paused: 'true' },
    });
    world.apply(deployment('batch', { cpu: 8 }));
    await world.advance({ seconds: 20 });
    // The drain gets there first, so the pod that needs a node is an ordinary pending one.
    world.fail((call) => call.by === 'provision' && call.action.startsWith('kube:'), { seconds: 20 });
    world.ec2.reclaim(instance.id);
    await world.advance({ minutes: 3 });

    expect(world.pendingPods).toEqual([expect.stringMatching(/^batch/)]);
    expect(world.everLaunched.map(({ state }) => state)).toEqual(['terminated', 'running']);
  });

  it('finds its own cluster among several, with an emptied table', async () => {
    const world = simulate([spot(), deployment('web')]);
    const neighbour = world.addCluster('neighbour', [spot(), deployment('web')]);
    const remote = world.addCluster('remote', [spot(), deployment('web')], { accountId: '222222222222' });
    await world.settle();
    world.emptyTable();
    neighbour.ec2.reclaim(neighbour.instances[0].id);
    remote.ec2.reclaim(remote.instances[0].id);
    await world.advance({ seconds: 3 });

    const deleted = world.clusters.map(
      ({ claims }) => claims.filter(({ metadata }) => metadata.deletionTimestamp).length,
    );
    expect(deleted).toEqual([0, 1, 1]);
  });

  it('is handled for an instance that EC2 does not list yet', async () => {
    const world = simulate([spot(), deployment('web')], { ec2: { lagMs: 60_000 } });
    await world.until(() => world.claims[0]?.status?.providerID);
    world.ec2.reclaim(world.instances[0].id);
    expect(await world.until(() => world.everLaunched.length === 2)).toBeLessThan(10);
  });

  it('is handled for 500 nodes within two minutes, with the API server down for the first 45 seconds', {
    tags: 'slow',
  }, async () => {
    const world = simulate(
      [spot({ instanceTypes: ['c6i.large', 'm6i.large'] }), deployment('web', { replicas: 500, cpu: 1 })],
      {
        ec2: { rateLimits: true },
      },
    );
    await world.settle({ quietSeconds: 1 });
    const doomed = world.nodes.map(({ metadata }) => metadata.name);
    expect(doomed).toHaveLength(500);

    const evicted = new Set(world.pods.map(({ metadata }) => metadata.name));
    world.apiOutage({ seconds: 45 });
    for (const { id } of world.instances) world.ec2.reclaim(id);
    await world.advance({ seconds: 115 });

    expect(world.everLaunched).toHaveLength(1000);
    expect(doomed.filter((name) => world.get('Node', name) && !isDraining(world.get('Node', name)))).toEqual([]);
    expect(world.pods.filter(({ metadata }) => evicted.has(metadata.name) && !metadata.deletionTimestamp)).toEqual([]);
    expect(world.deadLetters).toEqual([]);
  });
});

describe('the queue of notices', () => {
  it("dead-letters a malformed message alone, and does nothing about someone else's instance", async () => {
    const { world, instance } = await running([spot(), deployment('web', { replicas: 2, onePer: HOST })]);
    const time = new Date(world.now).toISOString();
    const other = world.instances[1].id;
    world.send('interrupt', 'not JSON');
    world.send('interrupt', { ...sampleNotice('spotWarning', { time }), detail: {} });
    world.send('interrupt', sampleNotice('spotWarning', { time, instanceId: 'i-0aaaaaaaaaaaaaaaa' }));
    world.send('interrupt', sampleNotice('spotWarning', { time, instanceId: other, account: '999999999999' }));
    world.send('interrupt', sampleNotice('stateChange', { time, instanceId: other, region: 'eu-west-1' }));
    world.send('interrupt', sampleNotice('reservationWarning', { time, instanceId: instance.id }));
    await world.advance({ minutes: 6 });

    expect(world.deadLetters).toHaveLength(2);
    expect(world.everLaunched.map(({ state }) => state)).toEqual(['terminated', 'running', 'running']);
  });
});

describe('a rebalance recommendation', () => {
  it('is only reported, by default', async () => {
    const { world, instance } = await running([spot(), deployment('web')]);
    world.ec2.recommendRebalance(instance.id);
    await world.advance({ minutes: 1 });
    expect(world.reports('SpotRebalanceRecommendation')).toMatchObject([{ facts: { removed: false } }]);
    expect(world.everLaunched).toHaveLength(1);
  });

  it('replaces the node before draining it, where the pool opts in', async () => {
    const { world, instance } = await running([
      spot({ annotations: { 'joiner.sh/replace-on-rebalance': 'true' } }),
      deployment('web'),
    ]);
    world.ec2.recommendRebalance(instance.id);
    await world.until(() => world.calls('kube:create pods/eviction').length > 0);
    expect(world.nodes.map(({ metadata }) => metadata.labels['karpenter.sh/initialized'])).toEqual(['true', 'true']);
    await world.settle();
    expect(world.everLaunched.map(({ state }) => state)).toEqual(['terminated', 'running']);
  });
});

// https://github.com/aws/karpenter-provider-aws/issues/8524
describe('scheduled maintenance', () => {
  const protect = (value) => ({ metadata: { annotations: { 'karpenter.sh/do-not-disrupt': value } } });

  it('that is weeks off is reported, and waits until do-not-disrupt is lifted', async () => {
    const { world, node, instance } = await running([nodePool('general'), deployment('db')]);
    world.patch('Node', node, protect('true'));
    world.ec2.scheduleRetirement(instance.id, world.now + 21 * DAY_MS);
    await world.advance({ minutes: 3 });
    expect(world.reports('ScheduledMaintenance')).toMatchObject([{ facts: { removed: false } }]);
    expect(isDraining(world.get('Node', node))).toBeFalsy();

    world.patch('Node', node, protect(null));
    await world.until(() => instance.state === 'terminated', { withinMinutes: 5 });
  });

  it('replaces even a protected node a day before its date', async () => {
    const { world, node, instance } = await running([nodePool('general'), deployment('db')]);
    world.patch('Node', node, protect('true'));
    world.ec2.scheduleRetirement(instance.id, world.now + DAY_MS + 180_000);
    expect(await world.until(() => isDraining(world.get('Node', node)))).toBeGreaterThanOrEqual(179);
    await world.settle();
  });
});

describe('a machine that dies', () => {
  it.each([
    ['stopInstance', 'InstanceStopping'],
    ['kill', 'InstanceTerminating'],
  ])('by %s is replaced whatever its PDB says', async (how, reason) => {
    const { world, instance } = await running([spot(), deployment('web'), pdb('web', { maxUnavailable: 0 })]);
    world.ec2[how](instance.id);
    await world.until(() => instance.state === 'terminated' && world.everLaunched.length === 2, { withinMinutes: 1 });
    await world.settle();
    expect(world.reports(reason)).toHaveLength(1);
  });

  it('is found by polling when its notice is lost', async () => {
    const { world, instance } = await running([spot(), deployment('web')]);
    world.inject((call) => call.by === 'interrupt', { lose: 'request' });
    world.ec2.stopInstance(instance.id);
    await world.until(() => instance.state === 'terminated', { withinMinutes: 3 });
  });

  it('is replaced after failing its status checks for two minutes', async () => {
    const { world, instance } = await running([spot(), deployment('web')]);
    world.ec2.failStatusChecks(instance.id);
    expect(
      await world.until(() => world.reports('InstanceUnhealthy').length, { withinMinutes: 5 }),
    ).toBeGreaterThanOrEqual(120);
    await world.settle();
    expect(instance.state).toBe('terminated');
  });
});
