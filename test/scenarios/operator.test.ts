import { setImmediate } from 'node:timers/promises';
import { beforeAll, describe, expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { deployment, ec2NodeClass, node, nodePool, pod } from '../builders/index.ts';
import { runJoiner } from '../cli/run-joiner.ts';
import { runJoinerIn } from './operator-world.ts';

const instanceTypes = ['c6i.large', 'c6i.2xlarge', 'm6i.large'];

describe('a cluster with one node too large, and one pod that fits none', () => {
  const SECRET = 'hunter2';
  const container = {
    name: 'main',
    image: 'web',
    args: [SECRET],
    env: [{ name: 'PASSWORD', value: SECRET }],
    resources: { requests: { cpu: '1' } },
  };
  const annotations = { 'example.com/token': SECRET };
  const pool = (consolidateAfter: string) => nodePool('general', { consolidateAfter, instanceTypes });
  const plan = async (args: string[], options?) =>
    (await runJoinerIn(world, ['plan', ...args, '-o', 'json'], options)).json();
  let world: ReturnType<typeof simulate>;

  beforeAll(async () => {
    const nodeClass = ec2NodeClass('default', { annotations: { note: SECRET }, spec: { userData: `echo ${SECRET}` } });
    const web = deployment('web', { replicas: 7, annotations, spec: { containers: [container] } });
    world = simulate(
      [pool('Never'), nodeClass, web, pod('huge', { cpu: 64, annotations: { 'karpenter.sh/do-not-evict': 'true' } })],
      { instanceTypes },
    );
    await world.until(() => world.pendingPods.length === 1 && world.nodes.length > 0);
    world.scale('web', 1);
    await world.advance({ seconds: 40 });
  });

  it('gets a plan that says what holds the bill up, and what a change would save', async () => {
    const asItIs = await plan(['--context', 'sandbox']);
    const changed = await plan(['--context', 'sandbox', '-f', '-'], { stdin: [pool('0s')] });

    expect(asItIs.savings).toMatchObject({
      today: { pricePerHour: 0.34 },
      after: { savingPerHour: 0 },
      blockers: [{ code: 'ConsolidationOff', pricePerHour: 0.34 }],
    });
    expect(asItIs.assumptions).toContainEqual(expect.stringContaining('bundled ones for us-east-1'));
    expect(changed.savings.after).toMatchObject({ nodes: 1, pricePerHour: 0.085, atRest: true });
    expect(world.get('NodePool', 'general').spec.disruption.consolidateAfter).toBe('Never');
  });

  it('is priced from AWS when there are credentials, and from the bundle when AWS says no', async () => {
    const live = await plan(['--context', 'sandbox'], { aws: true });
    world.fail('ec2:DescribeAvailabilityZones', { code: 'UnauthorizedOperation', status: 403, times: 1 });
    const denied = await plan(['--context', 'sandbox'], { aws: true });

    expect(live.assumptions.join()).toContain("AWS's list prices for us-east-1");
    expect(live.assumptions.join()).not.toContain('bundled');
    expect(live.savings.today).toEqual(denied.savings.today);
    expect(denied.warnings).toContainEqual(expect.stringContaining('AWS could not be asked for prices'));
  });

  it('is saved to a snapshot that holds no secret and replays to the same plan', async () => {
    const { stdout } = await runJoinerIn(world, ['snapshot']);
    const replayed = (await runJoiner(['plan', '-f', '-', '-o', 'json'], { stdin: stdout })).json();

    expect(stdout).not.toContain(SECRET);
    expect(replayed).toEqual({ ...(await plan([])), solveMs: replayed.solveMs });
  });

  it('has its legacy annotation reported', async () => {
    world.send('resolve', { version: 1, type: 'wake', cluster: 'sandbox' });
    await world.until(() => world.reports('LegacyAnnotation').length > 0);

    expect(world.reports('LegacyAnnotation')[0].message).toMatch(
      /^Pod\/default\/huge.*do-not-evict.*Write karpenter.sh\/do-not-disrupt/,
    );
  });

  it('shows the same figures in its status, from the deployment or from the cluster', async () => {
    const figures = { paused: false, waitingPods: 1, nodes: 1, pricePerHour: 0.34, moves: [], problems: [] };
    const fromAws = (await runJoinerIn(world, ['status', '--deployment', '-o', 'json'], { aws: true })).json();

    expect(fromAws.clusters).toMatchObject([{ cluster: 'sandbox', mode: 'active', ...figures }]);
    expect(fromAws.clusters[0].relayAgeSeconds).toBeLessThan(45);
    expect((await runJoinerIn(world, ['status', '-o', 'json'])).json().clusters).toMatchObject([
      { mode: 'managed', ...figures },
    ]);
  });

  it('is followed through a move by status --watch', async () => {
    const stop = new AbortController();
    const watching = runJoinerIn(world, ['status', '--context', 'sandbox', '--watch'], { signal: stop.signal });
    world.apply(pool('0s'));
    for (let seconds = 0; seconds < 120; seconds += 5) {
      await setImmediate();
      await world.advance({ seconds: 5 });
    }
    stop.abort();
    const { code, stdout } = await watching;

    expect(code).toBe(0);
    expect(stdout).toMatch(/1 replacing \(Underutilized\)[\s\S]*sandbox +managed +- +1 +1 +0 +\$0.09/);
  });
});

it('serves a good pool beside odd objects, and launches a disk that has a snapshot and no size', async () => {
  const blockDeviceMappings = [{ deviceName: '/dev/xvda', ebs: { snapshotID: 'snap-0123456789abcdef0' } }];
  const world = simulate(
    [
      nodePool('typo', { requirements: [{ key: 'karpenter.k8s.aws/instance-cpu', operator: 'Gt', values: ['four'] }] }),
      ...[nodePool('good'), ec2NodeClass('default', { spec: { blockDeviceMappings } }), deployment('web')],
      { ...node('odd', { cordoned: true }), status: { allocatable: { memory: '2GB' } } },
    ],
    { instanceTypes },
  );

  const { spec, ...flat } = nodePool('flat');

  expect(() => world.apply({ ...flat, template: spec.template })).toThrow('spec: Required value');
  await world.until(() => world.nodes.length === 2 && world.pendingPods.length === 0);

  expect(world.claims.map(({ metadata }) => metadata.labels['karpenter.sh/nodepool'])).toEqual(['good']);
  expect(
    world
      .reports('NodePoolUnusable')
      .map(({ facts }) => facts.nodePool)
      .sort(),
  ).toEqual(['typo']);
  expect(world.errors).toEqual([]);
});
