import { expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { deployment, nodePool } from '../builders/index.ts';
import { FEW_TYPES, oversized, typesIn } from './disruption-world.ts';
import { runJoinerIn } from './operator-world.ts';

const POOL = 'karpenter.sh/nodepool';
const alone = (name, options = {}) => deployment(name, { cpu: '1', onePer: 'kubernetes.io/hostname', ...options });
const inPool = (world, pool) => world.nodes.filter(({ metadata }) => metadata.labels[POOL] === pool);
const why = async (world, ...args) => (await runJoinerIn(world, ['why', ...args, '--offline', '-o', 'json'])).json();

it('pauses disruption alone, with a reason, until its time is up', async () => {
  const { world, allow, before } = await oversized({ shortcut: true });
  const { stdout } = await runJoinerIn(world, ['pause', '--disruption', '--for', '12m', '--reason', 'Spring sale']);
  const endsAt = world.now + 12 * 60_000;
  expect(stdout).toMatch(/^Disruption is paused in this cluster until 2026-07-20T12:1\d:\d\dZ \(Spring sale\)\./);
  allow();
  world.apply(deployment('api', { cpu: '7' }));
  await world.settle();
  expect(world.nodes).toHaveLength(2);
  expect(await why(world, 'node', before)).toMatchObject({
    code: 'Paused',
    reason: expect.stringContaining('Spring sale'),
  });
  expect((await runJoinerIn(world, ['status'])).stdout).toContain('(Spring sale)');
  expect((await runJoinerIn(world, ['resume'])).stderr).toContain('run "joiner resume --disruption"');

  world.emptyTable();
  await world.until(() => world.reports('DisruptionLaunching').length > 0);
  expect(Math.floor((world.now - endsAt) / 30_000)).toBe(0);
  expect((await runJoinerIn(world, ['status', '-o', 'json'])).json().clusters[0].pauses).toEqual([]);
});

it('holds the drain of a move that a pause of disruption interrupts', async () => {
  const { world, allow, before } = await oversized({ shortcut: true });
  allow();
  const stop = world.fail('kube:create pods/eviction');
  await world.until(() => world.reports('DisruptionTerminating').length > 0);
  await runJoinerIn(world, ['pause', '--disruption']);
  await world.advance({ seconds: 30 });
  stop();
  await world.advance({ minutes: 3 });
  expect(world.pods.map(({ spec }) => spec.nodeName)).toEqual([before]);

  await runJoinerIn(world, ['resume', '--disruption']);
  await world.settle();
  expect(typesIn(world)).toEqual(['c6i.large']);
});

it('pauses one pool, which still replaces an interrupted node, and leaves the others alone', async () => {
  const pinned = (replicas) => alone('train', { replicas, nodeSelector: { [POOL]: 'gpu' } });
  const world = simulate([nodePool('gpu', { capacityTypes: ['spot'], weight: 50 }), nodePool('general'), pinned(2)], {
    instanceTypes: FEW_TYPES,
    shortcut: true,
  });
  await world.settle();
  expect((await runJoinerIn(world, ['pause', '--pool', 'gpv'])).stderr).toContain('Did you mean "gpu"?');
  await runJoinerIn(world, ['pause', '--pool', 'gpu']);

  const [lost] = world.instances;
  world.ec2.reclaim(lost.id);
  await world.advance({ minutes: 3 });
  await world.settle();
  expect([inPool(world, 'gpu').length, world.everLaunched.length]).toEqual([2, 3]);

  // For a while, a pod like those that were displaced is taken for one of them.
  await world.advance({ minutes: 20 });
  world.apply(pinned(3), deployment('web', { cpu: '6' }));
  await world.advance({ minutes: 3 });
  expect([inPool(world, 'gpu').length, inPool(world, 'general').length]).toEqual([2, 1]);
  expect(world.reports('FailedScheduling').at(-1)).toMatchObject({
    facts: { code: 'Paused' },
    message: 'Joiner is paused in NodePool gpu.',
  });
  expect((await why(world, 'deployment', 'train')).code).toBe('Paused');

  world.apply(pinned(0));
  world.scale('web', 0);
  await world.advance({ minutes: 5 });
  expect([inPool(world, 'gpu').length, inPool(world, 'general').length]).toEqual([2, 0]);

  expect((await runJoinerIn(world, ['resume', '--pool', 'gpu'])).stdout).toBe('Resumed.\n');
  await world.until(() => world.nodes.length === 0);
  const { records } = (
    await runJoinerIn(world, ['history', '--workload', 'train', '-o', 'json'], { aws: true })
  ).json();
  expect(records.map(({ reason }) => reason)).toEqual(
    expect.arrayContaining(['Nominated', 'Evicted', 'FailedScheduling']),
  );
});
