import { setImmediate } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { deployment, nodePool } from '../builders/index.ts';
import { runJoiner } from '../cli/run-joiner.ts';

const COST = 'controller.kubernetes.io/pod-deletion-cost';
const emptying = (world) =>
  world.nodes.filter(({ spec }) => spec.taints?.some(({ key }) => key === 'joiner.sh/emptying'));
const costsOf = (world, app) =>
  world.pods.filter(({ metadata }) => metadata.labels.app === app).map(({ metadata }) => metadata.annotations?.[COST]);

/** Nodes of seven pods, and a small workload that changes every half minute. */
async function busyWorld(annotations = {}) {
  const world = simulate(
    [
      nodePool('general', { instanceTypes: ['m6i.2xlarge'] }),
      deployment('web', { replicas: 40, cpu: 1, annotations }),
      deployment('tick', { cpu: 0.01, memory: '1Mi' }),
    ],
    { shortcut: true },
  );
  await world.settle();

  for (let count = 0; count < 8; count++) {
    world.scale('tick', 2 - (count % 2));
    await world.advance({ seconds: 30 });
  }
  return { world };
}

it('has a scale-down take its pods from the nodes that are to empty, and takes its marks off once the cluster is steady', async () => {
  const { world } = await busyWorld();
  const marked = emptying(world).map(({ metadata }) => metadata.name);
  const before = world.pods.filter(({ metadata }) => metadata.labels.app === 'web');
  world.scale('web', 37);
  await world.advance({ seconds: 0.2 });
  const taken = before.filter(
    ({ metadata }) => !world.get('Pod', metadata.name) || world.get('Pod', metadata.name).metadata.deletionTimestamp,
  );
  expect(taken.map(({ spec }) => marked.includes(spec.nodeName))).toEqual([true, true, true]);

  await world.advance({ minutes: 8 });
  expect([emptying(world), new Set(costsOf(world, 'web'))]).toEqual([[], new Set([undefined])]);
});

it("never replaces a user's own deletion cost", async () => {
  const { world } = await busyWorld({ [COST]: '0' });
  expect(emptying(world).length).toBeGreaterThan(0);
  expect(new Set(costsOf(world, 'web'))).toEqual(new Set(['0']));
});

it('leaves no mark behind on release', async () => {
  const { world } = await busyWorld();
  expect(costsOf(world, 'web')).toContain('-4713');
  const running = runJoiner(['release'], { outside: { connect: () => world.endpoint.inside, clock: world.hub.clock } });
  const waiting = Symbol();
  while ((await Promise.race([running, setImmediate(waiting)])) === waiting) await world.advance({ seconds: 0.5 });
  await world.advance({ minutes: 1 });
  expect([(await running).code, emptying(world), new Set(costsOf(world, 'web'))]).toEqual([
    0,
    [],
    new Set([undefined]),
  ]);
});

it('prefers a newer generation that costs a little more', async () => {
  const world = simulate(
    [nodePool('general', { instanceTypes: ['m5a.large', 'm6a.large', 'm7a.large'] }), deployment('web')],
    { instanceTypes: ['m5a.large', 'm6a.large', 'm7a.large'] },
  );
  await world.settle();
  expect(world.everLaunched.map(({ spec }) => spec.name)).toEqual(['m6a.large']);
});

describe('a pool whose workloads change every few minutes', () => {
  /** Fourteen nodes, each with a pod of `web` and one of `filler`. */
  async function changingWorld() {
    const apart = (app) => ({
      podAntiAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: [
          { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app } } },
        ],
      },
    });
    const world = simulate(
      [
        nodePool('general', { instanceTypes: ['m6i.large'], consolidateAfter: '0s' }),
        deployment('web', { replicas: 14, cpu: 0.8 }),
        deployment('filler', { replicas: 14, cpu: 0.8, affinity: apart('filler') }),
        deployment('tick', { cpu: 0.01, memory: '1Mi' }),
      ],
      { shortcut: true },
    );
    for (let count = 0; count < 5; count++) {
      await world.advance({ minutes: 2 });
      world.scale('tick', 2 - (count % 2));
    }
    return { world, evictions: () => world.calls('kube:create pods/eviction').length };
  }

  it('moves no pod for a little waste, even after the changes have paused', async () => {
    const { world, evictions } = await changingWorld();
    world.scale('filler', 12);
    await world.advance({ minutes: 40 });
    expect([world.nodes.length, evictions()]).toEqual([14, 0]);
  });

  it('moves pods once much waste has lasted', async () => {
    const { world, evictions } = await changingWorld();
    world.scale('filler', 0);
    await world.advance({ minutes: 5 });
    expect(evictions()).toBe(0);
    await world.advance({ minutes: 85 });
    expect(world.nodes.length).toBeLessThanOrEqual(8);
  });

  /** One node of 21 pods, and then a node for each of `singles` more. A large node costs 40% less for each pod. */
  async function grownWorld(singles, disruption = {}) {
    const instanceTypes = ['m6i.large', 'm6i.8xlarge'];
    const cheaper = {
      apiVersion: 'karpenter.sh/v1alpha1',
      kind: 'NodeOverlay',
      metadata: { name: 'large' },
      spec: {
        requirements: [{ key: 'node.kubernetes.io/instance-type', operator: 'In', values: ['m6i.8xlarge'] }],
        price: '1.2',
      },
    };
    const world = simulate(
      [nodePool('general', { instanceTypes, ...disruption }), cheaper, deployment('web', { replicas: 21, cpu: 1.5 })],
      { shortcut: true, instanceTypes },
    );
    for (let replicas = 21; replicas < 21 + singles; ) {
      await world.advance({ seconds: 90 });
      replicas = Math.min(replicas + 7, 21 + singles);
      world.scale('web', replicas);
    }
    return world;
  }
  const typesOf = (world) => world.instances.map(({ spec }) => spec.name).sort();

  it('has a scale-down empty the smallest nodes, so that no pod need move', async () => {
    const world = await grownWorld(21, { consolidationPolicy: 'WhenEmpty' });
    await world.advance({ minutes: 2 });
    world.scale('web', 30);
    await world.advance({ minutes: 5 });
    expect(typesOf(world)).toEqual(['m6i.8xlarge', ...Array(9).fill('m6i.large')]);
  });

  it('merges more small nodes than its budget lets go at once, within that budget', async () => {
    const world = await grownWorld(21);
    let mostLeaving = 0;
    await world.until(
      () => {
        const leaving = world.claims.filter(
          ({ metadata, status }) =>
            metadata.deletionTimestamp && !status.conditions.some(({ type }) => type === 'InstanceTerminating'),
        );
        mostLeaving = Math.max(mostLeaving, leaving.length);
        return typesOf(world).join() === 'm6i.8xlarge,m6i.8xlarge';
      },
      { withinMinutes: 300 },
    );
    expect([mostLeaving, world.calls('kube:create pods/eviction').length]).toEqual([3, 21]);
  });
});
