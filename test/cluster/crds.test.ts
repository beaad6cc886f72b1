import { existsSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { type ControlPlane, startControlPlane } from '../../sandbox/live/control-plane.ts';
import { until } from '../../sandbox/live/until.ts';
import { clusterManifests } from '../../shared/config/manifests/cluster-manifests.ts';
import { CUSTOM_KINDS } from '../../shared/config/manifests/crds.ts';
import { createKube } from '../../shared/kube/client.ts';
import { connect } from '../../shared/kube/connect.ts';
import { createExchange } from '../../shared/kube/exchange.ts';
import { collectionPath } from '../../shared/kube/paths.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { systemClock } from '../../shared/platform/clock.ts';
import { conditions, ec2NodeClass, node, nodeClaim, nodePool } from '../builders/index.ts';
import { pod } from '../builders/workloads.ts';
import { migratedUpstream } from '../cli/upstream-files.ts';
import { CASES, UPDATES } from '../model/validation-cases.ts';
import { UPSTREAM } from '../upstream.ts';

let plane: ControlPlane;
const admin = () => createKube(connect({ text: plane.kubeconfig }));
const kindOf = (object) => CUSTOM_KINDS.find(({ kind }) => kind.kind === object.kind).kind;

async function kubectl(args: string, items?: object[]) {
  const result = await plane.kubectl(
    args.split(' '),
    items && JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
  );
  expect(result.code, result.stderr).toBe(0);
  return result;
}

/** The API server's verdict on each object, and what it would have stored. */
async function dryRun(objects) {
  const exchange = createExchange(connect({ text: plane.kubeconfig }), { clock: systemClock });
  const replies = [];
  for (const object of objects) {
    const path = `${collectionPath(kindOf(object), object.metadata.namespace)}?dryRun=All&fieldValidation=Strict`;
    replies.push(
      await exchange({
        method: 'POST',
        path,
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(object),
      }),
    );
  }
  return replies;
}

beforeAll(async () => {
  plane = await startControlPlane({ scheduler: false, controllers: false });
  await kubectl('apply --server-side -f -', clusterManifests());
  await kubectl('wait --for=condition=Established crd --all');
});
afterAll(() => plane?.stop());

describe("Joiner's manifests", () => {
  const may = async (request: string) =>
    (await plane.kubectl(['auth', 'can-i', ...request.split(' '), '--as=someone', '--as-group=joiner'])).code === 0;

  it('show class, nodes, readiness and use against limits in kubectl get', async () => {
    const kube = admin();
    const poolStatus = { nodes: 3, resources: { cpu: '12', memory: '48Gi' }, conditions: conditions({ Ready: true }) };
    for (const [object, status] of [
      [nodePool('shown', { limits: { cpu: 100, memory: '1Ti' } }), poolStatus],
      [nodeClaim('shown'), nodeClaim('shown').status],
    ]) {
      const { metadata } = await kube.apply(kindOf(object), object);
      await kube.patch(kindOf(object), metadata, { status }, 'status');
    }

    expect((await kubectl('get nodepools shown')).stdout).toMatch(/shown +default +3 +True +12 +100 +48Gi +1Ti/);
    expect((await kubectl('get nodeclaims shown')).stdout).toMatch(
      /shown +m5.large +on-demand +us-east-1a +shown +True/,
    );
  });

  it('let kubectl scale a static pool', async () => {
    await kubectl('apply -f -', [nodePool('static', { replicas: 1 })]);
    await kubectl('scale nodepool static --replicas=4');

    expect((await admin().get(KIND.nodePool, { name: 'static' })).spec.replicas).toBe(4);
  });

  it('grant what Joiner needs, and no way to read secrets or change workloads', async () => {
    const allowed = [
      'create nodeclaims',
      'create pods --subresource=eviction',
      'get configmap/joiner -n joiner-system',
    ];
    const denied = ['get secrets', 'patch deployments', 'delete nodepools', 'get configmaps', 'create pods'];

    expect(await Promise.all([...allowed, ...denied].map(may))).toEqual([
      ...allowed.map(() => true),
      ...denied.map(() => false),
    ]);
  });

  it('let Joiner write its own deletion cost on a pod, and nothing else', async () => {
    const COST = 'controller.kubernetes.io/pod-deletion-cost';
    await kubectl('apply -f -', [
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default', namespace: 'default' } },
      pod('plain', { annotations: { other: 'kept' } }),
      pod('marked', { annotations: { [COST]: '-4713' } }),
      pod('own', { annotations: { [COST]: '5' } }),
    ]);
    const may = async (name, patch, as = ['--as=someone', '--as-group=joiner']) =>
      (await plane.kubectl(['patch', 'pod', name, '--dry-run=server', '--patch', JSON.stringify(patch), ...as]))
        .code === 0;
    const annotated = (annotations) => ({ metadata: { annotations } });
    await until('the policy to load', async () => !(await may('plain', annotated({ other: 'changed' }))));

    const allowed = [
      may('plain', annotated({ [COST]: '-4713' })),
      may('marked', annotated({ [COST]: '-64713' })),
      may('marked', annotated({ [COST]: null })),
      may('own', annotated({ [COST]: '6' }), []),
    ];
    const refused = [
      may('own', annotated({ [COST]: '-4713' })),
      may('own', annotated({ [COST]: null })),
      may('plain', annotated({ [COST]: '1' })),
      may('marked', annotated({ [COST]: '-5' })),
      may('plain', annotated({ other: null })),
      may('plain', annotated({ more: 'x' })),
      may('plain', { metadata: { labels: { more: 'x' } } }),
      may('plain', { spec: { activeDeadlineSeconds: 1 } }),
    ];
    expect(await Promise.all([...allowed, ...refused])).toEqual([
      ...allowed.map(() => true),
      ...refused.map(() => false),
    ]);
  });

  it('warn a person who deletes a managed Node, and no one else', async () => {
    const managed = node('managed', { pool: 'default', finalizers: ['karpenter.sh/termination'] });
    managed.metadata.ownerReferences = [
      { apiVersion: 'karpenter.sh/v1', kind: 'NodeClaim', name: 'default-x7k2p', uid: 'u' },
    ];
    await kubectl('apply -f -', [managed, node('other')]);
    const warningOn = async (args: string) =>
      (await kubectl(`delete node --wait=false --dry-run=server ${args}`)).stderr;
    await until('the policy to load', () => warningOn('managed'));

    expect(await warningOn('managed')).toContain('kubectl delete nodeclaim default-x7k2p');
    expect(await warningOn('other')).toBe('');
    expect(await warningOn('managed --as=someone --as-group=joiner')).toBe('');
    expect(await warningOn('managed --as=system:serviceaccount:kube-system:generic-garbage-collector')).toBe('');
  });
});

const stored = new Map<string, unknown[]>();

function judgesAsTheTableSays(owner: string) {
  it('accepts and refuses each case in the table', async () => {
    const replies = await dryRun(CASES.map(({ object }) => object));
    const wrong = CASES.flatMap(({ name, accepted }, index) => {
      const { status, body } = replies[index];
      return (accepted ? status === 201 : [400, 422].includes(status))
        ? []
        : `${name}: ${status} ${body.slice(0, 300)}`;
    });
    stored.set(
      owner,
      replies.map(({ body }) => JSON.parse(body).spec),
    );

    expect(wrong).toEqual([]);
  });

  it.each(UPDATES.map((update, index) => [...update, index]))(
    'judges an update in which %s',
    async (_, object, patch, accepted, index) => {
      const kube = admin();
      const { metadata } = await kube.apply(kindOf(object), { ...object, metadata: { name: `${owner}-${index}` } });

      const outcome = await kube.patch(kindOf(object), metadata, patch).then(
        () => 200,
        ({ status }) => status,
      );

      expect(outcome).toBe(accepted ? 200 : 422);
    },
  );
}

describe("Joiner's CRDs", () => judgesAsTheTableSays('joiner'));

describe.skipIf(!existsSync(UPSTREAM))("Karpenter's CRDs", () => {
  beforeAll(async () => {
    await kubectl(`replace -f ${UPSTREAM}/karpenter/crds`);
    // The one thing that only Joiner's accept shows when the server has switched over.
    const odd = ec2NodeClass('odd', { spec: { blockDeviceMappings: [{ ebs: { volumeSize: '18Ti' } }] } });
    await until("Karpenter's CRDs to be served", async () => (await dryRun([odd]))[0].status === 422);
  });

  judgesAsTheTableSays('karpenter');

  it("fill in the same defaults as Joiner's", () => {
    expect(stored.get('karpenter')).toEqual(stored.get('joiner'));
  });

  it('accept what joiner migrate makes of the older examples', async () => {
    const objects = (await migratedUpstream()).flatMap(({ code, json }) => (code === 0 ? json().items : []));
    const replies = await dryRun(objects);

    expect(objects.length).toBeGreaterThan(60);
    expect(replies.filter(({ status }) => status !== 201).map(({ body }) => body)).toEqual([]);
  });
});
