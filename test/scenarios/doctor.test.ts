import { setImmediate } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { nodePool } from '../builders/index.ts';
import { daemonSet } from '../builders/workloads.ts';
import { runJoiner } from '../cli/run-joiner.ts';
import { example, PAYMENTS } from '../providers/ec2/examples.ts';

async function worldWith(options = {}) {
  const world = simulate([nodePool('general')], { instanceTypes: ['c6i.large'], ...options });
  await world.advance({ seconds: 20 });
  return world;
}

async function launch(world, signal?: AbortSignal) {
  const outside = { connect: () => world.endpoint.inside, clock: world.hub.clock };
  // Without its account's credentials doctor skips the AWS checks, and a launch needs none.
  const args = ['doctor', '--launch', '--yes', '--timeout', '1m', '-o', 'json'];
  const running = runJoiner(args, { outside, signal });
  const waiting = Symbol();
  while ((await Promise.race([running, setImmediate(waiting)])) === waiting) await world.advance({ seconds: 0.5 });
  const { code, json } = await running;
  await world.settle({ quietSeconds: 5 });

  expect([code, json().launch.at(-1)]).toMatchObject([2, { step: 'remove', status: 'ok' }]);
  expect([world.instances, world.claims, world.pods, world.list('NodePool').length]).toEqual([[], [], [], 1]);
  return json().launch.filter(({ status }) => status === 'error');
}

describe('doctor --launch names the step that fails, and still cleans up', () => {
  it.each([
    ['register', { neverRegisters: true }, "node's role may join"],
    ['initialize', { neverReady: true }, 'CNI'],
  ])('%s, for a machine with %j', async (step, quirks, fix) => {
    const world = await worldWith({ nodes: { quirks: () => quirks } });

    expect(await launch(world)).toMatchObject([{ step, fix: expect.stringContaining(fix) }]);
    expect(world.everLaunched).toHaveLength(1);
  });

  it('claim, in a paused cluster', async () => {
    const world = await worldWith();
    world.apply({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'joiner', namespace: 'joiner-system' },
      data: { paused: 'true' },
    });

    expect(await launch(world)).toMatchObject([{ step: 'claim', fix: expect.stringContaining('not paused') }]);
  });

  it.each([
    [
      'IAM refuses',
      (world) => world.fail('ec2:CreateFleet', { code: 'UnauthorizedOperation', status: 403 }),
      'UnauthorizedOperation',
    ],
    ['the quota is spent', (world) => world.ec2.limit({ code: 'VcpuLimitExceeded' }), 'VcpuLimitExceeded'],
  ])("launch, in EC2's words, when %s", async (_, plant, words) => {
    const world = await worldWith();
    plant(world);

    expect(await launch(world)).toMatchObject([{ step: 'launch', detail: expect.stringContaining(words) }]);
  });

  it('the one that it had reached, on Ctrl-C', async () => {
    const world = await worldWith();
    const interrupted = new AbortController();
    world.justAfter('ec2:CreateFleet', () => interrupted.abort());

    expect(await launch(world, interrupted.signal)).toMatchObject([{ detail: 'Interrupted.' }]);
  });
});

it('finds what would keep the nodes of another account out', async () => {
  const findings = async (...objects) => {
    const world = simulate(objects, { selfManaged: true, accounts: { payments: PAYMENTS } });
    const { json } = await runJoiner(['doctor', '-o', 'json'], {
      outside: { connect: () => world.endpoint.inside, clock: world.hub.clock },
    });
    return json()
      .checks.find(({ name }) => name === 'accounts')
      .findings.map(({ code }) => code);
  };
  const [nodeClass, pool] = example('other-account');
  expect(await findings(nodeClass, pool)).toEqual([]);

  const daemons = ['aws-node', 'aws-cloud-controller-manager'].map((name) =>
    daemonSet(name, { namespace: 'kube-system' }),
  );
  const bare = { ...nodeClass, spec: { ...nodeClass.spec, userData: 'kubeadm join' } };
  expect(
    await findings(bare, nodePool('open', { nodeClass: pool.spec.template.spec.nodeClassRef }), ...daemons),
  ).toEqual(['NoProviderId', 'OtherAccountUntainted', 'CloudControllerRuns', 'VpcCniRuns']);
});
