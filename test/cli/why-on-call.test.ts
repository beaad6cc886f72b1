import { describe, expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { deployment, nodePool, pdb, pod, statefulSet } from '../builders/index.ts';
import { FEW_TYPES, general, nameOf } from '../scenarios/disruption-world.ts';
import { runJoinerIn } from '../scenarios/operator-world.ts';
import { runJoiner } from './run-joiner.ts';

const HOST = 'kubernetes.io/hostname';
const GPU = 'nvidia.com/gpu';

describe('joiner why, in a running cluster', async () => {
  const world = simulate(
    [
      general({ limits: { nodes: 3 }, instanceTypes: ['c6i.large'] }),
      deployment('web', { replicas: 4, cpu: '1', onePer: HOST }),
      statefulSet('db', { replicas: 1 }),
      pdb('db', { maxUnavailable: 0 }),
      pod('batch', { spec: { schedulerName: 'volcano' } }),
    ],
    { instanceTypes: FEW_TYPES, shortcut: true },
  );
  await world.settle({ allowPending: true });
  const why = async (...args) => (await runJoinerIn(world, ['why', ...args, '--offline', '-o', 'json'])).json();

  it('answers for a Deployment with the pod of it that waits', async () => {
    expect(await why('deployment.apps/web')).toMatchObject({
      code: 'LimitReached',
      reason: expect.stringMatching(/^Of 4 wanted, 3 Ready and 1 without a node\. Pod web-/),
      holder: { kind: 'NodePool', name: 'general' },
    });
  });

  it('says that a healthy StatefulSet holds its node', async () => {
    expect(await why('sts', 'db')).toMatchObject({
      code: 'Running',
      holder: { kind: 'PodDisruptionBudget', name: 'db' },
    });
  });

  it('names the kind that was meant', async () => {
    expect((await runJoinerIn(world, ['why', 'deploy', 'db', '--offline'])).stderr).toContain(
      'joiner why statefulset db',
    );
  });

  it('says why a pool does not grow', async () => {
    expect(await why('nodepool', 'general')).toMatchObject({
      code: 'LimitReached',
      reason: expect.stringMatching(/^It has 3 nodes, at \$0\.2550 an hour\. Pods that it turns away: 1\./),
    });
  });

  it('does not promise a node to a pod that no scheduler has tried', async () => {
    expect(await why('pod', 'batch')).toMatchObject({ code: 'NotTried', reason: expect.stringContaining('volcano') });
  });

  it('says that a node is cordoned, and how to go on', async () => {
    const name = nameOf(world.nodes[0]);
    world.patch('Node', name, { spec: { unschedulable: true } });
    expect(await why('node', name)).toMatchObject({
      reason: expect.stringMatching(/^It is cordoned/),
      change: expect.stringContaining(`kubectl uncordon ${name}`),
    });
  });

  it('says why a pool does not shrink, once nothing waits', async () => {
    world.scale('web', 3);
    await world.advance({ minutes: 2 });
    expect((await why('pool', 'general')).reason).toMatch(/Why they stay: 2 \w+, 1 PodDisruptionBudget\./);
  });
});

describe('joiner why, for a Job whose pod asks for a GPU', () => {
  const job = (resource = GPU) => ({
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: 'train' },
    spec: {
      template: {
        spec: { containers: [{ name: 'main', image: 'train', resources: { limits: { cpu: '1', [resource]: 1 } } }] },
      },
    },
  });
  const plain = nodePool('general', { instanceTypes: FEW_TYPES });
  const gpus = (options) => nodePool('gpu', { instanceTypes: ['g4dn.xlarge'], ...options });
  const why = async (...stdin) => (await runJoiner(['why', 'job', 'train', '-f', '-', '-o', 'json'], { stdin })).json();

  it('says that no pool has one, and names a type that does', async () => {
    expect(await why(plain, job())).toMatchObject({
      code: 'NoPoolOffersResource',
      change: expect.stringMatching(/such as g\w+\.\w+\.$/),
    });
  });

  it('speaks of the pool that has GPUs, and not of one that has none', async () => {
    expect(await why(plain, gpus({ taints: [{ key: GPU, effect: 'NoSchedule' }] }), job())).toMatchObject({
      code: 'UntoleratedTaint',
      holder: { name: 'gpu' },
    });
    expect(await why(plain, gpus({ limits: { cpu: 1 } }), job())).toMatchObject({
      code: 'LimitReached',
      holder: { name: 'gpu' },
    });
  });

  it('notices a slip in the name of the resource', async () => {
    expect((await why(plain, gpus(), job('nvidia.com/gpus'))).reason).toContain('Did you mean "nvidia.com/gpu"?');
  });
});

it('shows how far a rollout has got, with a time left that comes about true', async () => {
  const pool = (labels) => general({ budgets: [{ nodes: '1' }], nodeLabels: labels });
  const world = simulate([pool({}), deployment('web', { replicas: 6, cpu: '1', onePer: HOST })], {
    instanceTypes: FEW_TYPES,
    shortcut: true,
  });
  await world.settle();
  const status = async () => (await runJoinerIn(world, ['status', '-o', 'json'])).json().clusters[0].rollouts;
  expect(await status()).toEqual([]);

  world.apply(pool({ release: 'next' }));
  await world.until(() => world.reports('Terminated').length === 3, { withinMinutes: 30 });
  const [progress] = await status();
  expect(progress).toEqual({ pool: 'general', replaced: 3, left: 3, secondsLeft: expect.any(Number) });
  expect((await runJoinerIn(world, ['status'])).stdout).toMatch(
    /NodePool general has replaced 3 of 6 drifted nodes\. About \d+m is left/,
  );
  const tookSeconds = await world.until(() => world.reports('Terminated').length === 5, { withinMinutes: 30 });
  expect(Math.abs(progress.secondsLeft / (tookSeconds * 1.5) - 1)).toBeLessThan(0.25);

  await runJoinerIn(world, ['pause', '--disruption']);
  await world.advance({ minutes: 1 });
  expect(await status()).toEqual([{ pool: 'general', replaced: 5, left: 1, heldBy: 'Paused' }]);
});
