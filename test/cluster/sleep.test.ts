// @module-tag slow
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { startSandbox } from '../../sandbox/live/sandbox.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { daemonSet, deployment, ec2NodeClass, nodePool, pdb, statefulSet } from '../builders/index.ts';
import { webhook } from '../builders/webhooks.ts';
import { runJoiner } from '../cli/run-joiner.ts';

const isReady = ({ metadata, status }) =>
  !metadata.deletionTimestamp && status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');

/** No container runs here, so this answers for the webhook's pod, and only while that pod is Ready. */
async function serveWebhook({ kube, controlPlane }) {
  const [key, cert] = ['webhook.key', 'webhook.crt'].map((name) => join(controlPlane.directory, name));
  const subject = ['-subj', '/CN=policy', '-addext', 'subjectAltName=DNS:policy.policy.svc'];
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject], {
    stdio: 'ignore',
  });
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, async (request, response) => {
    const { apiVersion, kind, request: review } = await json(request);
    const pods = await kube.list(KIND.pod, { namespace: 'policy' }).catch(() => []);
    if (!pods.some(isReady)) return response.writeHead(503).end();
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ apiVersion, kind, response: { uid: review.uid, allowed: true } }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const service = { type: 'ExternalName', externalName: '127.0.0.1' };
  return webhook({ port: server.address().port, service, clientConfig: { caBundle: readFileSync(cert, 'base64') } });
}

it('sleeps to no nodes under a fail-closed webhook, and wakes on standby with every pod Ready', {
  timeout: 600_000,
}, async () => {
  const sandbox = await startSandbox({ instanceTypes: ['c6i.large', 'c6i.xlarge'] });
  onTestFinished(() => sandbox.stop());
  const patience = { withinMs: 150_000 };
  const kubeconfig = join(sandbox.controlPlane.directory, 'admin.kubeconfig');
  writeFileSync(kubeconfig, sandbox.controlPlane.kubeconfig);
  const joiner = async (...args) =>
    expect(await runJoiner([...args, '--kubeconfig', kubeconfig])).toMatchObject({ code: 0, stderr: '' });
  async function allRun() {
    const [pods, nodes] = await Promise.all([sandbox.kube.list(KIND.pod), sandbox.kube.list(KIND.node)]);
    return pods.length === 5 + nodes.length && pods.every(isReady);
  }

  const pool = nodePool('general', {
    consolidateAfter: 'Never',
    annotations: { 'joiner.sh/standby': '{ nodes: 1, instanceTypes: [c6i.xlarge] }' },
  });
  await sandbox.apply([
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'policy' } },
    ec2NodeClass(),
    pool,
    ...(await serveWebhook(sandbox)),
  ]);
  await sandbox.until(
    'the webhook runs',
    async () => (await sandbox.kube.list(KIND.pod, { namespace: 'policy' })).some(isReady),
    patience,
  );
  await sandbox.apply([
    deployment('web', { replicas: 2, cpu: 1.5, onePer: 'kubernetes.io/hostname', graceSeconds: 1 }),
    pdb('web', { maxUnavailable: 1 }),
    statefulSet('db', { replicas: 2, graceSeconds: 1 }),
    daemonSet('agent', { graceSeconds: 1 }),
  ]);
  await sandbox.until('every pod runs', allRun, patience);
  const standby = await sandbox.until(
    'an instance stands by',
    () => sandbox.ec2.alive.find(({ state }) => state === 'stopped'),
    patience,
  );

  await joiner('sleep', '--yes', '--grace-period', '5s');
  const isGone = async (kind) => (await sandbox.kube.list(kind)).length === 0;
  await sandbox.until('no node is left', async () => (await isGone(KIND.node)) && isGone(KIND.nodeClaim), patience);
  expect(sandbox.ec2.pricePerHour).toBe(0);
  await expect(sandbox.kubectl('run', 'probe', '--image=pause')).rejects.toThrow(/failed calling webhook/);

  await joiner('wake');
  await sandbox.until('every pod runs again', allRun, patience);
  expect([standby.state, sandbox.refusals()]).toEqual(['running', []]);
});
