// @module-tag slow
import { expect, it, onTestFinished } from 'vitest';
import { startSandbox } from '../../sandbox/live/sandbox.ts';
import { POD_ANNOTATION } from '../../sandbox/nodes/pod-runner.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { deployment, ec2NodeClass, nodePool, statefulSet } from '../builders/index.ts';

it('buys ahead no further than a quota admits, or than a StatefulSet that starts in order has got', async () => {
  const sandbox = await startSandbox({ instanceTypes: ['c6i.large'] });
  onTestFinished(sandbox.stop);
  const quota = { metadata: { name: 'team', namespace: 'team' }, spec: { hard: { pods: '3' } } };
  await sandbox.kube.create(KIND.namespace, { metadata: { name: 'team' } });
  await sandbox.kube.create(KIND.resourceQuota, quota);
  await sandbox.until(
    'the quota to count',
    async () => Object((await sandbox.kube.get(KIND.resourceQuota, quota.metadata)).status).used,
  );

  // One pod fills a node.
  await sandbox.apply([
    ec2NodeClass(),
    nodePool('general'),
    deployment('web', { namespace: 'team', replicas: 30, cpu: '1' }),
    statefulSet('db', { replicas: 30, cpu: '1', annotations: { [POD_ANNOTATION.startAfter]: 'Never' } }),
  ]);
  await sandbox.until('four pods to have nodes', async () => {
    return (await sandbox.kube.list(KIND.pod)).filter(({ spec }) => spec.nodeName).length === 4;
  });

  expect(sandbox.ec2.everLaunched).toHaveLength(4);
});
