import { describe, expect, it } from 'vitest';
import { sampleNotice } from '../../events/notices/samples.ts';
import { SHIFT_MS } from '../../functions/relay/handler.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { MAX_CLUSTERS_A_RELAY } from '../../shared/config/relay-size.ts';
import { deployment, nodePool } from '../builders/index.ts';

const WORLD = { listed: true, shortcut: true, instanceTypes: ['m6i.large'] };
const SOURCE = '/bundles/list';

function fleetOf(count: number, options = {}) {
  const world = simulate([nodePool('general'), deployment('web')], { ...WORLD, ...options });
  for (let index = 1; index < count; index++) world.addCluster(`cluster-${index}`, []);
  return world;
}

const restartAll = (world) => {
  for (const name of world.hub.lambdas.keys()) world.restart(name);
};

describe('the list of clusters', () => {
  it('is served from its copy once the bucket of bundles has been emptied', async () => {
    const world = fleetOf(2);
    await world.settle();
    world.hub.bucket.objects.delete(SOURCE);
    restartAll(world);

    world.apply(deployment('more', { replicas: 2, cpu: '1500m' }));
    await world.settle();

    expect([world.instances.length, world.errors]).toEqual([2, []]);
  });

  it('stands when the next one cannot be read', async () => {
    const world = fleetOf(2);
    await world.settle();
    world.addCluster('late', []);
    world.hub.bucket.objects.set(SOURCE, Buffer.from('{"version":1,"clusters":[]}'));
    await world.advance({ minutes: 2 });

    world.apply(deployment('more', { replicas: 2, cpu: '1500m' }));
    await world.settle();

    expect(world.instances).toHaveLength(2);
    expect(world.errors.join()).toContain('so the last one stands');
  });
});

describe('a fleet', () => {
  it('has a relay for each group, which hands over without a list or a look at the others', async () => {
    const count = MAX_CLUSTERS_A_RELAY + 2;
    const shiftEndsAt = Math.ceil(Date.UTC(2026, 6, 20) / SHIFT_MS) * SHIFT_MS;
    const world = fleetOf(count, { startAt: shiftEndsAt - 20_000 });
    await world.advance({ seconds: 22 });

    const since = (action: string) => world.calls(action).filter(({ by, at }) => by === 'relay' && at > shiftEndsAt);
    expect(world.invocations.filter(({ functionName, endedAt }) => functionName === 'relay' && !endedAt)).toHaveLength(
      2,
    );
    expect(new Set(since('kube:watch pods').map(({ server }) => server)).size).toBe(count);
    expect([since('kube:list pods').length, since('dynamodb:Query').length]).toEqual([0, count]);
  });

  it.for([
    ['its own instance', (world) => world.instances[0].id, 'spotWarning', 2],
    ['an instance that EC2 has forgotten', () => 'i-0123456789abcdef0', 'stateChange', 1],
  ])('finds whose a notice is with no call for each cluster: %s', async ([, idIn, kind, describes]) => {
    const world = fleetOf(8);
    await world.until(() => world.nodes.length === 1);

    world.send('interrupt', sampleNotice(kind, { instanceId: idIn(world), time: new Date(world.now).toISOString() }));
    await world.advance({ seconds: 3 });

    const calls = world.calls(({ by }) => by === 'interrupt');
    expect(calls.filter(({ action }) => action === 'ec2:DescribeInstances')).toHaveLength(describes);
    expect([...new Set(calls.flatMap(({ server }) => server ?? []))]).toEqual(
      kind === 'spotWarning' ? ['sandbox'] : [],
    );
  });

  it('still acts on a warning for an instance that EC2 does not list yet', async () => {
    const world = fleetOf(8, { ec2: { lagMs: 60_000 } });
    await world.until(() => world.claims[0]?.status?.providerID);

    world.send(
      'interrupt',
      sampleNotice('spotWarning', { instanceId: world.instances[0].id, time: new Date(world.now).toISOString() }),
    );

    expect(await world.until(() => world.everLaunched.length === 2)).toBeLessThan(15);
  });
});

describe('a cluster at rest', () => {
  it('is looked at seldom, and is as quick as ever for a new pod', async () => {
    const web = deployment('web', { replicas: 2, cpu: '1', onePer: 'kubernetes.io/hostname' });
    const world = simulate([nodePool('general'), web], WORLD);
    await world.advance({ minutes: 70 });
    const since = world.now;
    await world.advance({ hours: 1 });

    const passes = (loop) =>
      world.calls('kube:list nodeclaims').filter(({ by, at }) => by === loop && at > since).length;
    expect(passes('launch')).toBeLessThanOrEqual(5);
    expect(passes('collect')).toBeLessThanOrEqual(5);
    expect(passes('disrupt')).toBeGreaterThanOrEqual(6);
    expect(
      world.hub.logs.filter((line) => line.includes('RapidWakes') && JSON.parse(line)._aws.Timestamp > since),
    ).toEqual([]);

    world.scale('web', 3);
    expect(await world.until(() => world.everLaunched.length === 3)).toBeLessThan(5);
  });

  it("is consolidated in a budget's short window", async () => {
    // The world starts at noon, and the window is from 13:32 to 13:37.
    const budgets = [
      { nodes: '0', schedule: '37 * * * *', duration: '55m' },
      { nodes: '0', schedule: '0 12 * * *', duration: '1h' },
    ];
    const pool = nodePool('general');
    pool.spec.disruption = { ...pool.spec.disruption, budgets };
    const world = simulate([pool, deployment('a', { cpu: '500m' }), deployment('filler', { cpu: '1200m' })], WORLD);
    await world.settle();
    world.apply(deployment('b', { cpu: '500m' }));
    await world.settle();
    world.scale('filler', 0);
    await world.advance({ minutes: 88 });
    expect(world.nodes).toHaveLength(2);

    await world.advance({ minutes: 10 });

    expect(world.nodes).toHaveLength(1);
  });
});
