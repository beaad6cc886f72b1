import { describe, expect, it } from 'vitest';
import { isReady } from '../../sandbox/memory/kube/objects.ts';
import { bind } from '../../sandbox/memory/scheduler/scheduler.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { conditions, deployment, job, nodePool, pod } from '../builders/index.ts';
import { conditionOf, evictions } from './disruption-world.ts';
import { problemsOf, serving, watchService } from './service-world.ts';

function retaint(world, name, change) {
  const node = world.get('Node', name);
  if (node) world.patch('Node', name, { spec: { taints: change(node.spec.taints ?? []) } });
}
const without = (key) => (taints) => taints.filter((taint) => taint.key !== key);

describe('a new node', () => {
  // https://github.com/kubernetes-sigs/karpenter/issues/1772
  it('does not get back a startup taint that its agent lifted before registration', async () => {
    const key = 'efs.csi.aws.com/agent-not-ready';
    const pool = nodePool('general', { startupTaints: [{ key, effect: 'NoExecute' }] });
    const world = simulate([pool, deployment('web')], { nodes: { lifts: () => false } });
    await world.until(() => world.nodes.length === 1);
    retaint(world, world.nodes[0].metadata.name, without(key));
    await world.advance({ minutes: 2 });

    expect([world.nodes[0].spec.taints ?? [], world.pendingPods]).toEqual([[], []]);
  });

  // https://github.com/aws/karpenter-provider-aws/pull/6267
  it.each([25, 240])(
    'is waited for while an operator taints it for %i seconds, and the taint is named',
    async (seconds) => {
      const key = 'node.cilium.io/agent-not-ready';
      const world = simulate([nodePool('general'), deployment('web')], {
        shortcut: true,
        nodes: { lifts: () => false },
      });
      world.store.nodes.onChange(({ type, object: { metadata } }) => {
        if (type !== 'ADDED') return;
        const add = (taints) => [...taints, { key, effect: 'NoSchedule' }];
        world.hub.clock.after(0, () => retaint(world, metadata.name, add));
        world.hub.clock.after(seconds * 1000, () => retaint(world, metadata.name, without(key)));
      });
      await world.advance({ seconds: seconds + 60 });

      expect([world.pendingPods, world.everLaunched.length]).toEqual([[], 1]);
      expect(world.reports('UndeclaredTaint')[0].message).toMatch(/agent-not-ready.*startupTaints/);
    },
  );

  it('is Initialized once a GPU pod is Ready there, although it lists no GPU', async () => {
    const world = simulate([nodePool('general'), deployment('train', { requests: { 'nvidia.com/gpu': 1 } })], {
      shortcut: true,
      nodes: { quirks: () => ({ noDevices: true }) },
    });
    // As kube-scheduler does when a DeviceClass serves the resource.
    world.checks.push(() => {
      const [waiting] = world.store.podsOn('');
      const node = waiting && world.nodes.find((each) => isReady(each) && !each.spec?.taints?.length);
      if (waiting && node) bind(world.store, waiting, node.metadata.name);
    });
    await world.advance({ minutes: 40 });

    expect([evictions(world), serving(world)]).toEqual([[], 1]);
    expect(conditionOf(world.claims[0], 'Initialized').status).toBe('True');
  });
});

// https://github.com/kubernetes-sigs/karpenter/issues/1479
describe('a node that runs pods and is never Initialized', () => {
  const key = 'example.com/secrets-not-ready';
  const stuck = (budgets, lifts) =>
    simulate(
      [
        nodePool('general', { startupTaints: [{ key, effect: 'NoSchedule' }], budgets }),
        deployment('web', { replicas: 2, tolerations: [{ key, operator: 'Exists' }] }),
      ],
      { shortcut: true, nodes: { lifts }, settings: { initializationTimeout: '2m' } },
    );

  it.each([[[{ nodes: '0' }]], [undefined]])(
    'keeps them while no better one can be had, under budgets %j',
    async (budgets) => {
      const world = stuck(budgets, () => false);
      await world.advance({ minutes: 25 });

      expect([evictions(world), serving(world)]).toEqual([[], 2]);
      expect(await problemsOf(world)).toContain('must go (Uninitialized)');
    },
  );

  it('is replaced by one that is', async () => {
    const world = stuck(undefined, (_key, node) => node !== world.everLaunched[0].privateDnsName);
    await world.advance({ minutes: 1 });
    const [first] = world.instances;
    const fewest = watchService(world);
    await world.until(() => first.state !== 'running');

    expect(fewest()).toBe(1);
  });
});

describe('a pod that no scheduler places', () => {
  function withGang(poolOptions) {
    const gang = pod('gang', { cpu: 1, spec: { schedulerName: 'volcano' } });
    const world = simulate([nodePool('general', poolOptions), gang], { shortcut: true });
    const refused = { ...conditions({ PodScheduled: false }, world.now)[0], reason: 'Unschedulable' };
    world.patch('Pod', 'gang', { status: { conditions: [refused] } });
    return world;
  }

  it('is braked although short pods run on its new nodes', async () => {
    const world = withGang();
    const tick = { labels: { app: 'tick' }, annotations: { 'sandbox.joiner.sh/finish-after': '10s' } };
    for (let minute = 0; minute < 30; minute++) {
      world.apply(job(`tick-${minute}`, tick));
      await world.advance({ minutes: 1 });
    }

    expect(world.everLaunched.length).toBeLessThanOrEqual(9);
    expect(world.pendingPods).toEqual(['gang']);
    expect(await problemsOf(world)).toContain('NodeRegistrationHealthy=False');
  });

  it('gets no heap of nodes where nothing consolidates them', async () => {
    const world = withGang({ consolidateAfter: 'Never' });
    await world.advance({ minutes: 60 });

    expect(world.everLaunched).toHaveLength(4);
  });
});

it('buys no dearer type because the Pricing API left the others out', async () => {
  const world = simulate([nodePool('general'), deployment('web', { cpu: '3' })]);
  world.inject('pricing:GetProducts', {
    editReply(body) {
      const page = JSON.parse(body);
      return JSON.stringify({ ...page, PriceList: page.PriceList.filter((each) => each.includes('"r6i.8xlarge"')) });
    },
  });
  await world.settle();

  expect(world.ec2.pricePerHour).toBeLessThan(0.25);
});

it('leaves alone, and names, a claim whose launch record is of a later release', async () => {
  const world = simulate([nodePool('general'), deployment('web')], { shortcut: true });
  world.crashOnce({ after: 'ec2:CreateFleet' });
  await world.until(() => world.crashes.length > 0);
  const [first] = world.everLaunched;
  const annotations = { 'joiner.sh/launch': JSON.stringify({ version: 2, ids: [first.clientToken] }) };
  world.patch('NodeClaim', world.claims[0].metadata.name, { metadata: { annotations } });
  await world.advance({ minutes: 30 });

  expect([world.instances.length, first.state, world.pendingPods]).toEqual([world.claims.length, 'running', []]);
  expect(world.reports('NodeClaimUnreadable')[0].message).toMatch(/joiner.sh\/launch.*version is 2/);
});
