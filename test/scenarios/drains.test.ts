import { expect, it } from 'vitest';
import { deployment, nodePool, pdb } from '../builders/index.ts';
import { oversized, typesIn } from './disruption-world.ts';
import {
  BAD_EDIT,
  CRASHES_ON_BAD_EDIT,
  hasBadEdit,
  problemsOf,
  running,
  serving,
  settled,
  smallNodes,
  watchService,
  web,
} from './service-world.ts';

const slow = { annotations: { 'sandbox.joiner.sh/start-after': '20s' } };
const tolerations = [{ operator: 'Exists', effect: 'NoSchedule' }];

/** Ready pods on machines that run. Kubernetes calls a pod Ready for a while after its machine has gone. */
function watchLiving(world) {
  const isUp = ({ spec }) =>
    world.instances.some((each) => each.state === 'running' && each.privateDnsName === spec.nodeName);
  let fewest = Number.POSITIVE_INFINITY;
  world.checks.push(() => {
    fewest = Math.min(fewest, serving({ pods: world.pods.filter(isUp) }));
  });
  return () => fewest;
}

it('leaves a workload of two replicas a Ready pod, with no PDB', async () => {
  const { world, allow } = await oversized({ web: { replicas: 2, cpu: '500m', ...slow } });
  const fewest = watchService(world);
  allow();
  await world.advance({ minutes: 4 });

  expect([typesIn(world), fewest(), serving(world)]).toEqual([['c6i.large'], 1, 2]);
});

// https://github.com/kubernetes-sigs/karpenter/issues/1894
it.each([2, 1])('keeps to a PDB of %i for pods that tolerate the taint', async (minAvailable) => {
  const { world, allow } = await oversized({
    web: { replicas: 2, cpu: '500m', tolerations, ...slow },
    objects: [pdb('web', { minAvailable })],
  });
  const fewest = watchLiving(world);
  allow();
  await world.advance({ minutes: 6 });

  expect(fewest()).toBe(minAvailable);
});

it.each([
  { replicas: 3, budgets: [pdb('web', { maxUnavailable: 1 })], least: 2 },
  { replicas: 6, budgets: [pdb('web', { maxUnavailable: 1 })], least: 5 },
  { replicas: 6, budgets: [pdb('web', { minAvailable: '50%' })], least: 3 },
  { replicas: 3, budgets: [], least: 1 },
])(
  'keeps $least of $replicas pods when their successors turn Ready on machines that are ending',
  async ({ replicas, budgets, least }) => {
    const world = await settled([smallNodes(), deployment('web', { replicas, cpu: 1, tolerations }), ...budgets]);
    const old = world.instances;
    const fewest = watchLiving(world);
    for (const { metadata } of world.claims) world.delete('NodeClaim', metadata.name);
    await world.settle();

    expect([fewest(), running(old), serving(world)]).toEqual([least, [], replicas]);
  },
);

it('ends a broken node that unready pods keep coming back to, although their PDB allows no eviction', async () => {
  const agent = deployment('agent', { replicas: 1, cpu: '100m', tolerations });
  const world = await settled([smallNodes(), web(3), agent, pdb('agent', { minAvailable: 2 })], CRASHES_ON_BAD_EDIT);
  world.patch('EC2NodeClass', 'default', BAD_EDIT);
  world.scale('web', 5);
  await world.advance({ minutes: 2 });
  world.scale('agent', 2);
  await world.advance({ minutes: 15 });
  expect(serving(world, 'agent')).toBe(1);

  world.patch('EC2NodeClass', 'default', { spec: { userData: null } });
  await world.advance({ minutes: 10 });
  expect([running(world.everLaunched.filter(hasBadEdit)), serving(world, 'agent')]).toEqual([[], 2]);
});

it.each([400, 403])(
  'passes on the words of a webhook that refuses an eviction with %i, and then alarms',
  async (status) => {
    const world = await settled([nodePool('general'), deployment('web')]);
    world.fail('kube:create pods/eviction', {
      status,
      code: 'admission webhook "guard.example.com" denied the request',
    });
    world.delete('NodeClaim', world.claims[0].metadata.name);

    await world.advance({ minutes: 2 });
    expect(world.reports('FailedDraining')[0].message).toContain('guard.example.com');
    expect(await problemsOf(world)).toBe('');

    await world.advance({ minutes: 15 });
    expect(await problemsOf(world)).toContain('guard.example.com');
    expect(world.reports('Stalled')[0].message).toContain('guard.example.com');
  },
);
