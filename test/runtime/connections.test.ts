import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterEach, describe, expect, it } from 'vitest';
import { listen } from '../../sandbox/live/loopback.ts';
import { createConnections } from '../../shared/cluster/connections.ts';
import { createKube } from '../../shared/kube/client.ts';
import { connect } from '../../shared/kube/connect.ts';
import { watch } from '../../shared/kube/watch.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { systemClock } from '../../shared/platform/clock.ts';

const cleanUps = [];
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

const kubeconfig = (server, user = { token: 'first' }) =>
  JSON.stringify({
    clusters: [{ name: 'c', cluster: { server, 'insecure-skip-tls-verify': true } }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'only', context: { cluster: 'c', user: 'u' } }],
    'current-context': 'only',
  });

/** A server that misbehaves in ways that a real one cannot be asked to. */
async function serving(answer, path = '') {
  const { url, close } = await listen(createServer(answer));
  cleanUps.push(close);
  const transport = connect({ text: kubeconfig(url + path) });
  return { url, transport, kube: createKube(transport) };
}

const NODE = { metadata: { name: 'a' } };
const page = (items, next) => JSON.stringify({ metadata: { resourceVersion: '7', continue: next }, items });

describe('an error is never an absence', () => {
  it.each([
    ["a proxy's 404", (response) => response.writeHead(404).end('no such route')],
    ['a 404 for the kind', (response) => response.writeHead(404).end('{"kind":"Status","details":{}}')],
    ['a login page', (response) => response.end('<html>Sign in</html>')],
    ['an empty object', (response) => response.end('{}')],
  ])('%s fails a get and a list', async (_, answer) => {
    const { kube } = await serving((_request, response) => answer(response));
    await expect(kube.get(KIND.node, { name: 'a' })).rejects.toThrow();
    await expect(kube.list(KIND.node)).rejects.toThrow();
  });

  it('a list whose second page has expired fails whole', async () => {
    const { kube } = await serving(({ url }, response) =>
      url.includes('continue') ? response.writeHead(410).end('expired') : response.end(page([NODE], 'more')),
    );
    await expect(kube.list(KIND.node)).rejects.toMatchObject({ status: 410 });
  });

  it('a compressed reply that is cut short fails', async () => {
    const bytes = gzipSync(page([NODE]));
    const { kube } = await serving((_request, response) =>
      response.writeHead(200, { 'content-encoding': 'gzip' }).end(bytes.subarray(0, -6)),
    );
    await expect(kube.list(KIND.node)).rejects.toThrow('GET /api/v1/nodes failed');
  });
});

describe('a connection', () => {
  it('keeps the path of a server behind a proxy, and reads gzip', async () => {
    const paths = [];
    const { kube } = await serving(({ url }, response) => {
      paths.push(url);
      response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(page([NODE])));
    }, '/k8s/clusters/c-1/');
    expect(await kube.list(KIND.node)).toEqual([{ ...NODE, apiVersion: 'v1', kind: 'Node' }]);
    expect(paths).toEqual(['/k8s/clusters/c-1/api/v1/nodes?limit=500']);
  });

  it('sends a read again when its kept socket has been closed, but never a write', async () => {
    const used = new Set();
    const { kube } = await serving(({ socket }, response) => {
      if (used.has(socket)) socket.destroy();
      else response.end(JSON.stringify(NODE));
      used.add(socket);
    });
    await kube.get(KIND.node, { name: 'a' });
    expect(await kube.get(KIND.node, { name: 'a' })).toEqual(NODE);
    await expect(kube.create(KIND.node, NODE)).rejects.toThrow('POST /api/v1/nodes failed');
  });

  it('joins watch events that arrive in pieces, even in the middle of a character', async () => {
    const bytes = Buffer.from(
      `${JSON.stringify({ type: 'ADDED', object: { metadata: { name: 'né' } } })}\n{"type":"MOD`,
    );
    const cut = bytes.indexOf('é') + 1;
    const { transport } = await serving((_request, response) =>
      response.write(bytes.subarray(0, cut), () => setTimeout(() => response.end(bytes.subarray(cut)), 20)),
    );
    const names = [];
    const onEvent = ({ object }) => names.push(object.metadata.name);
    const { signal } = new AbortController();
    await watch(transport, KIND.node, { resourceVersion: '1', timeoutSeconds: 1, signal, onOpen() {}, onEvent });
    expect(names).toEqual(['né']);
  });
});

describe('credentials', () => {
  const connections = () => createConnections({ clock: systemClock, connect });

  async function guarded() {
    const gate = { token: 'first' };
    const server = await serving(({ headers }, response) =>
      headers.authorization === `Bearer ${gate.token}`
        ? response.end(JSON.stringify(NODE))
        : response.writeHead(401).end(),
    );
    return { ...server, gate };
  }

  it('in a file are read again as soon as the old ones are refused', async () => {
    const { url, gate } = await guarded();
    const directory = mkdtempSync(join(tmpdir(), 'joiner-kubeconfig-'));
    cleanUps.push(() => rmSync(directory, { recursive: true }));
    const file = join(directory, 'config');
    writeFileSync(file, kubeconfig(url));
    const kube = createKube(connections().open({ file }));
    await kube.get(KIND.node, { name: 'a' });

    gate.token = 'second';
    await expect(kube.get(KIND.node, { name: 'a' })).rejects.toMatchObject({ status: 401 });
    writeFileSync(file, kubeconfig(url, { token: 'second' }));
    expect(await kube.get(KIND.node, { name: 'a' })).toEqual(NODE);
  });

  async function throughSecret(text) {
    const secret = () => ({ metadata: {}, data: { value: Buffer.from(text()).toString('base64') } });
    const hub = await serving((_request, response) => response.end(JSON.stringify(secret())));
    const clusterApiSecret = { namespace: 'tenants', name: 'edge-kubeconfig' };
    return createKube(connections().open({ clusterApiSecret }, { hub: hub.transport }));
  }

  it("in Cluster API's Secret are picked up when it rotates", async () => {
    const { url, gate } = await guarded();
    const kube = await throughSecret(() => kubeconfig(url, { token: gate.token }));
    await kube.get(KIND.node, { name: 'a' });
    gate.token = 'second';
    expect(await kube.get(KIND.node, { name: 'a' })).toEqual(NODE);
  });

  it.each([
    ['a command', { exec: { apiVersion: 'client.authentication.k8s.io/v1', command: 'true' } }],
    ['a certificate file', { 'client-certificate': 'client.crt' }],
    ['a token file', { 'token-file': import.meta.filename }],
  ])('from a secret may not name %s', async (_, user) => {
    const { url } = await guarded();
    const kube = await throughSecret(() => kubeconfig(url, user));
    await expect(kube.get(KIND.node, { name: 'a' })).rejects.toThrow(/Secret tenants\/edge-kubeconfig: .* may not/);
  });

  it('that cannot be parsed are not quoted in the error', () => {
    expect(() => connect({ text: 'users:\n- user:\n    token: hunter2\n   name: [' })).toThrow(
      expect.objectContaining({ message: expect.not.stringContaining('hunter2') }),
    );
  });

  it('with the wrong context name the right ones', () => {
    expect(() => connect({ text: kubeconfig('http://127.0.0.1:0'), context: 'prod' })).toThrow('Name one of: only.');
  });
});
