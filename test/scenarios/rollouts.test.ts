import { describe, expect, it } from 'vitest';
import { deployment, nodePool, pdb, statefulSet, timestamp } from '../builders/index.ts';
import { runJoinerIn } from './operator-world.ts';
import {
  BAD_EDIT,
  CRASHES_ON_BAD_EDIT,
  hasBadEdit,
  killKubelets,
  problemsOf,
  running,
  serving,
  settled,
  smallNodes,
  watchService,
  web,
} from './service-world.ts';

const imagesOf = (instances) => [...new Set(instances.map(({ image }) => image.ImageId))];

/** The next image that the alias names has this quirk. */
async function withBadImage(objects, quirk = 'podsCrash') {
  const fault = { isMended: false };
  const quirks = ({ image }) => ({ [quirk]: image.Name.endsWith('-r2') && !fault.isMended });
  const world = await settled(objects, { nodes: { quirks } });
  const [good] = imagesOf(world.instances);
  return { world, good, fault };
}

describe('a new image', () => {
  it('goes to one node first, and to more at once as the moved pods are Ready', async () => {
    const world = await settled([smallNodes({ budgets: [{ nodes: '100%' }] }), web(24)]);
    const old = world.instances;
    world.ec2.publicImages.release();
    await world.until(() => running(old).length === 0, { withinMinutes: 20 });

    const times = world.reports('DisruptionLaunching').map(({ time }) => Date.parse(time));
    const within = (at) => times.filter((other) => Math.abs(other - at) < 30_000).length;
    expect(within(times[0])).toBe(1);
    expect(Math.max(...times.map(within))).toBeGreaterThan(2);
  });

  it('replaces a node that is being spared from consolidation', async () => {
    const world = await settled([smallNodes(), web(1)]);
    const old = world.instances;
    const until = timestamp(world.now + 6 * 3_600_000);
    const record = JSON.stringify({ version: 1, attempts: 1, cause: 'bought-back', message: 'It was bought.', until });
    world.patch('NodeClaim', world.claims[0].metadata.name, {
      metadata: { annotations: { 'joiner.sh/move-backoff': record } },
    });
    world.ec2.publicImages.release();
    await world.advance({ minutes: 10 });

    expect(running(old)).toEqual([]);
  });

  it('is not put off by a node that is bought for the same workload as its first move begins', async () => {
    const world = await settled([smallNodes(), web(6)]);
    world.justAfter(
      ({ action, by }) => action === 'kube:patch nodes' && by === 'disrupt',
      () => world.scale('web', 7),
    );
    world.ec2.publicImages.release();
    await world.until(() => world.reports('DisruptionUndone').length > 0);
    await world.advance({ seconds: 15 });

    expect(world.reports('DisruptionUndone')[0].message).toContain('Other claims were made');
    expect(world.reports('DisruptionLaunching')).toHaveLength(1);
  });

  it('on which pods crash leaves 85% of them Ready on 20 nodes, and gives way to the last that worked', async () => {
    const { world, good } = await withBadImage([smallNodes(), web(60)]);
    const fewest = watchService(world);
    expect(world.nodes).toHaveLength(20);

    world.ec2.publicImages.release();
    await world.until(() => world.reports('RolloutStopped').length > 0);
    await world.settle();

    expect(fewest()).toBeGreaterThanOrEqual(51);
    expect(imagesOf(world.instances)).toEqual([good]);
    expect(world.reports('RolloutStopped')[0].message).toMatch(/default\/web-.*AMIDrift/);
    expect(await problemsOf(world)).toContain(`new nodes get ${good}`);
  });

  it.each([false, true])(
    'on which pods crash gives way while a PDB holds the first drain (pool edited: %s)',
    async (isEdited) => {
      const { world, good } = await withBadImage([smallNodes(), web(9), pdb('web', { maxUnavailable: 1 })]);
      world.ec2.publicImages.release();
      await world.until(() => world.reports('FailedDraining').length > 0);
      if (isEdited)
        world.patch('NodePool', 'general', { spec: { template: { metadata: { labels: { edition: '2' } } } } });
      await world.advance({ minutes: 30 });

      expect(imagesOf(world.instances)).toEqual([good]);
      expect(serving(world)).toBe(9);
    },
  );

  it('is tried again after "joiner resume --pool"', async () => {
    const { world, good, fault } = await withBadImage([smallNodes(), web(6)]);
    world.ec2.publicImages.release();
    await world.until(() => world.reports('ImageSetAside').length > 0);
    await world.settle();

    fault.isMended = true;
    expect((await runJoinerIn(world, ['resume', '--pool', 'general'])).code).toBe(0);
    await world.until(() => !imagesOf(world.instances).includes(good));
    await world.settle();

    expect(await problemsOf(world)).toBe('');
  });

  it('on which no node joins evicts nothing, and gives way to the last that worked', async () => {
    const { world, good } = await withBadImage([smallNodes(), web(6)], 'neverRegisters');
    const fewest = watchService(world);
    world.ec2.publicImages.release();
    await world.until(() => world.reports('ImageSetAside').length > 0, { withinMinutes: 45 });
    world.scale('web', 9);
    await world.until(() => serving(world) === 9, { withinMinutes: 20 });

    expect(fewest()).toBe(6);
    expect(world.calls('kube:create pods/eviction')).toEqual([]);
    expect(imagesOf(world.instances.slice(-1))).toEqual([good]);
  });

  it('that breaks the replacements of dead nodes gives way too, although no move tried it', async () => {
    const { world, good } = await withBadImage([
      smallNodes({ budgets: [{ nodes: '0', reasons: ['Drifted'] }] }),
      web(9),
    ]);
    world.ec2.publicImages.release();
    killKubelets(world, world.instances.slice(0, 1));
    await world.advance({ minutes: 15 });

    expect(serving(world)).toBe(9);
    expect(imagesOf(running(world.instances))).toEqual([good]);
  });

  describe('that only a lone pod has tried, as the replacement of its dead node,', () => {
    const noDrift = smallNodes({ budgets: [{ nodes: '0', reasons: ['Drifted'] }] });
    const lone = (annotations = {}) => statefulSet('db', { cpu: '1500m', annotations });
    async function replaceNodeOfDb(world) {
      const { nodeName } = world.pods.find(({ metadata }) => metadata.name === 'db-0').spec;
      const { providerID } = world.nodes.find(({ metadata }) => metadata.name === nodeName).spec;
      world.ec2.publicImages.release();
      killKubelets(
        world,
        world.instances.filter(({ id }) => providerID.endsWith(id)),
      );
      await world.advance({ minutes: 60 });
    }

    it('gives way if the pod crashes on it and not on the one before', async () => {
      const { world, good } = await withBadImage([noDrift, web(3), lone()]);
      await replaceNodeOfDb(world);

      expect([serving(world, 'db'), imagesOf(running(world.instances))]).toEqual([1, [good]]);
      expect(await problemsOf(world)).toContain(`new nodes get ${good}`);
    });

    it('comes back, for good, if the pod crashes on any image', async () => {
      const world = await settled([noDrift, web(3)]);
      world.apply(lone({ 'sandbox.joiner.sh/crash-after': '0s' }));
      await world.advance({ minutes: 2 });
      await replaceNodeOfDb(world);
      const launched = world.everLaunched.length;
      await world.advance({ minutes: 60 });

      expect(world.reports('ImageSetAside')).toHaveLength(1);
      expect(world.everLaunched).toHaveLength(launched);
      expect(await problemsOf(world)).not.toContain('set aside');

      world.scale('web', 6);
      await world.advance({ minutes: 2 });
      expect(world.instances.at(-1).image.Name).toMatch(/-r2$/);
    });

    it('is not blamed if the pod is only slow to start', async () => {
      const world = await settled([noDrift, web(3)]);
      world.apply(lone({ 'sandbox.joiner.sh/start-after': '20m' }));
      await world.advance({ minutes: 2 });
      await replaceNodeOfDb(world);

      expect([serving(world, 'db'), world.reports('ImageSetAside')]).toEqual([1, []]);
    });
  });

  it('is not blamed for an edit that breaks pods half way through its rollout', async () => {
    const world = await settled([smallNodes(), web(18)], CRASHES_ON_BAD_EDIT);
    const old = world.instances;
    const fewest = watchService(world);
    world.ec2.publicImages.release();
    await world.until(() => running(old).length === 3);
    world.patch('EC2NodeClass', 'default', BAD_EDIT);
    await world.advance({ minutes: 20 });

    expect([world.reports('RolloutStopped').length > 0, world.reports('ImageSetAside'), fewest()]).toEqual([
      true,
      [],
      15,
    ]);
  });

  it('is not blamed for pods that always take long to start', async () => {
    const slow = { annotations: { 'sandbox.joiner.sh/start-after': '8m' } };
    const world = await settled([smallNodes(), web(6, slow)]);
    const old = world.instances;
    world.ec2.publicImages.release();
    await world.until(() => running(old).length === 0, { withinMinutes: 30 });

    expect([...world.reports('RolloutStopped'), ...world.reports('ImageSetAside')]).toEqual([]);
  });
});

