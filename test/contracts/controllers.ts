import { afterEach, describe, expect, it } from 'vitest';
import { KIND } from '../../shared/model/kinds.ts';
import { daemonSet, deployment, job, node, pdb, pod, statefulSet } from '../builders/index.ts';

const ZONE = 'topology.kubernetes.io/zone';

/** What Joiner relies on kube-scheduler and kube-controller-manager for. */
export function controllersContract(cluster) {
  const { create, get, list, patch, path, run, send } = cluster;
  const until = (what, check) => cluster.until(what, check);
  const scheduled = ({ status }) => status.conditions?.find(({ type }) => type === 'PodScheduled');
  const taintsOf = async (name) => ((await get(KIND.node, name)).spec.taints ?? []).map(({ key }) => key);

  async function addNodes(nodes) {
    for (const [name, options] of Object.entries(nodes)) await create(KIND.node, node(name, options));
    for (const name in nodes)
      await until('a ready node', async () => !(await taintsOf(name)).join().includes('not-ready'));
  }

  /** Waits until the scheduler has answered for that many pods, and gives each one's node. */
  async function placements(count, labelSelector?) {
    const pods = await until(`${count} answers`, async () => {
      const found = await list(KIND.pod, { labelSelector });
      return found.length === count && found.every(scheduled) && found;
    });
    return pods.map(({ spec }) => spec.nodeName ?? 'none').sort();
  }

  afterEach(async () => {
    for (const kind of [
      KIND.deployment,
      KIND.replicaSet,
      KIND.statefulSet,
      KIND.daemonSet,
      KIND.job,
      KIND.pod,
      KIND.node,
    ]) {
      for (const { metadata } of await list(kind, kind.namespaced ? {} : { namespace: undefined })) {
        await send('DELETE', path(kind, metadata.name), { gracePeriodSeconds: 0, propagationPolicy: 'Background' });
      }
    }
  });

  describe('the scheduler', () => {
    it('spreads replicas over nodes instead of packing them', async () => {
      await addNodes({ a: {}, b: {}, c: {} });
      await create(KIND.deployment, deployment('web', { replicas: 6 }));
      expect(await placements(6)).toEqual(['a', 'a', 'b', 'b', 'c', 'c']);
    });

    it('prefers the emptier node, and marks what does not fit', async () => {
      await addNodes({ small: {}, large: { allocatable: { cpu: '8', memory: '32Gi' } } });
      await create(KIND.pod, pod('a', { cpu: '1', memory: '4Gi' }));
      await create(KIND.pod, pod('b', { cpu: '9' }));
      expect(await placements(2)).toEqual(['large', 'none']);
      expect(scheduled(await get(KIND.pod, 'b'))).toMatchObject({ status: 'False', reason: 'Unschedulable' });
    });

    it('keeps to taints, selectors, host ports and anti-affinity', async () => {
      await addNodes({
        a: { labels: { disk: 'ssd' } },
        b: {},
        tainted: { taints: [{ key: 'x', effect: 'NoSchedule' }] },
      });
      await create(KIND.deployment, deployment('apart', { replicas: 3, onePer: 'kubernetes.io/hostname' }));
      await create(KIND.deployment, deployment('port', { replicas: 2, hostPort: 80, nodeSelector: { disk: 'ssd' } }));
      expect(await placements(3, 'app=apart')).toEqual(['a', 'b', 'none']);
      expect(await placements(2, 'app=port')).toEqual(['a', 'none']);
    });

    it('counts a zone whose only node is tainted when it works out skew', async () => {
      await addNodes({ a: {}, b: { zone: 'us-east-1b', taints: [{ key: 'x', effect: 'NoSchedule' }] } });
      await create(KIND.deployment, deployment('web', { replicas: 3, spread: [ZONE] }));
      expect(await placements(3)).toEqual(['a', 'none', 'none']);
    });
  });

  describe('controllers', () => {
    it('replace a deleted pod, and collect the pods of a deleted owner', async () => {
      await create(KIND.deployment, deployment('web'));
      const { metadata } = await until('a pod', async () => (await list(KIND.pod))[0]);
      await send('DELETE', path(KIND.pod, metadata.name));
      const successor = await until('another', async () => (await list(KIND.pod))[0]);
      expect(successor.metadata.ownerReferences).toEqual(metadata.ownerReferences);
      await send('DELETE', path(KIND.deployment, 'web'));
      await until('no pods', async () => (await list(KIND.pod)).length === 0);
    });

    it('start a StatefulSet in order, and a Job by its parallelism', async () => {
      await addNodes({ a: {} });
      await create(KIND.statefulSet, statefulSet('db', { replicas: 3 }));
      await create(KIND.job, job('work', { replicas: 2, workloadSpec: { completions: 5 } }));
      expect([await placements(1, 'app=db'), await placements(2, 'app=work')]).toEqual([['a'], ['a', 'a']]);
      await run('db-0');
      await until('the second member', () => get(KIND.pod, 'db-1'));
      expect(await get(KIND.pod, 'db-2')).toBeUndefined();
    });

    it('put a daemon on each node that it tolerates, cordoned or not', async () => {
      await addNodes({
        a: {},
        cordoned: { cordoned: true },
        tainted: { taints: [{ key: 'x', effect: 'NoSchedule' }] },
      });
      await create(KIND.daemonSet, daemonSet('agent'));
      expect(await placements(2)).toEqual(['a', 'cordoned']);
    });

    it('delete a pod that does not tolerate a NoExecute taint', async () => {
      await addNodes({ a: {} });
      await create(KIND.pod, pod('web', { nodeName: 'a' }));
      await patch(KIND.node, 'a', { spec: { taints: [{ key: 'x', effect: 'NoExecute' }] } });
      await until('its deletion', async () => (await get(KIND.pod, 'web')).metadata.deletionTimestamp);
    });
  });

  describe('eviction', () => {
    const evict = async (name, uid?) => {
      const { metadata } = (await get(KIND.pod, name)) ?? { metadata: { name, namespace: cluster.namespace } };
      return (await cluster.kube.evict({ ...metadata, uid: uid ?? metadata.uid })).outcome;
    };
    async function guard(name, options, disruptionsAllowed) {
      await create(KIND.podDisruptionBudget, pdb(name, { matchLabels: { app: 'web' }, ...options }));
      await until('the budget', async () => {
        const { status } = await get(KIND.podDisruptionBudget, name);
        return status.observedGeneration && status.disruptionsAllowed === disruptionsAllowed;
      });
    }
    async function runPods(...names) {
      await addNodes({ a: {} });
      for (const name of names) await create(KIND.pod, pod(name, { nodeName: 'a' }));
      for (const name of names) await run(name);
    }

    it('spends a budget, and is refused once it is spent', async () => {
      await runPods('web-0', 'web-1');
      await guard('web', { minAvailable: 1 }, 1);
      expect([await evict('web-0'), await evict('web-1'), await evict('web-0')]).toEqual([
        'evicted',
        'blocked',
        'evicted',
      ]);
      expect((await get(KIND.pod, 'web-0')).metadata.deletionGracePeriodSeconds).toBe(30);
    });

    it('passes over the budget for a pod that has not started', async () => {
      await create(KIND.pod, pod('web-0'));
      await guard('web', { minAvailable: 1 }, 0);
      expect(await evict('web-0')).toBe('evicted');
    });

    it('cannot choose between two budgets', async () => {
      await runPods('web-0');
      await guard('one', { minAvailable: 0 }, 1);
      await guard('two', { minAvailable: 0 }, 1);
      expect(await evict('web-0')).toBe('misconfigured');
    });

    it('leaves a pod that only shares the name', async () => {
      await runPods('web-0');
      expect([await evict('web-0', 'another'), await evict('web-9', 'any')]).toEqual(['gone', 'gone']);
      expect((await get(KIND.pod, 'web-0')).metadata.deletionTimestamp).toBeUndefined();
    });
  });
}
