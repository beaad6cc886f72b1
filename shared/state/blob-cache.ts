import { createHash } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import type { z } from 'zod';
import type { Blobs } from './store.ts';

/** A family of large values that change seldom and are read often. Name and version are part of the stored format. */
export interface BlobType<Value> {
  readonly name: string;
  readonly version: number;
  readonly schema: z.ZodType<Value>;
}

/** Keyed by a digest of the content, so an entry is never stale and clusters can share it. Sized by length as JSON. */
const parsed = new LRUCache<string, object>({ maxSize: 48e6 });

const keyOf = ({ name, version }: BlobType<unknown>, key: string): string => `${name}/v${version}/${key}.json.gz`;

const digestOf = ({ name, version }: BlobType<unknown>, json: string): string =>
  createHash('sha256').update(`${name}/${version}\n`).update(json).digest('base64url');

/** Stores a value, unless `storedDigest` shows that it is there already. Gives its digest. */
export async function putBlob<Value extends object>(
  blobs: Blobs,
  type: BlobType<Value>,
  { key, value, storedDigest }: { key: string; value: Value; storedDigest?: string },
): Promise<string> {
  const json = JSON.stringify(type.schema.encode(value));
  const digest = digestOf(type, json);
  if (digest !== storedDigest) await blobs.put(keyOf(type, key), gzipSync(json, { level: 3 }));
  if (!parsed.has(digest)) parsed.set(digest, value, { size: json.length });
  return digest;
}

/** Given the digest of a value that this process has met, it makes no call and returns the same object. */
export async function getBlob<Value extends object>(
  blobs: Blobs,
  type: BlobType<Value>,
  { key, digest }: { key: string; digest?: string },
): Promise<Value | undefined> {
  // A digest covers the type's name, so what it finds is of that type.
  const known = (wanted: string) => parsed.get(wanted) as Value | undefined;
  const warm = digest && known(digest);
  if (warm) return warm;
  const bytes = await blobs.get(keyOf(type, key));
  if (!bytes) return undefined;
  const json = gunzipSync(bytes).toString();
  const found = digestOf(type, json);
  const value = known(found) ?? type.schema.parse(JSON.parse(json));
  parsed.set(found, value, { size: json.length });
  return value;
}
