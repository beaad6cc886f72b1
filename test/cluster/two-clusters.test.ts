// @module-tag slow
import { afterAll, beforeAll, expect, it } from 'vitest';
import { censusOf } from '../../sandbox/demo/live-stage.ts';
import { type Sandbox, startSandbox } from '../../sandbox/live/sandbox.ts';
import { FEW_TYPES, MACHINES, SCRIPT } from './short-story.ts';

const [NEAR, FAR] = ['111111111111', '222222222222'];
let sandbox: Sandbox;
const writes = new Set<string>();

async function scale(cluster, replicas) {
  const census = censusOf(cluster, sandbox.stopped);
  await cluster.kubectl('scale', 'deployment/web', `--replicas=${replicas}`);
  await sandbox.until(`${cluster.name} to run ${replicas} pods on as many machines`, () => {
    const { running, machines } = census();
    return running === replicas && machines === replicas;
  });
}

beforeAll(async () => {
  // Both are called "prod" and tag their instances alike, so only their roles keep them apart.
  const clusters = [
    { name: 'near', clusterName: 'prod' },
    { name: 'far', clusterName: 'prod', account: FAR, region: 'eu-west-1' },
  ];
  sandbox = await startSandbox({ instanceTypes: FEW_TYPES, clusters });
  sandbox.aws.intercept(({ action, caller }) => {
    if (/CreateFleet|TerminateInstances/.test(action)) writes.add(`${caller.role.name} in ${caller.accountId}`);
  });
  for (const cluster of sandbox.clusters) await cluster.apply([...SCRIPT.settings, ...SCRIPT.workloads]);
});
afterAll(() => sandbox?.stop());

it('scales two clusters from one hub, each in its own account', async () => {
  await Promise.all(sandbox.clusters.map((cluster) => scale(cluster, MACHINES)));

  expect(sandbox.clusters.map(({ ec2 }) => ec2.everLaunched.length)).toEqual([MACHINES, MACHINES]);
});

it("hears a spoke's spot warning through the hub's bus", async () => {
  const [near, far] = sandbox.clusters;
  const [victim] = far.ec2.alive;

  far.ec2.reclaim(victim.id);
  await sandbox.until('the instance to go', () => victim.state === 'terminated');
  await scale(far, MACHINES);

  expect(victim.endedBy).toMatchObject({ role: { name: 'joiner-cluster-far', sessionName: 'terminate' } });
  expect(near.ec2.everLaunched).toEqual(near.ec2.alive);
});

it('keeps scaling one while the other is unreachable, and touches nothing of the other', async () => {
  const [near, far] = sandbox.clusters;
  const before = far.ec2.alive;
  await far.controlPlane.stopApiServer();

  await scale(near, MACHINES + 1);
  await scale(near, 0);

  expect(far.ec2.alive).toEqual(before);
});

it('takes up the other again after its API server restarts', async () => {
  const [, far] = sandbox.clusters;
  await far.controlPlane.startApiServer();

  await scale(far, 0);

  expect([...writes].sort()).toEqual([`joiner-cluster-far in ${FAR}`, `joiner-cluster-near in ${NEAR}`]);
  expect(sandbox.refusals()).toEqual([]);
});
