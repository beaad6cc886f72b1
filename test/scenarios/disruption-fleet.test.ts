// @module-tag slow
import { describe, expect, it } from 'vitest';
import { simulate as simulateWith } from '../../sandbox/memory/world.ts';
import { capacityBuffer, deployment, pdb, pod } from '../builders/index.ts';
import { podTemplate } from '../builders/workloads.ts';
import { conditionOf, evictions, FEW_TYPES, general, nameOf, oversized, tainted, typesIn } from './disruption-world.ts';

const simulate = (objects) => simulateWith(objects, { instanceTypes: FEW_TYPES });
const onePerNode = (name, replicas, options) =>
  deployment(name, { replicas, onePer: 'kubernetes.io/hostname', ...options });
const labelled = (world, value) => world.nodes.filter(({ metadata }) => metadata.labels.release === value);

describe('drift', () => {
  it('rolls a pool within its budget, with a replacement for each node and no more', async () => {
    const pool = (release) => general({ nodeLabels: { release }, budgets: [{ nodes: '2' }] });
    const world = simulate([pool('old'), onePerNode('web', 5), pdb('web')]);
    await world.settle();
    let most = 0;
    world.checks.push(() => {
      most = Math.max(most, tainted(world).length);
    });

    world.apply(pool('new'));
    await world.until(() => labelled(world, 'old').length === 0, { withinMinutes: 20 });
    await world.settle();

    expect([most, world.nodes.length, world.everLaunched.length]).toEqual([2, 5, 10]);
  });

  // https://github.com/kubernetes-sigs/karpenter/issues/3080
  it('finishes in one pool while the replacements of another keep failing', async () => {
    const pool = (name, instanceType, release) => ({
      ...general({ instanceTypes: [instanceType], nodeLabels: { release, team: name }, budgets: [{ nodes: '1' }] }),
      metadata: { name },
    });
    const workload = (team, replicas) => onePerNode(team, replicas, { nodeSelector: { team } });
    const world = simulate([
      pool('a', 'c6i.large', 'old'),
      pool('b', 'm6i.large', 'old'),
      workload('a', 6),
      workload('b', 2),
    ]);
    await world.settle();
    world.ec2.limit({ instanceType: 'c6i.large' });

    world.apply(pool('a', 'c6i.large', 'new'));
    await world.advance({ seconds: 20 });
    world.apply(pool('b', 'm6i.large', 'new'));
    await world.advance({ minutes: 8 });

    expect([labelled(world, 'new').length, labelled(world, 'old').length, tainted(world)]).toEqual([2, 6, []]);
    expect(evictions(world).filter(({ path }) => path.includes('/a-'))).toEqual([]);
    expect(world.reports('DisruptionUndone').length).toBeLessThanOrEqual(4);
  });

  it("keeps to the pool's hourly cap", async () => {
    const pool = (release) =>
      general({ nodeLabels: { release }, annotations: { 'joiner.sh/max-disruptions-per-hour': '2' } });
    const world = simulate([pool('old'), onePerNode('web', 3)]);
    await world.settle();

    world.apply(pool('new'));
    await world.advance({ minutes: 58 });
    expect(labelled(world, 'old')).toHaveLength(1);

    await world.until(() => labelled(world, 'old').length === 0, { withinMinutes: 10 });
  });
});

// https://github.com/kubernetes-sigs/karpenter/issues/1842
describe('an expired node whose pod cannot leave', () => {
  const release = {
    'do-not-disrupt': (world) =>
      world.patch('Pod', nameOf(world.pods[0]), { metadata: { annotations: { 'karpenter.sh/do-not-disrupt': null } } }),
    'a PDB': (world) => world.delete('PodDisruptionBudget', 'web'),
  };

  it.each([
    ['do-not-disrupt', {}],
    ['a PDB', { terminationGracePeriod: '24h' }],
    ['a PDB', { annotations: { 'joiner.sh/expiry': 'ReplaceFirst' } }],
    ['do-not-disrupt', { annotations: { 'joiner.sh/expiry': 'ReplaceFirst' }, terminationGracePeriod: '24h' }],
  ])('for %s, in a pool with %j, gets no replacement until it can, and then one', async (blocker, pool) => {
    const guard = blocker === 'a PDB' ? [pdb('web', { maxUnavailable: 0 })] : [];
    const world = simulate([
      general({ expireAfter: '5m', ...pool }),
      deployment('web', { doNotDisrupt: guard.length === 0 }),
      ...guard,
    ]);
    await world.advance({ minutes: 8 });
    expect([world.everLaunched.length, world.pendingPods]).toEqual([1, []]);

    release[blocker](world);
    await world.advance({ minutes: 3 });

    expect([world.everLaunched.length, world.instances.length, world.pendingPods]).toEqual([2, 1, []]);
  });
});

