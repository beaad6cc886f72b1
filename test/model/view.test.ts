import { describe, expect, it } from 'vitest';
import { essentialsOf } from '../../shared/model/kubernetes/essentials.ts';
import { withWorkloadPods } from '../../shared/model/kubernetes/workload-pods.ts';
import { viewOf } from '../../shared/view/reader.ts';
import * as build from '../builders/index.ts';

const { deployment, job, limitRange, nodePool, pdb, pod, replicaSet, statefulSet } = build;

describe('a view', () => {
  it('sets a bad object aside, with the node that it is on, and keeps the rest', () => {
    const view = viewOf(
      [pod('odd', { memory: '2GB', nodeName: 'a' }), pod('fine'), { ...nodePool('flat'), spec: null }, nodePool()],
      0,
    );

    expect([view.pods.length, view.pools.length]).toEqual([1, 1]);
    expect(view.rejected).toMatchObject([
      { kind: 'Pod', name: 'odd', nodeName: 'a' },
      {
        kind: 'NodePool',
        name: 'flat',
        problems: [{ where: 'NodePool/flat: spec', problem: 'This field is required.' }],
      },
    ]);
  });

  it("leaves out another project's kind of the same name", () => {
    const view = viewOf([{ ...nodePool(), apiVersion: 'hypershift.openshift.io/v1beta1' }], 0);

    expect([view.pools, view.rejected]).toEqual([[], []]);
  });

  it("allows no disruption while a budget's status lags its spec", () => {
    const budget = pdb('web', { disruptionsAllowed: 2 });
    const edited = { ...budget, metadata: { ...budget.metadata, generation: 2 } };

    expect(viewOf([budget, edited], 0).podDisruptionBudgets.map((each) => each.disruptionsAllowed)).toEqual([2, 0]);
  });

  it('is the same from objects cut down to their essentials', () => {
    const options = { spread: ['zone'], onePer: 'host', hostPort: 80, volumeClaims: ['data'], doNotDisrupt: true };
    const objects = [
      ...[nodePool(), ...build.managedNode('a'), pod('web', { ...options, nodeName: 'a', owner: 'ReplicaSet/web' })],
      ...[deployment, statefulSet, job, build.daemonSet, build.podTemplate].map((make) => make('web', options)),
      ...[
        pdb('web', { disruptionsAllowed: 1 }),
        limitRange('floor', { cpu: '1' }),
        build.namespace('shop', { a: 'b' }),
      ],
      ...[build.storageClass('gp3', { isDefault: true, zones: ['a'] }), build.volume('v', { zone: 'a' })],
      ...[build.volumeClaim('data', { volumeName: 'v' }), build.csiNode('a', 5)],
    ];

    expect(viewOf(objects, 0).rejected).toEqual([]);
    expect(viewOf(objects.map(essentialsOf), 0)).toEqual(viewOf(objects, 0));
  });
});

describe("a workload's pods", () => {
  const expand = (...objects) => withWorkloadPods(viewOf(objects, 0));
  const names = (...objects) => expand(...objects).pods.map(({ name }) => name);
  const running = pod('web-5d4-x', {
    owner: 'ReplicaSet/web-5d4',
    labels: { 'pod-template-hash': '5d4' },
    nodeName: 'a',
  });

  it('are those that it still lacks, with or without the ReplicaSet between', () => {
    const web = deployment('web', { replicas: 2 });

    expect(names(web, running)).toEqual(['web-5d4-x', 'web-0']);
    expect(names(web, replicaSet('web-5d4', { replicas: 2, owner: 'Deployment/web' }), running)).toEqual([
      'web-5d4-x',
      'web-0',
    ]);
  });

  it('replace one that has failed', () => {
    expect(names(deployment('web'), { ...running, status: { phase: 'Failed' } })).toContain('web-0');
  });

  it("fill the gaps in a StatefulSet's ordinals, each with its own claim", () => {
    const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: { storageClassName: 'gp3' } }];
    const view = expand(
      statefulSet('db', { replicas: 3, workloadSpec: { volumeClaimTemplates } }),
      pod('db-1', { owner: 'StatefulSet/db' }),
    );

    expect(view.pods.map(({ name, volumeClaims }) => [name, volumeClaims])).toEqual([
      ['db-1', undefined],
      ['db-0', ['data-db-0']],
      ['db-2', ['data-db-2']],
    ]);
    expect(view.volumeClaims).toMatchObject([{ name: 'data-db-0', storageClassName: 'gp3' }, { name: 'data-db-2' }]);
  });

  it('never share a name', () => {
    expect(names(deployment('web'), job('web'))).toEqual(['web-0', 'web-1']);
  });

  it.each([
    [{ completions: 10 }, {}, 4],
    [{ completions: 10 }, { succeeded: 9 }, 1],
    [{ suspend: true }, {}, 0],
    [{}, { conditions: [{ type: 'Failed', status: 'True' }] }, 0],
  ])('number what a Job of %j and %j runs at once', (workloadSpec, status, count) => {
    expect(names(job('batch', { replicas: 4, workloadSpec, status }))).toHaveLength(count);
  });

  it("take their own namespace's default requests, where a container sets neither request nor limit", () => {
    const spec = { containers: [{}, { resources: { limits: { cpu: 2 } } }] };
    const { pods } = expand(
      limitRange('floor', { cpu: '1' }),
      deployment('a', { spec }),
      deployment('b', { spec, namespace: 'other' }),
    );

    expect(pods.map(({ shape }) => shape.requests.cpu)).toEqual([3000, 2000]);
  });
});
