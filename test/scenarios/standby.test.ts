import { describe, expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { daemonSet, deployment, ec2NodeClass, nodePool } from '../builders/index.ts';
import { runJoinerIn } from './operator-world.ts';

const TYPES = ['c6i.large', 'c6i.xlarge', 'c6i.4xlarge', 'm6i.xlarge'];
const KEY = 'joiner.sh/standby';
const TWO = '{ nodes: 2, instanceTypes: [c6i.xlarge], images: [golang:1.25] }';

const withImage = (image, cpu) => ({
  spec: { containers: [{ name: 'main', image, resources: { requests: { cpu } } }] },
});
const build = (replicas = 1, cpu = '3') => deployment('build', { replicas, ...withImage('golang:1.25', cpu) });
const stopped = (world) => world.instances.filter(({ state }) => state === 'stopped');
const conditionIn = (world) =>
  world.get('NodePool', 'general').status.conditions.find(({ type }) => type === 'StandbyReady');
const machinesOf = (world) => world.claims.map(({ status }) => status.providerID.split('/').at(-1));
const annotate = (world, text) => world.patch('NodePool', 'general', { metadata: { annotations: { [KEY]: text } } });

function cluster(text = TWO, more = []) {
  const nodes = { pullMs: 60_000 };
  return simulate([nodePool('general', { annotations: { [KEY]: text } }), ...more], { instanceTypes: TYPES, nodes });
}

async function prepared(text = TWO, more = []) {
  const world = cluster(text, more);
  await world.until(() => world.get('NodePool', 'general').status?.conditions && conditionIn(world)?.status === 'True');
  return { world, ids: stopped(world).map(({ id }) => id) };
}

describe('standby', () => {
  it('starts an instance within a second of a pod, which waits for no launch and no pull', async () => {
    const { world, ids } = await prepared(TWO, [daemonSet('agent', withImage('public.ecr.aws/eks/agent:v2', '50m'))]);
    expect(new Set(stopped(world).map(({ zone }) => zone.name)).size).toBe(2);
    expect([world.nodes, world.claims, world.ec2.pricePerHour]).toEqual([[], [], 0]);
    expect(conditionIn(world).message).toBe(
      '2 of 2 standby instances are stopped and ready. Their disks cost $3.20 a month.',
    );

    world.apply(build());
    expect(await world.until(() => world.calls('ec2:StartInstances').length > 0)).toBeLessThan(1);
    await world.advance({ seconds: 1 });
    expect((await runJoinerIn(world, ['why', 'pod', world.pendingPods[0]])).stdout).toContain('started from standby');
    // A boot takes 26 seconds here, and a pull 60 more.
    const running = () => world.store.pods.list().filter(({ status }) => status.phase === 'Running');
    expect(await world.until(() => running().length === 2)).toBeLessThan(35);
    expect(ids).toContain(machinesOf(world)[0]);

    await world.settle();
    expect([stopped(world).length, world.everLaunched.length, world.errors]).toEqual([2, 3, []]);
  });

  it('splits a burst, so that its first pods get the instances', async () => {
    const { world, ids } = await prepared();
    world.apply(build(7));
    await world.until(() => world.pods.length === 7 && world.pendingPods.length === 0);
    expect(machinesOf(world)).toEqual(expect.arrayContaining(ids));
    expect(world.claims.length).toBeLessThanOrEqual(7);
  });

  it('is passed over for a pod that a far cheaper node holds', async () => {
    const { world, ids } = await prepared('{ nodes: 1, instanceTypes: [c6i.4xlarge] }');
    world.apply(build(1, '100m'));
    await world.settle();
    expect([world.calls('ec2:StartInstances'), stopped(world).map(({ id }) => id)]).toEqual([[], ids]);
  });

  it.each([
    ['has no capacity', (world) => world.ec2.limit({ instanceType: 'c6i.xlarge' }), 3],
    ['is refused', (world) => world.fail('ec2:StartInstances', { code: 'UnauthorizedOperation', status: 403 }), 3],
    ['never answers surely', (world) => world.fail('ec2:StartInstances'), 20],
  ])('falls back to a launch when a start %s', async (_, fail, seconds) => {
    const { world, ids } = await prepared('{ nodes: 1, instanceTypes: [c6i.xlarge] }');
    fail(world);
    world.apply(build());
    const isLaunched = ({ status }) => status?.providerID && !status.providerID.endsWith(ids[0]);
    expect(await world.until(() => world.claims.some(isLaunched))).toBeLessThan(seconds);
    await world.settle();
    expect(world.reports('StandbyFailed').length).toBeGreaterThan(0);
  });

  it.each([
    { before: 'ec2:StartInstances' },
    { after: 'ec2:StartInstances' },
    { before: 'ec2:CreateFleet' },
    { after: 'ec2:CreateFleet' },
  ])('loses and doubles none when the function dies %o', async (when) => {
    const { world, ids } = await prepared();
    world.ec2.behaviour.lagMs = 90_000;
    world.crashOnce(when);
    world.apply(build());
    await world.advance({ minutes: 9 });
    await world.settle();
    expect([world.crashes.length, world.everLaunched.length, stopped(world).length]).toEqual([1, 3, 2]);
    expect(ids).toEqual(expect.arrayContaining(machinesOf(world)));
  });

  it('keeps a started node when word of its first stop comes late', async () => {
    const { world } = await prepared();
    world.apply(build());
    await world.until(() => world.nodes.length > 0);
    const [id] = machinesOf(world);
    const detail = { 'instance-id': id, state: 'stopped' };
    world.ec2.events.announce({
      source: 'aws.ec2',
      'detail-type': 'EC2 Instance State-change Notification',
      resources: [],
      detail,
    });
    await world.advance({ seconds: 5 });
    await world.settle();
    expect(machinesOf(world)).toEqual([id]);
  });

  it('is no orphan, drifts with its class, and goes with its annotation', async () => {
    const { world, ids } = await prepared();
    await world.advance({ minutes: 10 });
    expect([stopped(world).map(({ id }) => id), world.reports('OrphanKept')]).toEqual([ids, []]);
    expect((await runJoinerIn(world, ['uninstall', '--nodes', 'keep', '-y'])).stderr).toMatch(
      /keeps standby instances/,
    );

    world.patch('EC2NodeClass', 'default', { spec: { tags: { edition: '2' } } });
    await world.advance({ minutes: 3 });
    expect(stopped(world).map(({ tags }) => tags.edition)).toEqual(['2', '2']);

    annotate(world, null);
    await world.advance({ minutes: 2 });
    expect([world.instances, conditionIn(world)]).toEqual([[], undefined]);
  });

  it('is collected once its pool has gone', async () => {
    const { world } = await prepared();
    world.delete('NodePool', 'general');
    await world.until(() => world.instances.length === 0);
    expect(world.reports('OrphanTerminated')).toHaveLength(2);
  });

  it('ends an instance that never stops, and waits before it buys another', async () => {
    const world = simulate([nodePool('general', { annotations: { [KEY]: '1' } })], {
      instanceTypes: TYPES,
      relay: false,
      nodes: { quirks: () => ({ neverRegisters: true }) },
    });
    await world.advance({ minutes: 36 });
    expect([world.everLaunched.length, world.instances]).toEqual([1, []]);
    expect(conditionIn(world).message).toMatch(/did not stop within 30m/);
  });

  it('refuses a family that cannot boot twice', async () => {
    const world = cluster(TWO, [
      ec2NodeClass('default', { spec: { amiSelectorTerms: [{ alias: 'bottlerocket@latest' }] } }),
    ]);
    await world.advance({ minutes: 2 });
    expect(conditionIn(world)).toMatchObject({
      reason: 'Unsupported',
      message: expect.stringMatching(/^Bottlerocket.*first boot/),
    });
    expect(world.everLaunched).toEqual([]);
  });
});
