import type { KubeRequest } from '../../../shared/kube/kube.ts';

/** What a request asks for, in the words that RBAC uses. */
export interface Route {
  readonly verb: 'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete';
  readonly group: string;
  readonly version: string;
  /** Empty when the request is for discovery. */
  readonly plural: string;
  readonly namespace: string | undefined;
  readonly name: string | undefined;
  readonly subresource: string | undefined;
  readonly query: URLSearchParams;
}

const WRITES = { POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' } as const;

export function routeOf({ method, path }: KubeRequest): Route {
  const [pathname = '', search] = path.split('?');
  const query = new URLSearchParams(search);
  const [, root, ...parts] = pathname.split('/').map(decodeURIComponent);
  const group = root === 'apis' ? (parts.shift() ?? '') : '';
  const version = parts.shift() ?? '';
  const namespace = parts[0] === 'namespaces' && parts.length > 2 ? parts.splice(0, 2)[1] : undefined;
  const [plural = '', name, subresource] = parts;
  const read = name ? 'get' : ['true', '1'].includes(query.get('watch') ?? '') ? 'watch' : 'list';
  return {
    verb: method === 'GET' ? read : WRITES[method],
    group,
    version,
    plural,
    namespace,
    name,
    subresource,
    query,
  };
}
