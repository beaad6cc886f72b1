import { gunzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { clusterManifests } from '../../shared/config/manifests/cluster-manifests.ts';
import { deployment, node, pod, statefulSet } from '../builders/index.ts';
import { nodePool } from '../builders/karpenter.ts';
import { metrics, probe, warmUp } from '../runtime/probe.ts';

const BEFORE_A_SHIFT_ENDS = 14 * 60_000 * 2_124_000 - 30_000;

const byRelay = (world, action, since = 0) =>
  world.calls((call) => call.by === 'relay' && call.at >= since && action.test(call.action));
const woken = (world, since) =>
  byRelay(world, /^sqs/, since).map(({ body }) => JSON.parse(body).QueueUrl.split('/').pop());
const relays = (world) => world.invocations.filter(({ functionName, endedAt }) => functionName === 'relay' && !endedAt);

/** No pools, so pods stay pending, and provision only records what it was shown. */
async function watched(objects = [], options = {}) {
  const world = simulate(objects, options);
  const passes = probe(world, 'provision', { read: (pass) => pass.view() });
  await warmUp(world, passes);
  const shown = () => passes.findLast(({ input }) => input)?.input.pods.map(({ name }) => name) ?? [];
  const secondsToShow = (name, options = {}) => {
    world.apply(pod(name, options));
    return world.until(() => shown().includes(name), { withinMinutes: 3 });
  };
  return { world, passes, shown, secondsToShow };
}

describe('the relay', () => {
  it('shows provision a waiting pod in well under a second, from a snapshot', async () => {
    const { world, secondsToShow } = await watched();
    const since = world.now;
    expect(await secondsToShow('web')).toBeLessThan(0.5);
    expect(world.calls(({ action, at }) => action === 'kube:list pods' && at >= since)).toEqual([]);
    expect(woken(world, since)).toEqual(['provision']);
  });

  it("wakes no one and writes no snapshot for a kubelet's heartbeat", async () => {
    const { world } = await watched([node('fixed')]);
    await world.advance({ seconds: 30 });
    const since = world.now;
    const conditions = world.nodes[0].status.conditions.map((each) => ({
      ...each,
      lastHeartbeatTime: '2026-07-20T12:00:40Z',
    }));
    world.patch('Node', 'fixed', { status: { conditions } });
    await world.advance({ seconds: 45 });
    expect(byRelay(world, /^(sqs|s3)/, since)).toEqual([]);
  });

  it('wakes only disrupt, and seldom, for pods that come and go on nodes', async () => {
    const { world } = await watched([node('fixed')]);
    const since = world.now;
    for (let index = 0; index < 30; index++) {
      world.bind(pod(`short-${index}`, { cpu: '1m', memory: '1Mi' }), 'fixed');
      await world.advance({ seconds: 1 });
    }
    expect(new Set(woken(world, since))).toEqual(new Set(['disrupt']));
    expect(woken(world, since).length).toBeLessThanOrEqual(4);
  });

  it('keeps env and args out of its snapshots', async () => {
    const containers = [{ name: 'main', image: 'pause', args: ['hunter2'], env: [{ name: 'KEY', value: 'hunter2' }] }];
    const { world } = await watched([deployment('web', { spec: { containers } })]);
    const text = [...world.hub.bucket.objects]
      .filter(([key]) => key.includes('/snapshots/'))
      .map(([, bytes]) => gunzipSync(bytes))
      .join();
    expect(text).toContain('web-');
    expect(text).not.toContain('hunter2');
  });
});

describe('batching', () => {
  it("closes at once on a Deployment's pods", async () => {
    const { world, passes, shown } = await watched();
    world.apply(deployment('web', { replicas: 5 }));
    expect(await world.until(() => shown().length === 5)).toBeLessThan(0.6);
    await world.advance({ seconds: 10 });
    expect(passes).toHaveLength(1);
  });

  it('gathers pods that arrive one by one with no owner', async () => {
    const { world, passes } = await watched();
    for (let index = 0; index < 40; index++) {
      world.apply(pod(`task-${index}`));
      await world.advance({ seconds: 0.05 });
    }
    await world.advance({ seconds: 5 });
    expect(passes.map(({ input }) => input.pods.length)).toEqual([40]);
  });

  it('does not wait for the rest of a StatefulSet that starts in order', async () => {
    const { world, shown } = await watched();
    world.apply(statefulSet('db', { replicas: 5 }));
    expect(await world.until(() => shown().includes('db-0'))).toBeLessThan(0.6);
  });
});

describe('a hand-over', () => {
  it('that is planned makes no new list, and misses no pod made while no relay ran', async () => {
    const { world, shown, secondsToShow } = await watched([pod('early')], { startAt: BEFORE_A_SHIFT_ENDS });
    const since = world.now;
    const [first] = relays(world);
    await world.until(() => first.endedAt);
    expect(relays(world)).toEqual([]);

    expect(await secondsToShow('between')).toBeLessThan(1);
    expect(shown().sort()).toEqual(['between', 'early']);
    expect(byRelay(world, /^kube:list/, since)).toEqual([]);
  });

  it('after a kill misses no pod, and the next tick starts a relay', async () => {
    const { world, secondsToShow } = await watched();
    world.restart('relay');
    expect(await secondsToShow('unwatched')).toBeLessThan(60);
    await world.advance({ seconds: 10 });
    expect(await secondsToShow('watched')).toBeLessThan(0.5);
  });

  it('after a kill between snapshot and wake still wakes provision', async () => {
    const { world, secondsToShow } = await watched();
    world.crashOnce({ before: (call) => call.by === 'relay' && call.action === 'sqs:SendMessage' });
    expect(await secondsToShow('web')).toBeLessThan(60);
    expect(world.crashes).toHaveLength(1);
  });

  it('lists afresh when the snapshot is damaged', async () => {
    const { world, shown, secondsToShow } = await watched([pod('early')], { startAt: BEFORE_A_SHIFT_ENDS });
    const { objects } = world.hub.bucket;
    for (const key of objects.keys()) if (key.includes('/snapshots/')) objects.set(key, Buffer.from('rubbish'));
    await world.advance({ seconds: 25 });
    expect(await secondsToShow('late')).toBeLessThan(1);
    expect(shown().sort()).toEqual(['early', 'late']);
  });
});

describe('a broken watch', () => {
  it('catches up after an outage that loses the history, deletions included', async () => {
    const { world, shown } = await watched([pod('old')]);
    const end = world.apiOutage();
    await world.advance({ seconds: 20 });
    world.delete('Pod', 'old');
    world.apply(pod('new'));
    end();
    expect(await world.until(() => shown().includes('new'))).toBeLessThan(10);
    expect(shown()).toEqual(['new']);
  });

  it('that has gone silent is noticed and opened again', async () => {
    const { world, secondsToShow } = await watched();
    world.inject('kube:watch pods', { lose: 'hang' }, { times: 1 });
    await world.advance({ seconds: 25 });
    const seconds = await secondsToShow('web');
    expect(seconds).toBeGreaterThan(5);
    expect(seconds).toBeLessThan(40);
    expect(await secondsToShow('next')).toBeLessThan(1.5);
  });

  it('waits as long as a 429 asks', async () => {
    const world = simulate();
    world.fail('kube:watch pods', { status: 429, times: 3 });
    await world.advance({ seconds: 10 });
    const times = world.calls('kube:watch pods').map(({ at }) => at);
    expect(times.slice(1).map((at, index) => Math.floor((at - times[index]) / 1000))).toEqual([1, 1, 1]);
  });

  it('never publishes a cluster with a kind missing: the loops list for themselves, and the alarm is raised', async () => {
    const world = simulate([pod('web')]);
    world.fail((call) => call.by === 'relay' && call.action === 'kube:list nodes', { status: 403 });
    const passes = probe(world, 'provision', { read: (pass) => pass.view() });
    await world.advance({ minutes: 2 });

    expect(byRelay(world, /^sqs/).filter(({ body }) => body.includes('wake'))).toEqual([]);
    expect(passes.at(-1).input.pods).toHaveLength(1);
    expect(metrics(world, 'RelaySilent')).toHaveLength(2);
  });
});

describe('many clusters', () => {
  it('share one relay, which takes in a newcomer at the next hand-over', async () => {
    const world = simulate([], { startAt: BEFORE_A_SHIFT_ENDS - 3 * 60_000 });
    world.addCluster('second');
    await world.advance({ seconds: 30 });
    expect(relays(world)).toHaveLength(1);

    world.addCluster('third');
    await world.advance({ seconds: 150 });
    expect(relays(world)).toHaveLength(2);
    await world.advance({ seconds: 40 });
    expect(relays(world)).toHaveLength(1);
    expect(new Set(byRelay(world, /^kube:watch pods/, world.now - 15_000).map(({ server }) => server)).size).toBe(3);
  });

  it('leave a large one a relay to itself', async () => {
    const world = simulate([], { startAt: BEFORE_A_SHIFT_ENDS });
    for (const name of ['large', 'small']) world.addCluster(name);
    const asLarge = (body) => (body.includes('"large"') ? body.replace(/objects\\":\d+/, 'objects\\":150000') : body);
    world.inject((call) => call.by === 'relay' && call.action === 'dynamodb:PutItem', { editRequest: asLarge });
    await world.advance({ seconds: 40 });

    expect(relays(world)).toHaveLength(2);
    expect(world.hub.logs.join()).toMatch(/Give the relay at least \d+ MB/);
  });
});

it('works with the rights of a release that did not read storage capacity', async () => {
  const manifests = JSON.parse(
    JSON.stringify(clusterManifests()).replace(/,"csidrivers"|,"csistoragecapacities"/g, ''),
  );
  const world = simulate([nodePool('general'), deployment('web')], { manifests });

  await world.settle();

  expect(JSON.stringify(manifests)).not.toContain('csidrivers');
  expect([world.nodes.length, world.errors, world.reports('PassFailed')]).toEqual([1, [], []]);
});
