// @module-tag slow
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { censusOf } from '../../sandbox/demo/live-stage.ts';
import { type Sandbox, startSandbox } from '../../sandbox/live/sandbox.ts';
import { VIEWED_KINDS } from '../../shared/view/reader.ts';
import { deployment, ec2NodeClass, nodePool } from '../builders/index.ts';
import { runJoiner } from '../cli/run-joiner.ts';

const instanceTypes = ['c6i.large', 'c6i.xlarge', 'c6i.2xlarge', 'm6i.large', 'm6i.xlarge', 'm6i.2xlarge'];
const workloads = (web: number, cache: number) => [
  deployment('web', { replicas: web, cpu: '900m', memory: '1Gi' }),
  deployment('cache', { replicas: cache, cpu: '500m', memory: '4Gi' }),
];

let sandbox: Sandbox;
beforeAll(async () => {
  sandbox = await startSandbox({ instanceTypes });
});
afterAll(() => sandbox?.stop());

async function readOnlyKubeconfig(): Promise<string> {
  const { directory, kubeconfigFor } = sandbox.controlPlane;
  const rules = VIEWED_KINDS.map(({ plural, group }) => ({ apiGroups: [group], resources: [plural], verbs: ['list'] }));
  await sandbox.apply([
    { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name: 'reader' }, rules },
  ]);
  await sandbox.kubectl('create', 'clusterrolebinding', 'reader', '--clusterrole=reader', '--user=reader');
  writeFileSync(join(directory, 'reader'), kubeconfigFor({ username: 'reader', groups: [] }));
  return join(directory, 'reader');
}

it('tells a user who may only read what the bill will be, and then reaches it', async () => {
  const census = censusOf(sandbox, sandbox.stopped);
  const asAdmin = (command: string) => runJoiner([command, '--kubeconfig', sandbox.controlPlane.kubeconfigPath]);
  const running = (count: number) =>
    sandbox.until(`${count} pods to run`, () => census().running === count && census().waiting === 0);
  await sandbox.apply([
    nodePool('general', { instanceTypes, budgets: [{ nodes: '100%' }] }),
    ec2NodeClass(),
    ...workloads(18, 6),
  ]);
  await running(24);
  await asAdmin('pause');
  await sandbox.apply(workloads(5, 2));
  await running(7);

  const report = await runJoiner(['plan', '--kubeconfig', await readOnlyKubeconfig(), '-o', 'json']);
  const { savings, warnings } = report.json();

  expect([report.code, warnings]).toEqual([0, []]);
  expect(savings.today.pricePerHour).toBeCloseTo(census().pricePerHour, 4);
  expect(savings.after.pricePerHour).toBeLessThan(0.6 * savings.today.pricePerHour);

  await asAdmin('resume');
  const isPromised = () => Math.abs(census().pricePerHour / savings.after.pricePerHour - 1) <= 0.05;
  await sandbox.until(
    'the bill that was promised',
    () => isPromised() && census().running === 7 && census().waiting === 0,
  );

  const { stdout } = await runJoiner(['status', '--deployment', 'joiner'], {
    env: { AWS_REGION: 'us-east-1' },
    outside: { aws: sandbox.endpoint.clientConfig() },
  });
  expect(stdout).toMatch(/\nsandbox +active +\d+s /);
});