it('repairs a node that stays unready, under its PDB while it still answers', async () => {
  const { world, before } = await oversized({
    objects: [pdb('web', { maxUnavailable: 0 })],
    settings: { nodeRepair: true },
  });
  const lastTransitionTime = new Date(world.now).toISOString();
  const conditions = [
    ...world.nodes[0].status.conditions,
    { type: 'KernelReady', status: 'False', lastTransitionTime },
  ];
  world.patch('Node', before, { status: { conditions } });

  await world.advance({ minutes: 45 });
  expect([world.everLaunched[0].state, world.pendingPods]).toEqual(['running', []]);

  world.delete('PodDisruptionBudget', 'web');
  await world.until(() => world.everLaunched[0].state === 'terminated');
  await world.settle();

  expect(world.reports('DisruptionTerminating')).toMatchObject([{ facts: { reason: 'Unhealthy' } }]);
});

it('holds a pod with a timed do-not-disrupt until its time is up', async () => {
  const { world, allow } = await oversized({ web: { doNotDisrupt: '10m' } });

  allow();
  const seconds = await world.until(() => evictions(world).length > 0);

  expect(seconds).toBeGreaterThan(9 * 60);
  expect(world.reports('DisruptionBlocked')).toMatchObject([{ facts: { code: 'DoNotDisrupt' } }]);
});

it('reports a bad budget on its pool', async () => {
  const world = simulate([general({ budgets: [{ nodes: '0', schedule: '0 0 * * sat-sun', duration: '24h' }] })]);
  await world.advance({ minutes: 2 });

  expect(conditionOf(world.get('NodePool', 'general'), 'DisruptionPolicyValid')).toMatchObject({
    status: 'False',
    message: expect.stringContaining('sat,sun'),
  });
  expect(world.reports('DisruptionPolicyProblem')).toHaveLength(1);
});

describe('a static pool', () => {
  it('follows its replicas up and down, and launches nothing for pods', async () => {
    const world = simulate([general({ replicas: 5, instanceTypes: ['m6i.large'] }), pod('huge', { cpu: '4' })]);
    await world.settle({ allowPending: true });
    expect([world.nodes.length, world.everLaunched.length]).toEqual([5, 5]);

    world.patch('NodePool', 'general', { spec: { replicas: 2 } });
    await world.advance({ minutes: 5 });
    expect([world.instances.length, world.everLaunched.length]).toEqual([2, 5]);

    world.ec2.kill(world.instances[0].id);
    await world.advance({ minutes: 5 });
    expect([world.instances.length, world.everLaunched.length]).toEqual([2, 6]);
  });

  it('rolls without ever falling below its replicas', async () => {
    const pool = (release) => general({ replicas: 2, nodeLabels: { release }, budgets: [{ nodes: '1' }] });
    const world = simulate([pool('old')]);
    await world.until(() => world.nodes.length === 2);
    await world.settle();
    let fewest = 2;
    world.checks.push(() => {
      fewest = Math.min(
        fewest,
        world.claims.filter(
          (claim) => !claim.metadata.deletionTimestamp && conditionOf(claim, 'Initialized')?.status === 'True',
        ).length,
      );
    });

    world.apply(pool('new'));
    await world.advance({ minutes: 10 });

    expect([fewest, labelled(world, 'new').length, world.nodes.length, world.everLaunched.length]).toEqual([
      2, 2, 2, 4,
    ]);
  });
});

describe('a CapacityBuffer', () => {
  const scalableRef = { apiGroup: 'apps', kind: 'Deployment', name: 'web' };
  const objects = [general({ instanceTypes: ['m6i.large'] }), deployment('web', { replicas: 2, cpu: '1500m' })];

  it('keeps room that a scale-up takes at once, fills up again, and gives it back when deleted', async () => {
    const world = simulate([...objects, capacityBuffer('spare', { scalableRef, replicas: 1 })]);
    await world.advance({ minutes: 10 });
    expect([world.nodes.length, world.everLaunched.length]).toEqual([3, 3]);
    expect(world.get('CapacityBuffer', 'spare').status).toMatchObject({
      replicas: 1,
      conditions: [{ reason: 'Resolved' }, { reason: 'FitsExistingCapacity' }],
    });

    world.scale('web', 3);
    await world.advance({ seconds: 10 });
    expect(world.pendingPods).toEqual([]);
    await world.advance({ minutes: 5 });
    expect(typesIn(world)).toHaveLength(4);

    world.delete('CapacityBuffer', 'spare');
    await world.advance({ minutes: 5 });
    expect([world.nodes.length, world.everLaunched.length]).toEqual([3, 4]);
  });

  it('says which template and strategy it follows', async () => {
    const spec = { podTemplateRef: { name: 'spare' }, replicas: 1 };
    const world = simulate([general(), podTemplate('spare'), capacityBuffer('spare', spec)]);
    await world.advance({ minutes: 2 });

    expect(world.get('CapacityBuffer', 'spare').status).toMatchObject({
      podTemplateRef: spec.podTemplateRef,
      podTemplateGeneration: 1,
      provisioningStrategy: 'buffer.x-k8s.io/active-capacity',
    });
  });

  it('says when its workload is missing', async () => {
    const world = simulate([general(), capacityBuffer('spare', { scalableRef, percentage: 50 })]);
    await world.advance({ minutes: 2 });

    expect(conditionOf(world.get('CapacityBuffer', 'spare'), 'ReadyForProvisioning')).toMatchObject({
      status: 'False',
      reason: 'ScalableRefNotFound',
    });
  });
});
