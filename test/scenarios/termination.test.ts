import { describe, expect, it } from 'vitest';
import { simulate, type World } from '../../sandbox/memory/world.ts';
import { daemonSet, deployment, nodePool, pdb, statefulSet, storageClass, volumeClaim } from '../builders/index.ts';

const pool = (options = {}) => nodePool('general', { consolidateAfter: 'Never', ...options });

async function running(objects, options = {}) {
  const world = simulate(objects, options);
  await world.settle({ quietSeconds: 5 });
  return {
    world,
    claim: world.claims[0].metadata.name,
    node: world.nodes[0].metadata.name,
    instance: world.instances[0],
  };
}

const evictions = (world: World) => world.calls('kube:create pods/eviction').map(({ path }) => path.split('/').at(-2));

describe('deleting a claim', () => {
  it('replaces the node, drains it, and removes the instance before the Node and the Node before the claim', async () => {
    const { world, claim, node, instance } = await running([pool(), deployment('web', { replicas: 2 })]);
    world.delete('NodeClaim', claim);
    await world.until(() => evictions(world).length > 0);
    expect(world.get('Node', node)).toMatchObject({
      metadata: { labels: { 'node.kubernetes.io/exclude-from-external-load-balancers': 'karpenter' } },
      spec: { taints: [{ key: 'karpenter.sh/disrupted', effect: 'NoSchedule' }] },
    });
    await world.until(() => !world.get('Node', node));
    expect([instance.state, Boolean(world.get('NodeClaim', claim))]).toEqual(['terminated', true]);

    await world.settle();
    expect(world.everLaunched).toHaveLength(2);
    expect(world.errors).toEqual([]);
  });

  it('says that an instance is terminating only once EC2 has been asked, however late its reads show it', async () => {
    const { world, claim } = await running([pool(), deployment('web')], { ec2: { lagMs: 90_000 } });
    world.scale('web', 0);
    world.delete('NodeClaim', claim);
    const conditions = () => world.get('NodeClaim', claim)?.status.conditions ?? [{ type: 'InstanceTerminating' }];
    await world.until(() => conditions().some(({ type }) => type === 'InstanceTerminating'));
    expect(world.calls('ec2:TerminateInstances')).toHaveLength(1);
  });

  it('evicts in waves, so that what others rely on leaves last', async () => {
    const critical = { spec: { priorityClassName: 'system-node-critical' } };
    const stays = daemonSet('stays', { tolerations: [{ operator: 'Exists' }] });
    const { world, claim } = await running([
      pool(),
      daemonSet('cni', critical),
      deployment('dns', critical),
      daemonSet('logs'),
      deployment('web'),
      stays,
    ]);
    world.delete('NodeClaim', claim);
    await world.settle();
    expect(evictions(world).map((name) => name.split('-')[0])).toEqual(['web', 'logs', 'dns', 'cni']);
  });

  // https://github.com/kubernetes-sigs/karpenter/issues/1842
  const holds = {
    'do-not-disrupt': [
      [deployment('web', { doNotDisrupt: true })],
      (world) =>
        world.patch('Pod', world.pods[0].metadata.name, {
          metadata: { annotations: { 'karpenter.sh/do-not-disrupt': null } },
        }),
    ],
    'a PDB': [
      [deployment('web'), pdb('web', { maxUnavailable: 0 })],
      (world) => world.delete('PodDisruptionBudget', 'web'),
    ],
  };
  it.each(
    Object.keys(holds).flatMap((hold) => [
      [hold, undefined],
      [hold, '24h'],
    ]),
  )(
    'buys nothing for a pod held by %s (grace period %s), and one node once it can move',
    async (hold, terminationGracePeriod) => {
      const [objects, release] = holds[hold];
      const { world, claim, instance } = await running([pool({ terminationGracePeriod }), ...objects]);
      world.delete('NodeClaim', claim);
      await world.advance({ minutes: 2 });
      expect([world.everLaunched.length, instance.state, world.pendingPods]).toEqual([1, 'running', []]);
      expect(world.reports('FailedDraining')[0].message).toContain(world.pods[0].metadata.name);

      release(world);
      await world.settle({ withinMinutes: 2 });
      expect(world.everLaunched).toHaveLength(2);
    },
  );

  it('deletes a held pod just in time for it to have its whole grace period', async () => {
    const web = deployment('web', {
      doNotDisrupt: true,
      graceSeconds: 60,
      annotations: { 'sandbox.joiner.sh/stop-after': '1h' },
    });
    const { world, claim } = await running([pool({ terminationGracePeriod: '3m' }), web]);
    const [{ metadata }] = world.pods;
    world.delete('NodeClaim', claim);
    const seconds = await world.until(() => world.get('Pod', metadata.name).metadata.deletionTimestamp);

    expect(seconds).toBeGreaterThan(115);
    expect(world.get('Pod', metadata.name).metadata.deletionGracePeriodSeconds).toBeGreaterThanOrEqual(58);
    await world.settle();
  });

  // https://github.com/kubernetes-sigs/aws-ebs-csi-driver/issues/1665
  const stateful = [
    storageClass('gp3', { isDefault: true }),
    volumeClaim('data', { storageClassName: 'gp3' }),
    statefulSet('db', { volumeClaims: ['data'] }),
  ];
  it('terminates only once its volumes have detached', async () => {
    const { world, claim, node, instance } = await running([pool(), ...stateful], { volumeDetachSeconds: 20 });
    const attached = () => world.list('VolumeAttachment').filter(({ spec }) => spec.nodeName === node);
    expect(attached()).toHaveLength(1);
    world.delete('NodeClaim', claim);
    await world.until(() => instance.state !== 'running');

    expect(attached()).toEqual([]);
    expect(world.reports('AwaitingVolumeDetachment')).toHaveLength(1);
  });

  it('waits for a volume no longer than the grace period', async () => {
    const { world, claim, instance } = await running([pool({ terminationGracePeriod: '2m' }), ...stateful], {
      volumeDetachSeconds: 3600,
    });
    world.delete('NodeClaim', claim);
    expect(await world.until(() => instance.state !== 'running')).toBeCloseTo(120, -1);
  });

  const writes = [
    'kube:patch nodes',
    'kube:create pods/eviction',
    'ec2:TerminateInstances',
    'kube:delete nodes',
    'kube:patch nodeclaims',
  ];
  it.each(writes)('finishes after the function dies just after %s', async (action) => {
    const { world, claim, instance } = await running([pool(), deployment('web')]);
    world.crashOnce({ after: (call) => call.action === action && call.by === 'terminate' });
    world.delete('NodeClaim', claim);
    await world.settle({ withinMinutes: 3 });
    expect([world.crashes.length, instance.state, world.nodes.length, world.everLaunched.length]).toEqual([
      1,
      'terminated',
      1,
      2,
    ]);
  });

  it('does not take a failed list of pods for an empty node', async () => {
    const { world, claim, instance } = await running([pool(), deployment('web')]);
    world.fail((call) => call.action === 'kube:list pods' && call.by === 'terminate');
    world.delete('NodeClaim', claim);
    await world.advance({ minutes: 1 });
    expect(instance.state).toBe('running');
  });
});

