import { describe, expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { CAPACITY_TERMS } from '../../sandbox/seeds/capacity-terms.ts';
import { runSeed } from '../../sandbox/seeds/run-seed.ts';
import { deployment, ec2NodeClass, nodePool } from '../builders/index.ts';

const TYPES = ['c6i.large', 'c6i.xlarge', 'c6i.4xlarge'];
const EITHER = ['spot', 'on-demand'];
const apart = (replicas, options = {}) =>
  deployment('web', { replicas, cpu: 1, onePer: 'kubernetes.io/hostname', ...options });
const staying = (world) =>
  world.instances.filter(({ id }) =>
    world.claims.some(({ metadata, status }) => !metadata.deletionTimestamp && status?.providerID?.endsWith(id)),
  );
const zonesOf = (world) => new Set(staying(world).map(({ zone }) => zone.name));
const vcpus = (instances) => instances.reduce((sum, { spec }) => sum + spec.vcpus, 0);
const shareOf = (world) =>
  vcpus(staying(world).filter(({ capacityType }) => capacityType !== 'spot')) / vcpus(staying(world));

async function settled(annotations, objects, pool = {}, options = {}) {
  const world = simulate([nodePool('general', { annotations, budgets: [{ nodes: '100%' }], ...pool }), ...objects], {
    instanceTypes: TYPES,
    ...options,
  });
  await world.advance({ seconds: 5 });
  await world.settle();
  return world;
}

describe('a floor', () => {
  it('is spread over zones, counts the nodes of pods, and shrinks back to the cheapest nodes', async () => {
    const world = await settled({ 'joiner.sh/min-nodes': '3' }, [apart(2, { cpu: 12 })]);
    expect([world.everLaunched.length, zonesOf(world).size]).toEqual([3, 3]);

    world.checks.push(() => expect(zonesOf(world).size).toBe(3));
    world.scale('web', 0);
    await world.advance({ minutes: 6 });
    expect(world.instances.map(({ spec }) => spec.name)).toEqual(Array(3).fill('c6i.large'));

    world.patch('NodePool', 'general', { spec: { template: { metadata: { labels: { edition: '2' } } } } });
    await world.advance({ minutes: 6 });
    expect(world.nodes.map(({ metadata }) => metadata.labels.edition)).toEqual(['2', '2', '2']);
    expect(world.everLaunched).toHaveLength(8);
  });

  it('is not left to a dead node for the half hour that repair waits', async () => {
    const world = await settled({ 'joiner.sh/min-nodes': '2' }, []);
    const [{ id }] = world.instances;
    world.machines.kubelets.get(id).die();
    await world.advance({ minutes: 10 });

    expect(world.instances.map((each) => each.id)).not.toContain(id);
    expect([world.everLaunched.length, zonesOf(world).size]).toEqual([3, 2]);
  });

  it('is kept in the other zones while one has nothing to sell', async () => {
    const world = simulate([nodePool('general', { annotations: { 'joiner.sh/min-nodes': '3' } })], {
      instanceTypes: TYPES,
    });
    world.ec2.limit({ zone: 'us-east-1a' });
    await world.until(() => world.nodes.length === 3, { withinMinutes: 2 });
    expect([...zonesOf(world)].sort()).toEqual(['us-east-1b', 'us-east-1c']);
  });
});

describe('a share of on-demand', () => {
  it('holds through launches, interruptions and consolidation', async () => {
    const world = await settled({ 'joiner.sh/min-on-demand': '30%' }, [apart(6)], { capacityTypes: EITHER });
    expect(shareOf(world)).toBe(1 / 3);
    await world.advance({ minutes: 3 });
    expect(world.everLaunched).toHaveLength(6);

    for (const capacityType of EITHER) {
      world.ec2.kill(staying(world).find((each) => each.capacityType === capacityType).id);
      await world.advance({ seconds: 5 });
      await world.settle();
      expect(shareOf(world)).toBeGreaterThanOrEqual(0.3);
    }
    world.checks.push(() => expect(shareOf(world)).toBeGreaterThanOrEqual(0.3));
    world.scale('web', 2);
    await world.advance({ minutes: 6 });
    expect(world.instances.map(({ capacityType }) => capacityType).sort()).toEqual(['on-demand', 'spot']);
  });

  it('is restored when it is first asked for, and never at the cost of a pod that needs spot', async () => {
    const needsSpot = deployment('batch', { cpu: 1.5, nodeSelector: { 'karpenter.sh/capacity-type': 'spot' } });
    const world = await settled({}, [apart(2), needsSpot], { capacityTypes: EITHER, instanceTypes: ['c6i.large'] });
    world.patch('NodePool', 'general', { metadata: { annotations: { 'joiner.sh/min-on-demand': '100%' } } });
    await world.advance({ minutes: 6 });
    expect([shareOf(world), world.everLaunched.length, world.pendingPods]).toEqual([2 / 3, 5, []]);
  });
});

it('stops at a ceiling over all pools, and evicts nothing when it is lowered', async () => {
  const inPool = (name) => deployment(name, { replicas: 3, cpu: 1.5, nodeSelector: { 'karpenter.sh/nodepool': name } });
  const world = simulate(
    ['a', 'b'].flatMap((name) => [nodePool(name), inPool(name)]),
    { instanceTypes: TYPES, settings: { maxCpu: 8 } },
  );
  world.checks.push(() => expect(vcpus(world.everLaunched)).toBeLessThanOrEqual(8));
  await world.advance({ minutes: 2 });
  expect(world.pendingPods).toHaveLength(2);
  expect(world.reports('FailedScheduling').at(-1).message).toBe(
    'The cluster has used or planned 8 of its maxCpu of 8, and this needs 2 more.',
  );

  world.configure({ settings: { maxCpu: 2 } });
  await world.advance({ minutes: 3 });
  expect([world.pendingPods.length, world.reports('Evicted')]).toEqual([2, []]);
});

it("sizes each node's disk for its type and its pods", async () => {
  const nodeClass = ec2NodeClass('default', {
    annotations: { 'joiner.sh/disk': '{ perCpu: 4Gi, fitPods: true, max: 300Gi }' },
  });
  const scratch = (name, size) => deployment(name, { cpu: 1.5, requests: { 'ephemeral-storage': size } });
  const world = await settled({}, [nodeClass, deployment('small', { cpu: 1.5 })], { consolidateAfter: 'Never' });
  for (const each of [scratch('scratch', '100Gi'), scratch('huge', '250Gi'), deployment('wide', { cpu: 15 })]) {
    world.apply(each);
    await world.settle({ quietSeconds: 2 });
  }
  expect(world.everLaunched.map(({ launchedWith }) => launchedWith.BlockDeviceMappings[0].Ebs.VolumeSize)).toEqual([
    20, 140, 300, 64,
  ]);
});

it.each([100, 101])('seed %i keeps every invariant with all of the terms at once', async (seed) => {
  const { failure } = await runSeed(seed, {
    shortcut: true,
    with: [...Object.keys(CAPACITY_TERMS), 'crashes after calls'],
  });
  expect(failure).toBeUndefined();
});
