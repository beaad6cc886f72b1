import { expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { claimingWorkload } from '../../sandbox/seeds/accelerators.ts';
import { deployment, nodePool } from '../builders/index.ts';

const instanceTypes = ['m6i.large', 'g4dn.xlarge', 'g4dn.12xlarge'];
const pool = (options = {}) => nodePool('gpus', { consolidateAfter: '0s', budgets: [{ nodes: '100%' }], ...options });
const alive = (world) => world.ec2.alive.map(({ spec }) => spec.name).sort();

it('is Initialized only once its devices are published', async () => {
  const world = simulate([pool(), ...claimingWorkload('infer', 1)], {
    instanceTypes,
    nodes: { quirks: () => ({ noDevices: true }) },
  });
  await world.advance({ minutes: 4 });

  expect(alive(world)).toEqual(['g4dn.xlarge']);
  expect(world.claims[0].status.conditions.find(({ type }) => type === 'Initialized')).toMatchObject({
    status: 'Unknown',
    reason: 'ResourceNotRegistered',
  });
});

it('moves pods with claims, for price and for drift, only to nodes with free devices', async () => {
  const world = simulate(
    [pool({ instanceTypes: ['g4dn.12xlarge'] }), ...claimingWorkload('infer', 2), deployment('web')],
    { instanceTypes },
  );
  await world.settle();
  expect(alive(world)).toEqual(['g4dn.12xlarge']);

  world.apply(pool({ instanceTypes }));
  await world.advance({ minutes: 5 });
  expect(alive(world)).toEqual(['g4dn.xlarge', 'g4dn.xlarge']);

  world.apply(pool({ instanceTypes, nodeLabels: { edition: 'two' } }));
  await world.advance({ minutes: 10 });
  await world.settle();
  expect([alive(world), world.everLaunched.length]).toEqual([['g4dn.xlarge', 'g4dn.xlarge'], 5]);
});

it('remembers what a node published, for a selector that the catalog cannot answer', async () => {
  const [deviceClass, template, workload] = claimingWorkload('picky', 1);
  const expression = "device.attributes['gpu.nvidia.com'].driverVersion.major() >= 580";
  Object(template.spec).spec.devices.requests[0].exactly.selectors = [{ cel: { expression } }];
  const world = simulate([pool(), deviceClass, template, workload], { instanceTypes });
  await world.advance({ minutes: 2 });
  expect([world.everLaunched, world.reports('FailedScheduling').at(-1).facts.code]).toEqual([[], 'DeviceMismatch']);

  world.scale('picky', 0);
  world.apply(...claimingWorkload('infer', 1));
  await world.settle();
  world.scale('infer', 0);
  await world.until(() => world.nodes.length === 0);
  world.scale('picky', 1);
  await world.settle();
  expect(alive(world)).toEqual(['g4dn.xlarge']);
});

it('asks a cluster that uses neither devices nor gangs for none of their objects', async () => {
  const world = simulate([pool(), deployment('web')], { instanceTypes });
  await world.settle();
  expect(world.calls('kube:*').filter(({ path }) => /resource\.k8s\.io|podgroups/.test(path))).toEqual([]);
});