it('moves a lone pod off the node of a bad edit that is taken back, although its PDB and the budget hold a drift', async () => {
  const world = await settled([smallNodes({ budgets: [{ nodes: '0', reasons: ['Drifted'] }] })], CRASHES_ON_BAD_EDIT);
  world.patch('EC2NodeClass', 'default', BAD_EDIT);
  await world.advance({ minutes: 1 });
  world.apply(statefulSet('db', { cpu: '1500m' }), pdb('db', { maxUnavailable: 1 }));
  await world.advance({ minutes: 10 });
  expect([world.everLaunched.length, serving(world)]).toEqual([1, 0]);

  world.patch('EC2NodeClass', 'default', { spec: { userData: null } });
  await world.advance({ minutes: 10 });
  expect([world.everLaunched.length, serving(world)]).toEqual([2, 1]);
});

it('stops an edit that breaks pods, says so, and undoes its harm once the edit is taken back', async () => {
  const world = await settled([smallNodes(), web(12)], CRASHES_ON_BAD_EDIT);
  const fewest = watchService(world);

  world.patch('EC2NodeClass', 'default', BAD_EDIT);
  await world.advance({ minutes: 20 });
  expect(world.everLaunched.filter(hasBadEdit)).toHaveLength(1);
  expect(await problemsOf(world)).toMatch(/NodePool general moves no more pods.*NodeClassDrift/);
  expect(world.reports('Stalled')).toMatchObject([{ cluster: 'sandbox' }]);

  world.patch('EC2NodeClass', 'default', { spec: { userData: null } });
  await world.settle();
  expect([fewest(), serving(world), await problemsOf(world)]).toEqual([9, 12, '']);
});

