import { describe, expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import {
  daemonSet,
  deployment,
  limitRange,
  nodePool,
  statefulSet,
  storageClass,
  volumeClaim,
} from '../builders/index.ts';

const limited = () => [
  nodePool('general', { limits: { nodes: 3 } }),
  deployment('web', { onePer: 'kubernetes.io/hostname' }),
];
const FEW = { instanceTypes: ['m6i.large', 'c6i.4xlarge', 'c6i.8xlarge'] };

describe('a limit on nodes', () => {
  it('holds as a workload grows, and the pods left over are told so', async () => {
    const world = simulate(limited(), FEW);
    for (const replicas of [1, 2, 5]) {
      world.scale('web', replicas);
      await world.advance({ seconds: 5 });
    }
    await world.settle({ allowPending: true });

    const told = world.list('Event').filter(({ message }) => message.includes('limit of 3 nodes'));
    expect([world.claims.length, world.everLaunched.length, world.pendingPods.length]).toEqual([3, 3, 2]);
    expect(told.map(({ involvedObject }) => involvedObject.name)).toEqual(expect.arrayContaining(world.pendingPods));
  });

  it('holds when invocations overlap', async () => {
    const world = simulate(limited(), FEW);
    await world.settle();
    world.inject('kube:create nodeclaims', { delayMs: 8000 });
    world.scale('web', 5);
    for (let wake = 0; wake < 10; wake++) {
      world.send('provision', { version: 1, type: 'wake', cluster: 'sandbox' });
      await world.advance({ seconds: 1 });
    }
    await world.settle({ allowPending: true });

    const passes = world.hub.lambdas.get('provision').invocations;
    expect(passes.some((a) => passes.some((b) => a.startedAt < b.startedAt && b.startedAt < a.endedAt))).toBe(true);
    expect([world.calls('kube:create nodeclaims').length, world.pendingPods.length, world.deadLetters]).toEqual([
      3,
      2,
      [],
    ]);
  });
});

it('buys a node that is large enough the first time, when a LimitRange gives a daemon its requests', async () => {
  const world = simulate(
    [
      nodePool('general', { instanceTypes: ['c6i.4xlarge', 'c6i.8xlarge'] }),
      limitRange('defaults', { cpu: '1' }, { namespace: 'agents' }),
      daemonSet('bare', { namespace: 'agents', spec: { containers: [{ name: 'main', image: 'pause' }] } }),
      daemonSet('rest', { cpu: '630m' }),
      deployment('web', { cpu: 15 }),
    ],
    FEW,
  );
  await world.settle();

  expect(world.everLaunched.map(({ spec }) => spec.name)).toEqual(['c6i.8xlarge']);
});

it('runs every pod when nodes can attach fewer volumes than their type should, and does not pack them back', async () => {
  const claim = { metadata: { name: 'data' }, spec: volumeClaim('data', { storageClassName: 'ebs' }).spec };
  const workloadSpec = { podManagementPolicy: 'Parallel', volumeClaimTemplates: [claim] };
  const world = simulate(
    [
      nodePool('general', { instanceTypes: ['m6i.large'], zones: ['us-east-1a'] }),
      storageClass('ebs'),
      statefulSet('db', { replicas: 20, cpu: '10m', workloadSpec }),
    ],
    { ...FEW, nodes: { quirks: () => ({ ebsVolumes: 5 }) } },
  );
  await world.settle();
  await world.advance({ minutes: 8 });

  expect([world.nodes.length, world.everLaunched.length, world.pendingPods]).toEqual([4, 4, []]);
});
