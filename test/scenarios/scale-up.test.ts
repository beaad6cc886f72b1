import { describe, expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { deployment, nodePool } from '../builders/index.ts';

const TYPE = 'node.kubernetes.io/instance-type';
const typeOf = ({ metadata }) => metadata.labels[TYPE];
const isOpen = ({ spec }) => !spec.taints?.some(({ key }) => key === 'karpenter.sh/unregistered');

describe('a scale-up with one node that is never Ready', () => {
  const mixed = [
    deployment('api', { replicas: 14, cpu: '1', memory: '1Gi' }),
    deployment('cache', { replicas: 14, cpu: '500m', memory: '7Gi' }),
  ];

  /** From the first Node to the first that pods may use. */
  async function secondsClosed(workloads, { settings = {}, pool = {} } = {}) {
    let booted = 0;
    const world = simulate([nodePool('general', { consolidateAfter: 'Never', ...pool }), ...workloads], {
      instanceTypes: ['c6i.2xlarge', 'r6i.2xlarge'],
      nodes: { quirks: () => ({ neverReady: booted++ === 0 }) },
      settings,
    });
    await world.until(() => world.nodes.length > 0);
    return world.until(() => world.nodes.some(isOpen));
  }

  it('holds the others for the registration window, and no longer', async () => {
    expect(await secondsClosed(mixed, { settings: { registrationWindow: '40s' } })).toBeCloseTo(41, -0.7);
  });

  it.each([
    ['the window is zero', mixed, { settings: { registrationWindow: '0s' } }],
    ['its pods are all alike', [deployment('api', { replicas: 28, cpu: '1' })], {}],
    ['its pods are few', [deployment('a', { replicas: 2, cpu: '5' }), deployment('b', { replicas: 2, cpu: '6' })], {}],
    ['its pool has a startup taint', mixed, { pool: { startupTaints: [{ key: 'cni', effect: 'NoSchedule' }] } }],
  ])('holds none when %s', async (_, workloads, options) => {
    expect(await secondsClosed(workloads, options)).toBeLessThan(4);
  });
});

it('opens the GPU nodes of a scale-up after the others, so that no plain pod takes their room', async () => {
  const world = simulate(
    [
      nodePool('general', { consolidateAfter: 'Never' }),
      deployment('plain', { replicas: 15, cpu: '3', memory: '2Gi' }),
      deployment('training', { replicas: 6, cpu: '3', memory: '8Gi', requests: { 'nvidia.com/gpu': 1 } }),
    ],
    { instanceTypes: ['c6i.4xlarge', 'g4dn.xlarge'] },
  );
  const openedAt = new Map();
  world.checks.push(() => {
    for (const node of world.nodes.filter(isOpen)) {
      if (!openedAt.has(node.metadata.name)) openedAt.set(node.metadata.name, { type: typeOf(node), at: world.now });
    }
  });
  const timesOf = (wanted) => [...openedAt.values()].filter(({ type }) => type === wanted).map(({ at }) => at);

  await world.settle();

  expect([timesOf('c6i.4xlarge').length, timesOf('g4dn.xlarge').length, world.everLaunched.length]).toEqual([3, 6, 9]);
  const gapMs = Math.min(...timesOf('g4dn.xlarge')) - Math.max(...timesOf('c6i.4xlarge'));
  expect(gapMs).toBeGreaterThan(100);
  expect(gapMs).toBeLessThan(5000);
});
