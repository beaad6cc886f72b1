import { describe, expect, it } from 'vitest';
import { DISCOVERY_TAGS } from '../../sandbox/aws/region.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { deployment, nodePool, statefulSet } from '../builders/index.ts';
import { killKubelets, running, serving, settled, smallNodes, web } from './service-world.ts';

const ZONE = 'topology.kubernetes.io/zone';
const DEAD = 'us-east-1a';
const zonesOf = (instances) => [...new Set(instances.map(({ zone }) => zone.name))];

async function withDeadZone(objects) {
  const fault = { isOn: false };
  const quirks = ({ zone }) => ({ neverRegisters: fault.isOn && zone.name === DEAD });
  const world = await settled([smallNodes(), ...objects], { nodes: { quirks } });
  fault.isOn = true;
  killKubelets(
    world,
    world.instances.filter(({ zone }) => zone.name === DEAD),
  );
  const before = world.everLaunched.length;
  return { world, fault, launched: () => world.everLaunched.slice(before) };
}

describe('a dead zone', () => {
  const preferred = [
    { weight: 100, preference: { matchExpressions: [{ key: ZONE, operator: 'In', values: [DEAD] }] } },
  ];

  it.each([
    ['no rules', web(12)],
    ['a soft spread', web(12, { spread: [{ topologyKey: ZONE, whenUnsatisfiable: 'ScheduleAnyway' }] })],
    [
      'a preference for it',
      web(6, { affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: preferred } } }),
    ],
    ['a StatefulSet', statefulSet('db', { replicas: 3, cpu: '1' })],
    ['a toleration for everything', web(6, { tolerations: [{ operator: 'Exists' }] })],
    ['a toleration that sends them back', web(6, { tolerations: [{ operator: 'Exists', effect: 'NoSchedule' }] })],
  ])('is left within 15 minutes by pods with %s', async (_, workload) => {
    const { world, launched } = await withDeadZone([workload]);
    await world.advance({ minutes: 15 });

    expect(serving(world)).toBe(workload.spec.replicas);
    expect(zonesOf(launched())).toEqual(expect.not.arrayContaining([DEAD]));
    expect(launched()).not.toEqual([]);
    expect(world.reports('PlaceAvoided')).toContainEqual(
      expect.objectContaining({ facts: expect.objectContaining({ value: DEAD }) }),
    );
  });

  it('that had no nodes is found out, and is tried again later', async () => {
    const { world, fault, launched } = await withDeadZone([]);
    world.apply(web(6));
    await world.until(() => serving(world) === 6, { withinMinutes: 12 });
    expect(zonesOf(launched())).toEqual([DEAD, 'us-east-1b']);

    fault.isOn = false;
    await world.advance({ minutes: 20 });
    world.scale('web', 9);
    await world.settle();
    expect(zonesOf(launched().slice(-1))).toEqual([DEAD]);
  });

  it.each([1, 9])('is tried a machine at a time for %i pods that can run nowhere else', async (replicas) => {
    const { world, launched } = await withDeadZone([web(replicas, { nodeSelector: { [ZONE]: DEAD } })]);
    await world.advance({ minutes: 40 });
    const before = launched().length;
    await world.advance({ minutes: 80 });

    const tries = launched().slice(before);
    const gaps = tries.slice(1).map(({ launchedAt }, index) => (launchedAt - tries[index].launchedAt) / 60_000);
    expect(zonesOf(tries)).toEqual([DEAD]);
    expect(Math.min(...gaps)).toBeGreaterThan(7);
    expect(Math.max(...gaps)).toBeLessThan(14);
  });

  it.each([1, 2, 7])('runs such pods within 15 minutes of mending just after try %i', async (tries) => {
    const { world, fault, launched } = await withDeadZone([
      web(9, { nodeSelector: { [ZONE]: DEAD } }),
      deployment('api', { nodeSelector: { [ZONE]: 'us-east-1b' } }),
    ]);
    const rounds = () =>
      new Set(
        launched()
          .filter(({ zone }) => zone.name === DEAD)
          .map(({ launchedAt }) => Math.round(launchedAt / 60_000)),
      ).size;
    await world.until(() => rounds() >= tries, { withinMinutes: 300 });
    await world.advance({ seconds: 45 });
    fault.isOn = false;
    await world.advance({ minutes: 15 });

    expect(serving(world, 'web')).toBe(9);
  });
});

