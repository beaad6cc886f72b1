import { describe, expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { daemonSet, deployment, nodePool, pdb, pod } from '../builders/index.ts';
import { webhook } from '../builders/webhooks.ts';
import { runJoinerIn } from './operator-world.ts';

const MINUTE = 60_000;
const web = (options = {}) => deployment('web', { replicas: 2, onePer: 'kubernetes.io/hostname', ...options });
const running = (world) => world.pods.filter(({ spec }) => spec.nodeName).map(({ metadata }) => metadata.labels.app);
const keptFor = (world) =>
  world.claims.map(({ status }) => status.conditions.find(({ type }) => type === 'Kept')?.reason);
const sleep = (world, ...flags) => runJoinerIn(world, ['sleep', '-y', ...flags]);

async function awake(objects, options = {}) {
  const pools = objects.some(({ kind }) => kind === 'NodePool') ? [] : [nodePool('general')];
  const world = simulate([...pools, ...objects], { instanceTypes: ['c6i.large'], ...options });
  await world.settle({ quietSeconds: 1 });
  return world;
}

describe('sleep', () => {
  it('drains a cluster on schedule, buys nothing, and has every pod Ready by the end', async () => {
    const pools = [
      nodePool('general', { annotations: { 'joiner.sh/min-nodes': '3' } }),
      nodePool('fixed', { replicas: 1 }),
    ];
    const world = await awake([...pools, web()]);
    const startsAt = Math.ceil(world.now / MINUTE + 2) * MINUTE;
    const cron = (at) => `${new Date(at).getUTCMinutes()} ${(new Date(at).getUTCHours() + 9) % 24} * * *`;
    const period = { schedule: cron(startsAt), until: cron(startsAt + 15 * MINUTE), timeZone: 'Asia/Tokyo' };
    world.configure({ settings: { sleep: [period], scheduleLead: '5m' } });

    await world.until(() => world.claims.some(({ metadata }) => metadata.deletionTimestamp));
    expect(world.now - startsAt).toBeGreaterThanOrEqual(0);
    await world.until(() => world.instances.length === 0, { withinMinutes: 1 });
    await world.until(() => world.claims.length === 0);
    await world.until(() => world.claims.length > 0);
    expect(world.now - startsAt).toBeGreaterThanOrEqual(10 * MINUTE);
    await world.settle();
    expect([world.now < startsAt + 15 * MINUTE, world.nodes.length, world.errors]).toEqual([true, 4, []]);
  });

  it('is begun and ended by hand, and says so', async () => {
    const world = await awake([web()]);
    expect((await sleep(world, '--pool', 'genral')).stderr).toMatch(/Did you mean "general"/);
    await sleep(world);
    await world.until(() => world.nodes.length === 0);
    expect((await runJoinerIn(world, ['why', 'pod', world.pendingPods[0]])).stdout).toMatch(/asleep until it is woken/);

    expect((await runJoinerIn(world, ['status'])).stdout).toContain('NodePool general is asleep until it is woken.');

    await runJoinerIn(world, ['wake', '--for', '3m']);
    await world.until(() => running(world).length === 2, { withinMinutes: 1 });
    expect(await world.until(() => world.nodes.length === 0)).toBeGreaterThan(120);
    await runJoinerIn(world, ['wake']);
    await world.settle();
    expect(running(world)).toEqual(['web', 'web']);
  });

  it.each([
    ['do-not-disrupt', deployment('job', { cpu: 1.8, doNotDisrupt: true }), 'DoNotDisrupt'],
    ['no controller', pod('job', { cpu: 1.8 }), 'NoController'],
  ])('leaves the node of a pod with %s, whatever the grace period', async (_, held, code) => {
    const world = await awake([nodePool('general', { terminationGracePeriod: '30s' }), web({ cpu: 1 }), held]);
    await sleep(world, '--grace-period', '0s');
    await world.advance({ minutes: 3 });
    expect([running(world), keptFor(world)]).toEqual([['job'], [code]]);
  });

  it('lets a PDB keep its nodes awake, unless it has a grace period', async () => {
    const world = await awake([web(), pdb('web', { maxUnavailable: 1 })]);
    await sleep(world);
    await world.advance({ minutes: 2 });
    expect([running(world), keptFor(world)]).toEqual([['web', 'web'], Array(2).fill('BudgetKeepsAwake')]);

    await sleep(world, '--grace-period', '1m');
    await world.advance({ seconds: 50 });
    expect(running(world)).toEqual(['web']);
    await world.until(() => world.nodes.length === 0, { withinMinutes: 2 });
  });

  it('moves pods that an awake pool can take, and keeps them serving', async () => {
    const world = await awake([
      nodePool('general', { weight: 10 }),
      nodePool('night'),
      web(),
      pdb('web', { maxUnavailable: 1 }),
    ]);
    world.checks.push(() => expect(running(world).length).toBeGreaterThan(0));
    await sleep(world, '--pool', 'general');
    await world.advance({ seconds: 5 });
    await world.settle();
    expect(world.claims.map(({ metadata }) => metadata.labels['karpenter.sh/nodepool'])).toEqual(['night', 'night']);
  });

  it("stops a webhook's pod and the critical ones after all others have been made again", async () => {
    const dns = deployment('dns', { namespace: 'kube-system', spec: { priorityClassName: 'system-cluster-critical' } });
    const world = await awake([...webhook(), dns, web({ annotations: { 'sandbox.joiner.sh/stop-after': '25s' } })]);
    await sleep(world);
    await world.advance({ seconds: 1 });
    await world.until(() => !running(world).includes('web'));
    expect(running(world).sort()).toEqual(['dns', 'policy']);
    await world.until(() => world.nodes.length === 0, { withinMinutes: 1 });
  });

  it.each([
    ['its own pods', webhook({ spares: ['kube-system'] })],
    [
      'the pods of DaemonSet kube-system/cni',
      [...webhook({ spares: ['policy'] }), daemonSet('cni', { namespace: 'kube-system' })],
    ],
    [
      'NodePool gpu is awake',
      [...webhook(), nodePool('general'), nodePool('gpu', { taints: [{ key: 'gpu', effect: 'NoSchedule' }] })],
    ],
  ])('keeps one node for a webhook: %s', async (cause, objects) => {
    const world = await awake([...objects, web()]);
    await sleep(world, '--pool', 'general');
    await world.advance({ minutes: 2 });
    expect([keptFor(world), running(world).includes('policy')]).toEqual([['Webhook'], true]);
    expect((await runJoinerIn(world, ['why', 'node', world.nodes[0].metadata.name])).stdout).toContain(cause);
  });

  it('drains nothing while it cannot read the webhooks', async () => {
    const world = await awake([web()]);
    world.fail('kube:list validatingwebhookconfigurations', { status: 403, code: 'Forbidden' });
    await sleep(world);
    await world.advance({ minutes: 2 });
    expect(keptFor(world)).toEqual(['Unreadable', 'Unreadable']);
  });
});