describe('expiry', () => {
  it('of nodes that were bought together is over in time, and leaves each Deployment a Ready pod', async () => {
    const pairs = ['a', 'b', 'c'].map((name) =>
      deployment(name, { replicas: 2, cpu: '600m', annotations: { 'sandbox.joiner.sh/start-after': '10s' } }),
    );
    const world = await settled([smallNodes({ expireAfter: '30m' }), web(12), ...pairs]);
    const old = world.instances;
    const [all, ...each] = [undefined, 'a', 'b', 'c'].map((app) => watchService(world, app));
    await world.advance({ seconds: (world.startedAt - world.now) / 1000 + 30 * 60 });

    expect(running(old)).toEqual([]);
    expect(all()).toBeGreaterThanOrEqual(15);
    expect(Math.min(...each.map((fewest) => fewest()))).toBe(1);
  });

  async function withBrokenClass(poolOptions) {
    const world = await settled([smallNodes({ expireAfter: '15m', ...poolOptions }), web(9)]);
    const tags = world.ec2.subnets.map((subnet) => subnet.Tags.splice(0));
    const mend = () => {
      for (const [index, subnet] of world.ec2.subnets.entries()) subnet.Tags = tags[index];
    };
    return { world, old: world.instances, mend };
  }

  it('waits while the class can launch nothing, and says why', async () => {
    const { world, old, mend } = await withBrokenClass();
    await world.advance({ minutes: 30 });
    expect(serving(world)).toBe(9);
    expect(await problemsOf(world)).toMatch(/must go \(Expired\).*match no subnet/);

    mend();
    await world.until(() => running(old).length === 0 && serving(world) === 9);
  });

  it('waits no longer than terminationGracePeriod', async () => {
    const { world, old } = await withBrokenClass({ terminationGracePeriod: '10m' });
    await world.advance({ minutes: 16 });
    expect(serving(world)).toBe(9);

    await world.advance({ minutes: 9 });
    expect(running(old)).toEqual([]);
  });
});

it('gives nodes that expired during a long pause their replacements first', async () => {
  const world = await settled([smallNodes({ expireAfter: '20m', terminationGracePeriod: '10m' }), web(9)]);
  const old = world.instances;
  const fewest = watchService(world);
  await runJoinerIn(world, ['pause']);
  await world.advance({ minutes: 35 });
  await runJoinerIn(world, ['resume']);
  await world.until(() => running(old).length === 0);

  expect(fewest()).toBe(6);
});

describe('a deleted pool', () => {
  it.each([
    ['is there already', -1, 'a-spare'],
    ['comes a little later', 20, 'renamed'],
    ['comes back under the same name', 20, 'general'],
  ])('has its pods moved a node at a time to a pool that %s', async (_, seconds, name) => {
    const world = await settled([smallNodes(), ...(seconds < 0 ? [smallNodes({}, name)] : []), web(18)]);
    const old = world.instances;
    const fewest = watchService(world);
    world.delete('NodePool', 'general');
    if (seconds > 0) {
      await world.advance({ seconds });
      world.apply(smallNodes({}, name));
    }
    await world.until(() => running(old).length === 0 && serving(world) === 18, { withinMinutes: 20 });

    expect(fewest()).toBe(15);
  });

  it('is still drained when no other pool could take its pods', async () => {
    const pinned = { nodeSelector: { 'karpenter.sh/nodepool': 'general' } };
    const world = await settled([smallNodes(), nodePool('other'), web(6, pinned), statefulSet('db', pinned)]);
    world.delete('NodePool', 'general');
    await world.advance({ minutes: 5 });

    expect([world.instances, world.claims]).toEqual([[], []]);
  });
});