it('leaves a family of types whose machines do not join', async () => {
  const world = simulate([nodePool('general'), web(2)], {
    shortcut: true,
    instanceTypes: ['c6i.large', 'c6i.xlarge', 'r6i.xlarge'],
    nodes: { quirks: ({ spec }) => ({ neverRegisters: spec.name.startsWith('c6i') }) },
  });
  await world.until(() => serving(world) === 2, { withinMinutes: 12 });

  expect(world.everLaunched.map(({ spec }) => spec.name)).toEqual(['c6i.large', 'r6i.xlarge']);
});

it("uses a zone's other subnet when machines do not join in one", async () => {
  const world = simulate([smallNodes({ zones: [DEAD] }), web(1)], {
    shortcut: true,
    nodes: { quirks: ({ subnet }) => ({ neverRegisters: subnet.SubnetId !== 'subnet-small' }) },
  });
  world.ec2.addSubnet({ id: 'subnet-small', zone: DEAD, tags: DISCOVERY_TAGS, freeAddresses: 100 });
  await world.until(() => serving(world) === 1, { withinMinutes: 17 });

  expect(new Set(world.everLaunched.map(({ subnet }) => subnet)).size).toBe(2);
});

describe('dead nodes', () => {
  it('go by default, and do not hold the budget of their pool', async () => {
    const world = await settled([smallNodes(), deployment('web', { replicas: 12, onePer: 'kubernetes.io/hostname' })]);
    const dead = world.instances.slice(0, 3);
    killKubelets(world, dead);
    await world.advance({ minutes: 1 });
    world.scale('web', 1);
    await world.advance({ minutes: 45 });

    expect([running(dead), world.instances.length, serving(world)]).toEqual([[], 1, 1]);
  });

  it('do not keep a pool at its limit while pods wait, however many they are', async () => {
    const world = await settled([smallNodes({ limits: { cpu: 8 } }), web(12)]);
    killKubelets(world, world.instances.slice(0, 3));
    await world.advance({ minutes: 15 });

    expect(serving(world)).toBe(12);
  });
});

describe('a zonal shift', () => {
  async function shifted(shift) {
    const world = simulate([smallNodes(), web(3)], { instanceTypes: ['m6i.large'] });
    const { eks, arc, ec2 } = world.aws;
    eks.clusters.set('sandbox', { ...eks.clusters.get('sandbox'), zonalShift: true });
    await world.settle();
    arc.shifts.set('sandbox', [{ zoneId: ec2.zones.find(({ name }) => name === DEAD).id, ...shift(world) }]);
    await world.advance({ minutes: 2 });
    return world;
  }

  it('closes its zone to launches and moves until it expires', async () => {
    const world = await shifted(({ now }) => ({ expiresAt: now + 8 * 60_000 }));
    const old = world.instances;
    world.scale('web', 6);
    world.ec2.publicImages.release();
    await world.advance({ minutes: 5 });
    expect(zonesOf(world.instances)).toEqual([DEAD, 'us-east-1b']);
    expect([running(old), world.instances.filter(({ zone }) => zone.name === DEAD)]).toEqual([old, old]);

    await world.until(() => running(old).length === 0);
  });

  it.each([
    ['is followed when AWS starts it', {}, 'us-east-1b'],
    ['is passed over while it is not applied', { applied: false }, DEAD],
  ])('%s', async (_, shift, zone) => {
    const world = await shifted(() => shift);
    world.scale('web', 6);
    await world.settle();

    expect(world.instances[1].zone.name).toBe(zone);
  });

  it('that cannot be read stops no launch, and is named', async () => {
    const world = simulate([smallNodes(), web(3)], { instanceTypes: ['m6i.large'] });
    world.aws.eks.clusters.set('sandbox', { ...world.aws.eks.clusters.get('sandbox'), zonalShift: true });
    world.fail('arc-zonal-shift:*', { code: 'AccessDeniedException', status: 403 });
    await world.settle();

    expect(world.reports('NodeClassWarning')[0].message).toContain('arc-zonal-shift:GetManagedResource');
  });
});
