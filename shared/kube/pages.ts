import { z } from 'zod';
import { apiVersionOf, type Kind, type KubeObject } from '../model/kinds.ts';
import type { Exchange } from './exchange.ts';
import type { ListOptions } from './kube.ts';
import { collectionPath, withQuery } from './paths.ts';

const PAGE_SIZE = 500;
/** A server that cannot leave out the rest sends whole objects. */
const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

/**
 * Nothing reads an object's managed fields, and they take longer to parse than all the rest. No JSON string can hold
 * this text, and an array that it does not match, such as one with another inside it, is parsed as usual.
 */
const MANAGED_FIELDS = /,"managedFields":\[[^"[\]]*(?:"[^"\\]*(?:\\.[^"\\]*)*"[^"[\]]*)*\]/g;

/** Checks the envelope alone, without copying. Each kind's own schema reads the rest. */
export const kubeObject = z.custom<KubeObject>(
  (value) => typeof value === 'object' && value !== null && 'metadata' in value,
  'Expected a Kubernetes object.',
);

const envelope = z.object({
  metadata: z.object({ resourceVersion: z.string(), continue: z.string().optional() }),
  items: z.array(kubeObject).nullable(),
});

export interface Page {
  readonly items: KubeObject[];
  /** The same on every page. A watch from it misses nothing. */
  readonly resourceVersion: string;
  readonly next?: string;
}

export interface PageOptions extends ListOptions {
  readonly metadataOnly?: boolean;
}

async function fetchPage(exchange: Exchange, kind: Kind, options: PageOptions, next?: string): Promise<Page> {
  const { namespace, labelSelector, fieldSelector } = options;
  const query = { labelSelector, fieldSelector, limit: PAGE_SIZE, continue: next };
  const headers = { ...(options.metadataOnly && { accept: METADATA_ONLY }) };
  const reply = await exchange({ method: 'GET', path: withQuery(collectionPath(kind, namespace), query), headers });
  if (reply.status !== 200) throw reply.refusal();
  const { metadata, items } = envelope.parse(JSON.parse(reply.body.replace(MANAGED_FIELDS, '')));
  const identity = { apiVersion: apiVersionOf(kind), kind: kind.kind };
  return {
    items: (items ?? []).map((item) => Object.assign(item, identity)),
    resourceVersion: metadata.resourceVersion,
    next: metadata.continue,
  };
}

/** A list, one page at a time, so that a large one is never held whole. */
export async function* listPages(exchange: Exchange, kind: Kind, options: PageOptions = {}): AsyncGenerator<Page> {
  let next: string | undefined;
  do {
    const page: Page = await fetchPage(exchange, kind, options, next);
    yield page;
    next = page.next;
  } while (next);
}
