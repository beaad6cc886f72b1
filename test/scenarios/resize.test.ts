import { expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { ec2NodeClass, nodePool } from '../builders/karpenter.ts';
import { deployment, pdb } from '../builders/workloads.ts';

async function withDeferredResize(neighbour = {}, ...more) {
  const pool = nodePool('general', {
    requirements: [{ key: 'node.kubernetes.io/instance-type', operator: 'In', values: ['m6i.xlarge'] }],
  });
  const world = simulate([
    ec2NodeClass(),
    pool,
    deployment('db', { cpu: 1 }),
    deployment('web', { replicas: 2, cpu: 1, ...neighbour }),
    ...more,
  ]);
  await world.settle();
  const { metadata, spec, status } = world.pods.find((pod) => pod.metadata.labels.app === 'db');
  const deferred = {
    type: 'PodResizePending',
    status: 'True',
    reason: 'Deferred',
    lastTransitionTime: new Date(world.now).toISOString(),
  };
  world.store.pods.patch(metadata, {
    spec: { containers: [{ ...spec.containers[0], resources: { requests: { cpu: '2500m' } } }] },
  });
  world.store.pods.patch(metadata, { status: { conditions: [...status.conditions, deferred] } }, 'status');
  const beside = () =>
    world.pods
      .filter((pod) => pod.spec.nodeName === spec.nodeName)
      .map((pod) => pod.metadata.labels.app)
      .sort();
  return { world, beside };
}

it('makes room for a deferred resize by moving as few pods as it takes, to a node that is bought first', async () => {
  const { world, beside } = await withDeferredResize();
  await world.until(() => world.reports('EvictedForResize').length > 0, { withinMinutes: 3 });
  expect(world.reports('Initialized')).toHaveLength(2);
  await world.advance({ minutes: 3 });
  expect([beside(), world.pendingPods, world.everLaunched.length]).toEqual([['db', 'web'], [], 2]);
  expect(world.reports('EvictedForResize')).toHaveLength(1);
});

it.each([
  ['do-not-disrupt', [{ annotations: { 'karpenter.sh/do-not-disrupt': 'true' } }]],
  ['PodDisruptionBudget', [{}, pdb('web', { maxUnavailable: 0 })]],
])('says why not, and buys nothing, when %s holds them', async (cause, objects) => {
  const { world, beside } = await withDeferredResize(...objects);
  await world.advance({ minutes: 3 });
  expect(world.reports('ResizeBlocked')[0].message).toContain(cause);
  expect([beside(), world.everLaunched.length]).toEqual([['db', 'web', 'web'], 1]);
});
