import { z } from 'zod';
import { apiVersionOf, type Kind, type KubeObject } from '../model/kinds.ts';
import type { Exchange } from './exchange.ts';
import type { ListOptions } from './kube.ts';
import { collectionPath, withQuery } from './paths.ts';

const PAGE_SIZE = 500;

/** Checks the envelope alone, without copying. Each kind's own schema reads the rest. */
export const kubeObject = z.custom<KubeObject>(
  (value) => typeof value === 'object' && value !== null && 'metadata' in value,
  'Expected a Kubernetes object.',
);

const kubeObjects = z.array(kubeObject);

const page = z.object({
  metadata: z.object({ resourceVersion: z.string(), continue: z.string().optional() }),
  items: kubeObjects.nullable(),
});

export interface Page {
  readonly items: KubeObject[];
  /** The same on every page. A watch from it misses nothing. */
  readonly resourceVersion: string;
}

async function fetchPage(exchange: Exchange, kind: Kind, options: ListOptions, next?: string): Promise<string> {
  const { namespace, labelSelector, fieldSelector } = options;
  const query = { labelSelector, fieldSelector, limit: PAGE_SIZE, continue: next };
  const reply = await exchange({ method: 'GET', path: withQuery(collectionPath(kind, namespace), query), headers: {} });
  if (reply.status !== 200) throw reply.refusal();
  return reply.body;
}

/** A list, one page at a time, so that a large one is never held whole. */
export async function* listPages(exchange: Exchange, kind: Kind, options: ListOptions = {}): AsyncGenerator<Page> {
  const identity = { apiVersion: apiVersionOf(kind), kind: kind.kind };
  let next: string | undefined;
  do {
    const { metadata, items } = page.parse(JSON.parse(await fetchPage(exchange, kind, options, next)));
    yield {
      items: (items ?? []).map((item) => Object.assign(item, identity)),
      resourceVersion: metadata.resourceVersion,
    };
    next = metadata.continue;
  } while (next);
}

/** A list that has been cut between its objects, and not parsed. */
export interface CutList {
  readonly pieces: readonly string[];
  /** Usually one. */
  objectsIn(piece: string): KubeObject[];
}

/**
 * For a reader that has parsed most of the objects before. An API server begins every custom resource with the same
 * text, which no JSON string can hold. A page written in any other way is merely parsed whole.
 */
export async function listCut(exchange: Exchange, kind: Kind, options: ListOptions): Promise<CutList> {
  const identity = { apiVersion: apiVersionOf(kind), kind: kind.kind };
  const opening = `${JSON.stringify(identity).slice(0, -1)},"metadata":`;
  const pieces: string[] = [];
  let next: string | undefined;
  do {
    const [first, ...rest] = (await fetchPage(exchange, kind, options, next)).split(`,${opening}`);
    const last = rest.pop();
    const { metadata, items } = page.parse(JSON.parse(last === undefined ? `${first}` : `${first},${opening}${last}`));
    const outer = (items ?? []).map(({ metadata, apiVersion: _version, kind: _kind, ...fields }) =>
      JSON.stringify({ metadata, ...fields }).slice('{"metadata":'.length),
    );
    pieces.push(...outer.toSpliced(1, 0, ...rest));
    next = metadata.continue;
  } while (next);
  const objectsIn = (piece: string): KubeObject[] =>
    kubeObjects.parse(JSON.parse(`[${opening}${piece}]`)).map((object) => Object.assign(object, identity));
  return { pieces, objectsIn };
}
