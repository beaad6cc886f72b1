import { randomUUID } from 'node:crypto';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { type Listener, listen } from '../../sandbox/live/loopback.ts';
import { mergePatch } from '../../sandbox/memory/kube/merge-patch.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { toTimestamp } from '../../shared/model/time.ts';
import type { GeneratedCluster } from './generated-cluster.ts';

const PAGE_SIZE = 500;
const PATH = /^\/apis?\/(?:[\w.-]+\/)?v\w+(?:\/namespaces\/([\w-]+)(?=\/))?\/(\w+)(?:\/([^/]+))?/;

export interface ReplayServer extends Listener {
  /** Requests so far, as `list pods` or `POST nodeclaims`. */
  readonly requests: string[];
  /** Sends objects down every open watch of their kind. Lists do not show them. */
  replay(plural: string, objects: readonly KubeObject[]): void;
  /** Of the last object of a kind that was sent down its watches. */
  versionOf(plural: string): string | undefined;
}

/**
 * As much of an API server as a cluster too large for a real one here needs. Its pages are compressed ahead of time,
 * so it answers faster than a real one would. Gets show later writes; lists show only later creations.
 */
export async function serveCluster({ objects, podsByNode }: GeneratedCluster): Promise<ReplayServer> {
  let version = 1;
  const requests: string[] = [];
  const versions = new Map<string, string>();
  const watches = new Map<ServerResponse, string>();
  const created: Record<string, KubeObject[]> = {};
  const stamp = (object: KubeObject) => ({
    ...object,
    metadata: { ...object.metadata, resourceVersion: `${version}` },
  });
  const pageOf = (items: readonly KubeObject[], next?: number): Buffer => {
    const metadata = { resourceVersion: '1', continue: next?.toString() };
    return gzipSync(JSON.stringify({ metadata, items: items.map(stamp) }), { level: 1 });
  };
  const pagesOf = (makers: readonly (() => KubeObject)[]): Buffer[] =>
    Array.from({ length: Math.ceil(makers.length / PAGE_SIZE) }, (_, page) => {
      const items = makers.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE).map((make) => make());
      return pageOf(items, page + 1);
    });

  const pages = new Map([['pods', pagesOf([...podsByNode.values()].flat())]]);
  const claimMetadataPages = pagesOf(
    (objects.nodeclaims ?? []).map(({ metadata }) => () => ({ metadata })),
  );
  const byPath = new Map<string, KubeObject>();
  const pathOf = (plural: string, { namespace = '', name }: KubeObject['metadata']) => `${plural}/${namespace}/${name}`;
  for (const [plural, all] of Object.entries(objects)) {
    pages.set(plural, pagesOf(all.map((object) => () => object)));
    for (const object of all) byPath.set(pathOf(plural, object.metadata), stamp(object));
  }

  function replay(plural: string, changed: readonly KubeObject[]): void {
    for (const object of changed) {
      versions.set(plural, `${++version}`);
      const line = `${JSON.stringify({ type: 'MODIFIED', object: stamp(object) })}\n`;
      for (const [response, watched] of watches) if (watched === plural) response.write(line);
    }
  }

  function list(plural: string, query: URLSearchParams, accept = ''): Buffer {
    const nodeName = /spec\.nodeName=([^,]+)/.exec(query.get('fieldSelector') ?? '')?.[1];
    if (nodeName) return pageOf(podsByNode.get(nodeName)?.map((make) => make()) ?? []);
    const metadataOnly = plural === 'nodeclaims' && accept.includes('as=PartialObjectMetadataList');
    return (
      (metadataOnly ? claimMetadataPages : pages.get(plural))?.[Number(query.get('continue'))] ??
      pageOf(created[plural] ?? [])
    );
  }

  function write(method: string, plural: string, path: string, body: KubeObject): KubeObject {
    const born = { uid: randomUUID(), creationTimestamp: toTimestamp(Date.now()) };
    const object = (
      method === 'POST' ? mergePatch(body, { metadata: born }) : mergePatch(byPath.get(path), body)
    ) as KubeObject;
    byPath.set(pathOf(plural, object.metadata), object);
    if (method === 'POST') created[plural] = [...(created[plural] ?? []), object];
    replay(plural, [object]);
    return stamp(object);
  }

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const { pathname, searchParams: query } = new URL(request.url ?? '', 'http://server');
    const [, namespace, plural = '', name] = PATH.exec(pathname) ?? [];
    const { method = 'GET' } = request;
    const verb = method !== 'GET' ? method : query.has('watch') ? 'watch' : name ? 'get' : 'list';
    requests.push(`${verb} ${plural}`);
    if (verb === 'list')
      return response.writeHead(200, { 'content-encoding': 'gzip' }).end(list(plural, query, request.headers.accept));
    if (verb === 'watch') {
      const end = () => watches.delete(response) && response.end();
      watches.set(response.on('close', end), plural);
      setTimeout(end, Number(query.get('timeoutSeconds')) * 1000).unref();
      return response.flushHeaders();
    }
    const path = pathOf(plural, { namespace, name });
    const found = byPath.get(path);
    if (method !== 'POST' && !found) return response.writeHead(404).end(JSON.stringify({ details: { name } }));
    const isWrite = method === 'POST' || method === 'PATCH';
    return response.end(JSON.stringify(isWrite ? write(method, plural, path, JSON.parse(await text(request))) : found));
  }

  return {
    ...(await listen(createServer({ keepAliveTimeout: 0 }, answer))),
    requests,
    replay,
    versionOf: (plural) => versions.get(plural),
  };
}
