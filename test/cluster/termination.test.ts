// @module-tag slow
import { afterAll, beforeAll, describe, it } from 'vitest';
import { type Sandbox, startSandbox } from '../../sandbox/live/sandbox.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { deployment, ec2NodeClass, nodePool, pdb } from '../builders/index.ts';
import { FEW_TYPES } from './short-story.ts';

let sandbox: Sandbox;
beforeAll(async () => {
  sandbox = await startSandbox({ instanceTypes: FEW_TYPES });
  await sandbox.apply([ec2NodeClass('default')]);
});
afterAll(() => sandbox?.stop());

/** One pod on a node of a pool of its own. */
async function occupiedNode(name: string, poolOptions = {}, more = []) {
  const workload = deployment(name, { nodeSelector: { 'karpenter.sh/nodepool': name }, graceSeconds: 2 });
  await sandbox.apply([nodePool(name, { consolidateAfter: 'Never', ...poolOptions }), workload, ...more]);
  const pod = await sandbox.until(`${name} is running`, async () =>
    (await sandbox.kube.list(KIND.pod, { labelSelector: `app=${name}` })).find(
      ({ status }) => status.phase === 'Running',
    ),
  );
  const [claim] = await sandbox.kube.list(KIND.nodeClaim, { labelSelector: `karpenter.sh/nodepool=${name}` });
  const instance = sandbox.ec2.everLaunched.find(({ tags }) => tags['karpenter.sh/nodepool'] === name);
  const gone = () =>
    sandbox.until(`${name}'s claim has gone`, async () => !(await sandbox.kube.get(KIND.nodeClaim, claim.metadata)));
  const report = (reason: string) =>
    sandbox.events.find((event) => event.reason === reason && event.facts.nodePool === name);
  return { pod, claim, instance, gone, report };
}

describe.concurrent('on a real control plane', () => {
  it('a PDB holds a drain until it is lifted', async ({ expect }) => {
    const { pod, claim, instance, gone, report } = await occupiedNode('held', {}, [pdb('held', { maxUnavailable: 0 })]);
    await sandbox.kubectl('delete', 'nodeclaim', claim.metadata.name, '--wait=false');
    await sandbox.until('the drain is refused', () => report('FailedDraining'));
    expect((await sandbox.kube.get(KIND.pod, pod.metadata)).metadata.deletionTimestamp).toBeUndefined();
    expect(instance.state).toBe('running');

    await sandbox.kubectl('delete', 'pdb', 'held');
    await gone();
    expect([instance.state, report('Disrupted')]).toEqual(['terminated', undefined]);
  });

  it('the deadline ends a drain that a PDB holds', async ({ expect }) => {
    const { claim, instance, gone, report } = await occupiedNode('late', { terminationGracePeriod: '15s' }, [
      pdb('late', { maxUnavailable: 0 }),
    ]);
    const deletedAt = Date.now();
    await sandbox.kubectl('delete', 'nodeclaim', claim.metadata.name, '--wait=false');
    await gone();

    expect(instance.state).toBe('terminated');
    const forced = await sandbox.until('the deletion of the pod is reported', () => report('Disrupted'));
    expect(Date.parse(forced.time) - deletedAt).toBeGreaterThanOrEqual(12_000);
  });

  it('`kubectl delete node` prints a warning and leaves no instance', async ({ expect }) => {
    const { pod, instance, gone } = await occupiedNode('deleted');
    const { code, stderr } = await sandbox.controlPlane.kubectl(['delete', 'node', pod.spec.nodeName, '--wait=false']);
    expect([code, stderr]).toEqual([0, expect.stringMatching(/Warning: .*nodeclaim/is)]);

    await gone();
    expect([instance.state, await sandbox.kube.get(KIND.node, { name: pod.spec.nodeName })]).toEqual([
      'terminated',
      undefined,
    ]);
    expect(sandbox.refusals()).toEqual([]);
  });
});
