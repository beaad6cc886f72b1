import type { KubeRequest, KubeResponse, KubeTransport, Named } from '../../../shared/kube/kube.ts';
import { apiVersionOf } from '../../../shared/model/kinds.ts';
import { memo } from '../../../shared/model/memo.ts';
import { MINUTE_MS } from '../../../shared/model/time.ts';
import { ApiError } from './api-error.ts';
import { evict } from './eviction.ts';
import { mergePatch, valueAt } from './merge-patch.ts';
import type { Stored } from './objects.ts';
import { mayDo } from './rbac.ts';
import { type Route, routeOf } from './route.ts';
import { queryFilter } from './selectors.ts';
import type { ObjectStore } from './store.ts';
import type { Draft, Removal, Table } from './table.ts';
import { toJson, Watches } from './watches.ts';

const VERSION = { major: '1', minor: '34', gitVersion: 'v1.34.3' };
const META_VERSION = 'meta.k8s.io/v1';
const PAGE_TOKEN_LASTS_MS = 5 * MINUTE_MS;
const JSON_HEADERS = { 'content-type': 'application/json' };

type Body = Draft & Removal & { readonly deleteOptions?: Removal };

async function* whole(text: string): AsyncGenerator<string> {
  yield text;
}

/** Only a watch needs a stream for a body. */
export interface Answer extends Omit<KubeResponse, 'body'> {
  readonly body: string | KubeResponse['body'];
}

export const streamed = ({ status, headers, body }: Answer): KubeResponse => ({
  status,
  headers,
  body: typeof body === 'string' ? whole(body) : body,
});

const metadataTexts = new WeakMap<Stored, string>();
const builtInTexts = new WeakMap<Stored, string>();

const metadataJson = (item: Stored): string =>
  memo(metadataTexts, item, () =>
    JSON.stringify({ kind: 'PartialObjectMetadata', apiVersion: META_VERSION, metadata: item.metadata }),
  );

/** Items of a built-in kind do not say what they are. */
const builtInJson = (item: Stored): string =>
  memo(builtInTexts, item, () => JSON.stringify({ ...item, apiVersion: undefined, kind: undefined }));

const respond = (status: number, body: string): Answer => ({ status, headers: JSON_HEADERS, body });

function scaleOf(object: Stored): Stored {
  const { name, namespace, uid, resourceVersion, creationTimestamp } = object.metadata;
  return {
    apiVersion: 'autoscaling/v1',
    kind: 'Scale',
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp },
    spec: { replicas: valueAt(object, ['spec', 'replicas']) || undefined },
    status: { replicas: valueAt(object, ['status', 'replicas']) ?? 0 },
  };
}

function edited(before: Stored, body: Body, request: KubeRequest): Draft {
  if (request.method === 'PUT') return body;
  const type = request.headers['content-type'];
  if (type === 'application/merge-patch+json') return mergePatch(before, body) as Draft;
  throw new ApiError('UnsupportedMediaType', `this server takes no patch of type ${type}`);
}

/** The Kubernetes REST API over an object store. test/contracts holds it to the real one. */
export class ApiServer {
  readonly watches: Watches;
  readonly #store: ObjectStore;
  readonly #pages = new Map<string, { readonly rest: Stored[]; readonly revision: number }>();

  constructor(store: ObjectStore) {
    this.#store = store;
    this.watches = new Watches(store);
  }

  /** A connection with no limits. */
  readonly admin: KubeTransport = async (request) => streamed(this.handle(request, routeOf(request)));

