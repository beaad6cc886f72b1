import { describe, expect, it } from 'vitest';
import { withForeseenPods } from '../../shared/demand/foreseen-pods.ts';
import { viewOf } from '../../shared/view/reader.ts';
import { job, pod, replicaSet, statefulSet } from '../builders/index.ts';

const NOW = Date.UTC(2026, 6, 20, 12);

const podOf = (owner, name, options = {}) =>
  pod(name, { owner, labels: { app: owner.split('/')[1] }, cpu: '1', createdAt: NOW - 1000, ...options });

const quota = (hard, used, namespace = 'default') => ({
  apiVersion: 'v1',
  kind: 'ResourceQuota',
  metadata: { name: 'team', namespace },
  spec: { hard },
  status: { used },
});

const waiting = (...objects) =>
  withForeseenPods(viewOf(objects, NOW), NOW).pods.filter(({ unschedulableSince }) => unschedulableSince !== undefined);

const web = replicaSet('web', { replicas: 100, cpu: '1' });
const first = podOf('ReplicaSet/web', 'web-a');

describe('pods that a workload has yet to make', () => {
  it('wait along with its first, in the shape that admission gave that one', () => {
    const pods = waiting(
      web,
      podOf('ReplicaSet/web', 'web-a', { cpu: '1500m' }),
      podOf('ReplicaSet/web', 'web-b', { nodeName: 'a' }),
    );
    expect(pods).toHaveLength(99);
    expect(new Set(pods.map(({ shape }) => shape.requests.cpu))).toEqual(new Set([1500]));
    expect(new Set(pods.map(({ name }) => name)).size).toBe(99);
  });

  it('include those that kube-scheduler has not looked at yet', () => {
    expect(waiting(web, first, podOf('ReplicaSet/web', 'web-b', { status: { conditions: [] } }))).toHaveLength(100);
  });

  it('are not counted while all of its pods find room', () => {
    expect(waiting(web, podOf('ReplicaSet/web', 'web-a', { nodeName: 'a' }))).toEqual([]);
  });

  it('are not counted once it has stopped making pods', () => {
    expect(waiting(web, podOf('ReplicaSet/web', 'web-a', { createdAt: NOW - 60_000 }))).toHaveLength(1);
  });

  it("stop at a Job's parallelism", () => {
    const batch = job('batch', { workloadSpec: { parallelism: 8, completions: 500 } });
    expect(waiting(batch, podOf('Job/batch', 'batch-a'))).toHaveLength(8);
  });

  it.each([
    ['OrderedReady', 1],
    ['Parallel', 5],
  ])('of a StatefulSet that is %s come to %i', (podManagementPolicy, count) => {
    const db = statefulSet('db', { replicas: 5, workloadSpec: { podManagementPolicy } });
    expect(waiting(db, podOf('StatefulSet/db', 'db-0'))).toHaveLength(count);
  });

  it.each([
    [{ pods: '10' }, { pods: '1' }, 10],
    [{ 'count/pods': '10' }, { 'count/pods': '4' }, 7],
    [{ 'requests.cpu': '5500m' }, { 'requests.cpu': '1' }, 5],
    [{ cpu: '20', 'limits.cpu': '3' }, { cpu: '1', 'limits.cpu': '1' }, 3],
    [{ cpu: '1' }, { cpu: '2' }, 1],
    [{ secrets: '0' }, {}, 100],
  ])('stop at a quota of %j with %j used', (hard, used, count) => {
    expect(waiting(web, first, quota(hard, used), quota({ pods: '0' }, {}, 'elsewhere'))).toHaveLength(count);
  });

  it('share one quota between workloads', () => {
    const api = [replicaSet('api', { replicas: 100 }), podOf('ReplicaSet/api', 'api-a')];
    expect(waiting(web, first, ...api, quota({ pods: '150' }, { pods: '2' }))).toHaveLength(150);
  });
});
