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

const page = z.object({
  metadata: z.object({ resourceVersion: z.string(), continue: z.string().optional() }),
  items: z.array(kubeObject).nullable(),
});

export interface Page {
  readonly items: KubeObject[];
  /** The same on every page. A watch from it misses nothing. */
  readonly resourceVersion: string;
}

/** A list, one page at a time, so that a large one is never held whole. */
export async function* listPages(exchange: Exchange, kind: Kind, options: ListOptions = {}): AsyncGenerator<Page> {
  const { namespace, labelSelector, fieldSelector } = options;
  const identity = { apiVersion: apiVersionOf(kind), kind: kind.kind };
  let next: string | undefined;
  do {
    const query = { labelSelector, fieldSelector, limit: PAGE_SIZE, continue: next };
    const reply = await exchange({
      method: 'GET',
      path: withQuery(collectionPath(kind, namespace), query),
      headers: {},
    });
    if (reply.status !== 200) throw reply.refusal();
    const { metadata, items } = page.parse(JSON.parse(reply.body));
    yield {
      items: (items ?? []).map((item) => Object.assign(item, identity)),
      resourceVersion: metadata.resourceVersion,
    };
    next = metadata.continue;
  } while (next);
}