  /** With a `group`, the request is held to that group's RBAC. */
  handle(request: KubeRequest, route: Route, group?: string): Answer {
    try {
      if (route.plural === '') return respond(200, JSON.stringify(this.#discover(request, route)));
      if (group && !mayDo(this.#store, group, route)) {
        const resource = [route.plural, route.subresource].filter(Boolean).join('/');
        throw new ApiError('Forbidden', `group "${group}" cannot ${route.verb} resource "${resource}"`);
      }
      const table = this.#store.find(route);
      if (table?.resource.version !== route.version) return respond(404, '404 page not found\n');
      return this.#serve(table, request, route);
    } catch (error) {
      if (error instanceof ApiError) return respond(error.code, JSON.stringify(error.status));
      throw error;
    }
  }

  #serve(table: Table, request: KubeRequest, route: Route): Answer {
    const { verb, query, namespace, name = '', subresource } = route;
    if (verb === 'list') return respond(200, this.#list(table, route, request.headers.accept));
    if (verb === 'watch') {
      if (query.has('sendInitialEvents')) throw new ApiError('Invalid', 'this server does not stream lists');
      const body = this.watches.open(table, query, queryFilter(table.resource.kind, query, namespace), request.signal);
      return { status: 200, headers: JSON_HEADERS, body };
    }
    const named = { name, namespace };
    const body: Body = JSON.parse(request.body || '{}');
    if (subresource === 'eviction') {
      evict(this.#store, named, body.deleteOptions);
      return respond(201, JSON.stringify({ kind: 'Status', apiVersion: 'v1', status: 'Success', code: 201 }));
    }
    if (subresource === 'scale') return respond(200, toJson(this.#scale(table, named, body, request)));
    if (subresource && (subresource !== 'status' || !table.resource.hasStatus)) {
      throw new ApiError('NotFound', `${route.plural} have no ${subresource}`);
    }
    if (verb === 'get') return respond(200, toJson(table.require(named)));
    if (verb === 'delete') return respond(200, toJson(table.delete(named, body)));
    if (verb === 'create') {
      if (namespace) this.#store.namespaces.require({ name: namespace });
      return respond(201, toJson(table.create({ ...body, metadata: { ...body.metadata, namespace } })));
    }
    if (request.headers['content-type'] === 'application/apply-patch+yaml') {
      const status = table.get(named) ? 200 : 201;
      const manifest = { ...body, metadata: { ...body.metadata, ...named } };
      return respond(status, toJson(this.#store.apply(manifest, query.get('fieldManager') ?? '', table)));
    }
    const next = edited(table.require(named), body, request);
    return respond(200, toJson(table.update(named, next, (subresource && 'status') || undefined)));
  }

  #scale(table: Table, named: Named, body: Body, request: KubeRequest): Stored {
    const before = scaleOf(table.require(named));
    if (request.method === 'GET') return before;
    const { metadata, spec } = edited(before, body, request);
    const replicas = valueAt(spec, ['replicas']) ?? 0;
    return scaleOf(
      table.patch(named, { metadata: { resourceVersion: metadata?.resourceVersion }, spec: { replicas } }),
    );
  }

  #list(table: Table, { query, namespace }: Route, accept = ''): string {
    const { resource } = table;
    const token = query.get('continue');
    const page = token ? this.#pages.get(token) : this.#everything(table, queryFilter(resource.kind, query, namespace));
    if (!page) throw new ApiError('Expired', 'this continue token is too old');
    const limit = (query.get('resourceVersion') !== '0' && Number(query.get('limit'))) || page.rest.length;
    this.watches.remember(table);
    const metadata = {
      resourceVersion: String(page.revision),
      continue: page.rest.length > limit ? this.#keep(page.rest.slice(limit), page.revision) : undefined,
    };
    const isPartial = accept.includes('as=PartialObjectMetadataList');
    const isBuiltIn = !resource.group.includes('.') || resource.group.endsWith('.k8s.io');
    const items = page.rest.slice(0, limit).map(isPartial ? metadataJson : isBuiltIn ? builtInJson : toJson);
    const [kind, apiVersion] = isPartial
      ? ['PartialObjectMetadata', META_VERSION]
      : [resource.kind, apiVersionOf(resource)];
    const head = JSON.stringify({ kind: `${kind}List`, apiVersion, metadata });
    return `${head.slice(0, -1)},"items":[${items.join(',')}]}`;
  }

  #everything(table: Table, wanted: (object: Stored) => boolean): { rest: Stored[]; revision: number } {
    const key = ({ metadata }: Stored) => `${metadata.namespace}/${metadata.name}`;
    const matching = table.list().filter(wanted);
    return { rest: matching.sort((a, b) => (key(a) < key(b) ? -1 : 1)), revision: this.#store.revision };
  }

  #keep(rest: Stored[], revision: number): string {
    const token = this.#store.random.id(16);
    this.#pages.set(token, { rest, revision });
    this.#store.clock.after(PAGE_TOKEN_LASTS_MS, () => this.#pages.delete(token));
    return token;
  }

  #discover({ path }: KubeRequest, { group, version }: Route): object {
    if (path.startsWith('/version')) return VERSION;
    const served = this.#store.tables.map(({ resource }) => resource).filter((resource) => resource.group === group);
    const versions = [
      ...new Map(served.map((r) => [r.version, { groupVersion: apiVersionOf(r), version: r.version }])).values(),
    ];
    const found = versions.find((candidate) => !version || candidate.version === version);
    if (!found) throw new ApiError('NotFound', `nothing is served at ${path}`);
    if (!version) return { kind: 'APIGroup', apiVersion: 'v1', name: group, versions, preferredVersion: found };
    const resources = served
      .filter((resource) => resource.version === version)
      .map(({ plural, kind, namespaced }) => ({ name: plural, kind, namespaced }));
    return { kind: 'APIResourceList', apiVersion: 'v1', groupVersion: found.groupVersion, resources };
  }
}
