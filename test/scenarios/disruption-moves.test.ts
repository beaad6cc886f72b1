import { describe, expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { deployment, pdb, pod, storageClass, volumeClaim } from '../builders/index.ts';
import { runJoiner } from '../cli/run-joiner.ts';
import { conditionOf, evictions, general, moving, nameOf, oversized, tainted, typesIn } from './disruption-world.ts';

const isTaint = ({ action, by }) => action === 'kube:patch nodes' && by === 'disrupt';
const byDisrupt = (wanted) => (call) => call.action === wanted && call.by === 'disrupt';

describe('an empty node', () => {
  it.each([true, false])('goes when its workload does (relay: %s)', async (relay) => {
    const world = simulate([general(), deployment('web', { replicas: 3, cpu: '1' })], { relay });
    await world.settle();

    world.scale('web', 0);
    await world.until(() => world.instances.length === 0 && world.claims.length === 0, { withinMinutes: 5 });

    expect(world.reports('DisruptionTerminating').map(({ facts }) => facts.reason)).toContain('Empty');
    expect(world.errors).toEqual([]);
  });

  it('can be asked about after it has gone', async () => {
    const { world, allow, before } = await oversized();
    const outside = { connect: () => world.endpoint.inside, clock: world.hub.clock };
    const why = async () => (await runJoiner(['why', 'node', before, '--offline', '-o', 'json'], { outside })).json();
    expect(await why()).toMatchObject({ code: 'ConsolidationOff', holder: { name: 'general' } });

    world.scale('web', 0);
    allow();
    await world.until(() => world.claims.length === 0);
    await world.advance({ seconds: 5 });

    expect(await why()).toMatchObject({ code: 'Gone', reason: expect.stringMatching(/Empty.*no pod that needs it/) });
  });

  // https://github.com/kubernetes-sigs/karpenter/issues/3185
  it.each([
    [
      'before the move is recorded',
      'justBefore',
      ({ body, by }) => by === 'disrupt' && body?.includes('joiner.sh/move'),
    ],
    ['just before the taint', 'justBefore', isTaint],
    ['just after the taint, by a scheduler that has not seen it', 'justAfter', isTaint],
  ])('stays for a pod that binds %s', async (_, when, call) => {
    const { world, allow, before } = await oversized();
    world.scale('web', 0);
    await world.settle();

    world[when](call, () => world.bind(pod('late', { doNotDisrupt: true }), before));
    allow();
    await world.advance({ minutes: 3 });

    expect(world.reports('DisruptionUndone')).toMatchObject([{ message: expect.stringContaining('default/late') }]);
    expect([world.nodes.map(nameOf), tainted(world), evictions(world)]).toEqual([[before], [], []]);
    expect(conditionOf(world.claims[0], 'Kept')).toMatchObject({ reason: 'DoNotDisrupt' });
  });

  it('stays if its pods cannot be listed after the taint', async () => {
    const { world, allow } = await oversized();
    world.scale('web', 0);

    const recover = world.fail(byDisrupt('kube:list pods'));
    allow();
    await world.advance({ minutes: 2 });
    expect(world.claims.map(({ metadata }) => metadata.deletionTimestamp)).toEqual([undefined]);

    recover();
    await world.until(() => world.instances.length === 0);
  });
});

describe('a consolidation', () => {
  it('has its replacement Initialized before any eviction, lowers the bill, and then rests', async () => {
    const { world, allow } = await oversized();
    let initializedAtEviction = [];
    world.justBefore('kube:create pods/eviction', () => {
      initializedAtEviction = world.claims.map((claim) => conditionOf(claim, 'Initialized')?.status);
    });

    allow();
    await world.advance({ minutes: 65 });

    expect(initializedAtEviction).toEqual(['True', 'True']);
    expect([typesIn(world), world.pendingPods, world.everLaunched.length]).toEqual([['c6i.large'], [], 2]);
    expect(world.reports('DisruptionTerminating')).toMatchObject([{ facts: { savingPerHour: 0.255, evictions: 1 } }]);
    expect(world.reports('Unconsolidatable').at(-1)).toMatchObject({
      message: conditionOf(world.claims[0], 'Kept').message,
      facts: { code: 'NothingCheaper' },
    });
  });

  it.each([
    ['kube:patch nodeclaims', ({ body }) => body.includes('joiner.sh/move')],
    ['kube:patch nodes', () => true],
    ['kube:create nodeclaims', () => true],
    ['kube:patch nodeclaims', ({ body }) => body.includes('joiner.sh/removal')],
    ['kube:delete nodeclaims', () => true],
  ])('is resumed or undone after a crash at %s (%#)', async (action, test) => {
    const { world, allow } = await oversized();
    world.crashOnce({ after: (call) => byDisrupt(action)(call) && test(call) });

    allow();
    await world.until(() => typesIn(world).join() === 'c6i.large', { withinMinutes: 20 });
    await world.settle();

    expect([world.crashes.length, world.everLaunched.length, tainted(world), moving(world)]).toEqual([1, 2, [], []]);
  });

  // https://github.com/aws/karpenter-provider-aws/issues/8536
  it('never evicts for a cheaper offering that always fails to launch, and tries less and less often', async () => {
    const { world, allow, before } = await oversized();
    world.ec2.limit({ instanceType: 'c6i.large' });

    allow();
    await world.advance({ minutes: 40 });

    expect([world.nodes.map(nameOf), world.everLaunched.length, evictions(world), tainted(world)]).toEqual([
      [before],
      1,
      [],
      [],
    ]);
    expect(world.reports('DisruptionUndone').length).toBeGreaterThan(0);
    expect(world.calls(byDisrupt('kube:create nodeclaims')).length).toBeLessThanOrEqual(4);
  });

  it('is undone when its replacement turns out too dear', async () => {
    const { world, allow, before } = await oversized({ nodes: { registerMs: 120_000 } });
    allow();
    await world.until(() => world.everLaunched.length === 2);

    const requirements = [{ key: 'node.kubernetes.io/instance-type', operator: 'In', values: ['c6i.large'] }];
    world.apply({
      apiVersion: 'karpenter.sh/v1alpha1',
      kind: 'NodeOverlay',
      metadata: { name: 'dear' },
      spec: { requirements, price: '0.33' },
    });
    await world.advance({ minutes: 6 });

    expect(world.reports('DisruptionUndone')).toMatchObject([{ message: expect.stringContaining('too dear') }]);
    expect([world.nodes.map(nameOf), world.instances.length, evictions(world), tainted(world)]).toEqual([
      [before],
      1,
      [],
      [],
    ]);
  });

  it('is undone at its deadline when its replacement never starts', async () => {
    const quirks = ({ spec }) => ({ neverReady: spec.name === 'c6i.large' });
    const { world, allow, before } = await oversized({ nodes: { quirks } });

    allow();
    await world.until(() => world.reports('DisruptionUndone').length > 0, { withinMinutes: 17 });
    await world.advance({ minutes: 3 });

    expect([world.nodes.map(nameOf), evictions(world), tainted(world)]).toEqual([[before], [], []]);
    expect(conditionOf(world.claims[0], 'Kept').reason).toBe('BackingOff');
  });

  it.each([
    [
      'a pause',
      (world) =>
        world.apply({
          apiVersion: 'v1',
          kind: 'ConfigMap',
          metadata: { namespace: 'joiner-system', name: 'joiner' },
          data: { paused: 'true' },
        }),
    ],
    ['provision-only mode', (world) => world.configure({ mode: 'provision-only' })],
    ['a budget of zero', (_, allow) => allow({ budgets: [{ nodes: '0' }] })],
    ['consolidateAfter: Never', (_, allow) => allow({ consolidateAfter: 'Never' })],
    ['a PDB', (world) => world.apply(pdb('web', { maxUnavailable: 0 }))],
  ])('backs out for %s that comes while its replacement boots', async (_, object) => {
    const { world, allow, before } = await oversized({ nodes: { registerMs: 120_000 } });
    allow();
    await world.until(() => world.everLaunched.length === 2);

    object(world, allow);
    await world.advance({ minutes: 6 });

    expect([world.nodes.map(nameOf)[0], evictions(world), tainted(world), moving(world)]).toEqual([before, [], [], []]);
    expect(world.claims.filter(({ metadata }) => !metadata.deletionTimestamp)).toHaveLength(1);
  });

  it('is only proposed in observe mode', async () => {
    const { world, allow } = await oversized();
    world.configure({ mode: 'observe' });
    await world.advance({ minutes: 2 });

    allow();
    await world.advance({ minutes: 6 });

    expect(world.reports('DisruptionProposed')).toMatchObject([
      { facts: { replacements: [{ instanceType: 'c6i.large' }] } },
    ]);
    expect([world.claims.length, tainted(world)]).toEqual([1, []]);
  });
});

describe('surge', () => {
  const pool = { annotations: { 'joiner.sh/surge': 'true' } };

  const withVolume = (mode) => ({
    web: { volumeClaims: ['data'] },
    objects: [
      storageClass('ebs', { isDefault: true }),
      volumeClaim('data', { storageClassName: 'ebs', accessModes: [mode] }),
    ],
  });

  /** Watches every step for a moment at which no pod of the Deployment serves. */
  function watchForOutage(world) {
    const outage = { seen: false };
    const serves = (each) => !each.metadata.deletionTimestamp && conditionOf(each, 'Ready')?.status === 'True';
    world.checks.push(() => {
      outage.seen ||= !world.pods.some(serves);
    });
    return outage;
  }

  it.each([
    ['off, a lone replica is down for a moment', {}, true],
    ['on, a lone replica is never down', { pool }, false],
    [
      'on, it moves despite a PDB that needs the one replica',
      { pool, objects: [pdb('web', { minAvailable: 1 })] },
      false,
    ],
    [
      'on, it leaves a Recreate Deployment alone',
      { pool, web: { workloadSpec: { strategy: { type: 'Recreate' } } } },
      true,
    ],
    ['on, it leaves a pod with a ReadWriteOnce volume alone', { pool, ...withVolume('ReadWriteOnce') }, true],
    ['on, it covers a pod with a ReadWriteMany volume', { pool, ...withVolume('ReadWriteMany') }, false],
  ])('%s', async (_, options, isDown) => {
    const { world, allow } = await oversized(options);
    const outage = watchForOutage(world);

    allow();
    await world.until(() => typesIn(world).join() === 'c6i.large');
    await world.settle();

    expect([outage.seen, world.pods.length, world.everLaunched.length]).toEqual([isDown, 1, 2]);
  });

  it('gives the pod back to its ReplicaSet when the move is undone', async () => {
    const { world, allow } = await oversized({ pool });
    const outage = watchForOutage(world);
    world.justAfter(byDisrupt('kube:patch pods'), () => allow({ budgets: [{ nodes: '0' }] }));

    allow();
    await world.until(() => world.reports('DisruptionUndone').length > 0);
    await world.settle();

    expect(outage.seen).toBe(false);
    expect(world.pods).toMatchObject([{ metadata: { ownerReferences: [{ kind: 'ReplicaSet' }] } }]);
  });

  it('leaves the replica where it is, and says why, when it may not change the pod', async () => {
    const { world, allow, before } = await oversized({ pool });
    world.fail('kube:patch pods', { code: 'Forbidden', status: 403 });

    allow();
    await world.until(() => world.reports('DisruptionUndone').length > 0);

    expect(world.reports('DisruptionUndone')[0].message).toContain('patch pods');
    expect(world.pods).toMatchObject([{ spec: { nodeName: before } }]);
  });
});
