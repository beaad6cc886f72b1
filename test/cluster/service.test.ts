// @module-tag slow
import { afterAll, beforeAll, describe, it } from 'vitest';
import { follow } from '../../sandbox/follow.ts';
import { type Sandbox, startSandbox } from '../../sandbox/live/sandbox.ts';
import { POD_ANNOTATION } from '../../sandbox/nodes/pod-runner.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { readPod } from '../../shared/model/kubernetes/pod.ts';
import { isServing } from '../../shared/model/pod.ts';
import { systemClock } from '../../shared/platform/clock.ts';
import { deployment, ec2NodeClass, nodePool } from '../builders/index.ts';

const PATIENCE = { withinMs: 480_000 };
const isBad = ({ tags, image }) => tags['karpenter.sh/nodepool'] === 'image' && image.Name.endsWith('-r2');

let sandbox: Sandbox;
beforeAll(async () => {
  sandbox = await startSandbox({
    instanceTypes: ['m6i.large'],
    nodes: { quirks: (instance) => ({ podsCrash: isBad(instance) }) },
  });
});
afterAll(() => sandbox?.stop());

/** Three of its pods fill a node. */
const workload = (name, pool, replicas) =>
  deployment(name, {
    replicas,
    cpu: '600m',
    nodeSelector: { 'karpenter.sh/nodepool': pool },
    annotations: { [POD_ANNOTATION.startAfter]: '2s' },
  });
const nodesOf = async (pool) =>
  (await sandbox.kube.list(KIND.node, { labelSelector: `karpenter.sh/nodepool=${pool}` })).map(
    ({ metadata }) => metadata.name,
  );

/** How many of a Deployment's pods serve now, and the fewest that have since all first did. */
function watchService(app, replicas) {
  const service = { now: 0, fewest: undefined };
  const pods = follow({ transport: sandbox.transport, clock: systemClock, signal: sandbox.stopped }, KIND.pod, () => {
    const own = [...pods.values()].filter(({ metadata }) => metadata.labels.app === app);
    service.now = own.filter((each) => isServing(readPod(each))).length;
    if (service.now === replicas || service.fewest !== undefined)
      service.fewest = Math.min(service.fewest ?? replicas, service.now);
  });
  return service;
}

describe.concurrent('on a real control plane', { timeout: 900_000 }, () => {
  it('a bad image on 20 nodes leaves 85% of pods Ready, and is taken back', async ({ expect }) => {
    const service = watchService('web', 60);
    await sandbox.apply([ec2NodeClass(), nodePool('image'), workload('web', 'image', 60)]);
    await sandbox.until('every pod to be Ready', () => service.now === 60, PATIENCE);
    expect(await nodesOf('image')).toHaveLength(20);

    sandbox.aws.ec2.publicImages.release();
    await sandbox.until(
      'the image to be set aside',
      () => sandbox.events.some(({ reason }) => reason === 'ImageSetAside'),
      PATIENCE,
    );
    await sandbox.until('every pod to be Ready again', () => service.now === 60, PATIENCE);

    expect(service.fewest).toBe(57);
  });

  it('nodes that expire together leave each Deployment a Ready pod', async ({ expect }) => {
    const apps = ['a', 'b', 'c'];
    const services = apps.map((app) => watchService(app, 2));
    const pinned = ec2NodeClass('pinned', { spec: { amiSelectorTerms: [{ alias: 'al2023@v20260701' }] } });
    const pool = nodePool('expiry', { nodeClass: 'pinned', expireAfter: '2m', budgets: [{ nodes: '100%' }] });
    await sandbox.apply([pinned, pool, ...apps.map((app) => workload(app, 'expiry', 2))]);
    await sandbox.until('every pod to be Ready', () => services.every(({ now }) => now === 2), PATIENCE);
    const old = await nodesOf('expiry');

    await sandbox.until(
      'the first nodes to go',
      async () => !(await nodesOf('expiry')).some((name) => old.includes(name)),
      PATIENCE,
    );

    expect(services.map(({ fewest }) => fewest)).toEqual([1, 1, 1]);
    await sandbox.kubectl('delete', 'deployment', ...apps);
  });
});
