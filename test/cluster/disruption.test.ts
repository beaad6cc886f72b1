// @module-tag slow
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, it } from 'vitest';
import { follow } from '../../sandbox/follow.ts';
import { listen } from '../../sandbox/live/loopback.ts';
import { type Sandbox, startSandbox } from '../../sandbox/live/sandbox.ts';
import { POD_ANNOTATION } from '../../sandbox/nodes/pod-runner.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { readPod } from '../../shared/model/kubernetes/pod.ts';
import { systemClock } from '../../shared/platform/clock.ts';
import { deployment, ec2NodeClass, nodePool, pdb, pod } from '../builders/index.ts';

const PATIENCE = { withinMs: 200_000 };

let sandbox: Sandbox;
beforeAll(async () => {
  sandbox = await startSandbox({
    instanceTypes: ['c6i.large', 'c6i.xlarge'],
    clusters: [{ name: 'sandbox', surge: true }],
  });
  await sandbox.apply([ec2NodeClass()]);
});
afterAll(() => sandbox?.stop());

const inPool = (name) => ({ nodeSelector: { 'karpenter.sh/nodepool': name } });
const nodesOf = (pool) => sandbox.kube.list(KIND.node, { labelSelector: `karpenter.sh/nodepool=${pool}` });
const reported = (reason, pool) =>
  sandbox.events.find((each) => each.reason === reason && each.facts.nodePools.includes(pool));

/** An admission webhook that holds up the write of a pool's disruption taint until `act` has run. */
async function justBeforeTaint(pool, act) {
  const [cert, key] = ['crt', 'key'].map((end) =>
    readFileSync(join(sandbox.controlPlane.directory, `apiserver.${end}`)),
  );
  const server = await listen(
    createServer({ cert, key }, async (incoming, reply) => {
      const { apiVersion, kind, request } = await json(incoming);
      await act(request.name);
      reply.setHeader('content-type', 'application/json');
      reply.end(JSON.stringify({ apiVersion, kind, response: { uid: request.uid, allowed: true } }));
    }),
  );
  const webhook = {
    name: 'taint.example.com',
    clientConfig: { url: server.url.replace('http', 'https'), caBundle: cert.toString('base64') },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['nodes'], operations: ['UPDATE'] }],
    objectSelector: { matchLabels: { 'karpenter.sh/nodepool': pool } },
    matchConditions: [
      {
        name: 'tainted',
        expression: "has(object.spec.taints) && object.spec.taints.exists(t, t.key == 'karpenter.sh/disrupted')",
      },
    ],
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
  };
  await sandbox.apply([
    {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: pool },
      webhooks: [webhook],
    },
  ]);
  return server;
}

describe.concurrent('on a real control plane', () => {
  // https://github.com/kubernetes-sigs/karpenter/issues/3185
  it('a do-not-disrupt pod that binds just before the taint keeps its node', async ({ expect, onTestFinished }) => {
    const bind = (nodeName) => sandbox.kube.create(KIND.pod, pod('late', { nodeName, doNotDisrupt: true }));
    onTestFinished((await justBeforeTaint('race', bind)).close);
    await sandbox.apply([nodePool('race'), deployment('first', inPool('race'))]);
    await sandbox.until('a node', async () => (await nodesOf('race')).length === 1, PATIENCE);

    await sandbox.kubectl('delete', 'deployment/first');
    await sandbox.until('the move to be undone', () => reported('DisruptionUndone', 'race'), PATIENCE);

    const [node] = await nodesOf('race');
    expect(reported('DisruptionUndone', 'race').message).toContain('default/late');
    expect([node.spec.taints, node.metadata.deletionTimestamp, reported('DisruptionTerminating', 'race')]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
    expect(readPod(await sandbox.kube.get(KIND.pod, { namespace: 'default', name: 'late' })).deletedAt).toBeUndefined();
  });

  it('with surge, a one-replica Deployment always has a Ready pod through a move', async ({ expect }) => {
    const pool = (instanceTypes) => nodePool('surge', { instanceTypes, annotations: { 'joiner.sh/surge': 'true' } });
    const counts = [];
    const own = () =>
      [...pods.values()].map((each) => readPod(each)).filter(({ shape }) => shape.labels.app === 'lone');
    const pods = follow({ transport: sandbox.transport, clock: systemClock, signal: sandbox.stopped }, KIND.pod, () => {
      const serving = own().filter(({ ready, deletedAt }) => ready && deletedAt === undefined).length;
      if (serving !== counts.at(-1)) counts.push(serving);
    });
    const slowToStart = { annotations: { [POD_ANNOTATION.startAfter]: '3s' } };
    await sandbox.apply([
      pool(['c6i.xlarge']),
      deployment('lone', { ...inPool('surge'), ...slowToStart }),
      pdb('lone', { minAvailable: 1 }),
    ]);
    await sandbox.until('the pod to be Ready', () => counts.at(-1) === 1, PATIENCE);
    const before = own()[0].nodeName;

    await sandbox.apply([pool(['c6i.xlarge', 'c6i.large'])]);
    await sandbox.until('its node to go', async () => !(await sandbox.kube.get(KIND.node, { name: before })), PATIENCE);

    expect(counts).toEqual([0, 1, 2, 1]);
    expect(own()).toMatchObject([{ owner: { kind: 'ReplicaSet' } }]);
    expect(await nodesOf('surge')).toMatchObject([
      { metadata: { labels: { 'node.kubernetes.io/instance-type': 'c6i.large' } } },
    ]);
  });
});