describe('deleting a Node', () => {
  it('works like deleting its claim', async () => {
    const { world, claim, node, instance } = await running([pool(), deployment('web')]);
    world.delete('Node', node);
    await world.settle();
    expect([instance.state, world.get('NodeClaim', claim), evictions(world).length]).toEqual([
      'terminated',
      undefined,
      1,
    ]);
  });

  it('still drains it when its claim was forced away, and its instance is collected', async () => {
    const { world, claim, instance } = await running([pool(), deployment('web')]);
    world.patch('NodeClaim', claim, { metadata: { finalizers: [] } });
    world.delete('NodeClaim', claim);
    await world.settle();
    expect([instance.state, evictions(world).length]).toEqual(['terminated', 1]);
  });
});

// https://github.com/aws/karpenter-provider-aws/issues/2734
it("never takes a new machine's Node for that of a dead machine with the same address", async () => {
  const options = { ec2: { reuseAddresses: true }, settings: { registrationTimeout: '3m' } };
  const { world, node, instance } = await running([pool({ zones: ['us-east-1a'] }), deployment('web')], options);
  // Terminate cannot act on the old Node until the new machine has booted.
  world.fail((call) => call.by === 'terminate' && call.action.startsWith('kube:'), { seconds: 90 });
  world.ec2.kill(instance.id);
  await world.settle();

  expect(world.everLaunched[1].privateDnsName).toBe(node);
  expect(world.nodes.map(({ spec }) => spec.providerID.split('/').at(-1))).toEqual(world.instances.map(({ id }) => id));
  expect(world.instances).toHaveLength(1);
});
