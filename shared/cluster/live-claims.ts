import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import { createKube } from '../kube/client.ts';
import type { ViewEntry } from '../model/cluster-view.ts';
import { KIND, type KubeObject } from '../model/kinds.ts';
import { HOUR_MS } from '../model/time.ts';
import type { CacheType } from '../platform/ports.ts';
import type { StatePorts } from '../state/backends/backends.ts';
import { createReader } from '../view/reader.ts';
import { type ListSource, scopedPages } from './scoped-pages.ts';

/** With fewer, one whole list is small, and quicker than a short one and the reads that follow it. */
const MANY_CLAIMS = 10;
/** When more than this share has changed, the whole list is less work for the API server. */
const MAX_CHANGED = 0.2;
/** Over all clusters. */
const MAX_KEPT_CLAIMS = 10_000;

/** By revision. */
type Claims = ReadonlyMap<string, ViewEntry | undefined>;

const LAST_LISTS: CacheType<LRUCache<string, Claims>> = { lifeMs: HOUR_MS };

const revisionOf = ({ metadata }: KubeObject): string => `${metadata.uid} ${metadata.resourceVersion}`;

async function readAll(listing: ListSource, known: Claims): Promise<Claims> {
  const read = createReader();
  const claims = new Map<string, ViewEntry | undefined>();
  for await (const objects of scopedPages(listing, KIND.nodeClaim)) {
    for (const object of objects) claims.set(revisionOf(object), known.get(revisionOf(object)) ?? read(object));
  }
  return claims;
}

/** Undefined when too much has changed, or when a claim went between the list and its read. */
async function readChanges(listing: ListSource, known: Claims): Promise<Claims | undefined> {
  const listed: { name: string; uid: unknown; revision: string }[] = [];
  for await (const objects of scopedPages(listing, KIND.nodeClaim, { metadataOnly: true })) {
    for (const object of objects) {
      listed.push({ name: object.metadata.name ?? '', uid: object.metadata.uid, revision: revisionOf(object) });
    }
  }
  const changed = listed.filter(({ revision }) => !known.has(revision));
  if (changed.length > listed.length * MAX_CHANGED) return undefined;

  const kube = createKube(listing.transports.pools, listing);
  const objects = await pMap(changed, ({ name }) => kube.get(KIND.nodeClaim, { name }), { concurrency: 16 });
  const fresh = new Map(objects.map((object) => [object?.metadata.uid as unknown, object]));
  if (changed.some(({ uid }) => !fresh.has(uid))) return undefined;

  const read = createReader();
  return new Map(
    listed.map(({ uid, revision }) => {
      const object = fresh.get(uid);
      return object ? [revisionOf(object), read(object)] : [revision, known.get(revision)];
    }),
  );
}

/**
 * Every claim, no older than this call. A claim names hundreds of instance types and seldom changes, so a warm
 * function lists only the metadata of a large cluster's claims, and reads those whose version it has not seen.
 */
export async function liveClaims(
  ports: Pick<StatePorts, 'clock' | 'cache'>,
  source: Omit<ListSource, 'clock'>,
): Promise<ViewEntry[]> {
  const lastLists = await ports.cache(LAST_LISTS).get('', async () => new LRUCache({ maxSize: MAX_KEPT_CLAIMS }));
  const listing = { ...source, clock: ports.clock };
  const known: Claims = lastLists.get(source.cluster.name) ?? new Map();
  const claims = (known.size >= MANY_CLAIMS && (await readChanges(listing, known))) || (await readAll(listing, known));
  lastLists.set(source.cluster.name, claims, { size: claims.size + 1 });
  return [...claims.values()].filter((entry) => entry !== undefined);
}
