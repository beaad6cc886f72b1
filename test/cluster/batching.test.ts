// @module-tag slow
import { expect, it, onTestFinished } from 'vitest';
import { startSandbox } from '../../sandbox/live/sandbox.ts';
import { POD_ANNOTATION } from '../../sandbox/nodes/pod-runner.ts';
import { createExchange } from '../../shared/cluster/exchange.ts';
import { listCut } from '../../shared/cluster/pages.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { systemClock } from '../../shared/runtime/clock.ts';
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

  // Large clusters are only fast while a real API server writes its lists in the way that `listCut` expects.
  const pages = [];
  const exchange = createExchange(sandbox.transport, { clock: systemClock });
  const recording = async (request) => pages[pages.push(await exchange(request)) - 1];
  const { pieces, objectsIn } = await listCut(recording, KIND.nodeClaim, {});
  const { items } = JSON.parse(pages[0].body);
  expect(pieces.flatMap(objectsIn)).toEqual(items);
  expect(pages[0].body).toContain(`,{"apiVersion":"karpenter.sh/v1","kind":"NodeClaim","metadata":${pieces[1]},`);
});
