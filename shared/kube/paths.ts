import { apiVersionOf, type Kind } from '../model/kinds.ts';
import type { Named } from './kube.ts';

type Query = Readonly<Record<string, string | number | boolean | undefined>>;

export function withQuery(path: string, query: Query): string {
  const pairs = Object.entries(query).flatMap(([key, value]) =>
    value === undefined || value === '' ? [] : [`${key}=${encodeURIComponent(value)}`],
  );
  return pairs.length > 0 ? `${path}?${pairs.join('&')}` : path;
}

export function collectionPath(kind: Kind, namespace?: string): string {
  const scope = kind.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `/${kind.group ? 'apis' : 'api'}/${apiVersionOf(kind)}${scope}/${kind.plural}`;
}

export function objectPath(kind: Kind, { name, namespace }: Named, subresource?: string): string {
  // Without its name the path would be the whole collection's, and a DELETE would take all of it.
  if (!name) throw new TypeError(`A ${kind.kind} was addressed without a name.`);
  return `${collectionPath(kind, namespace)}/${encodeURIComponent(name)}${subresource ? `/${subresource}` : ''}`;
}
