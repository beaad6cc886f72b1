import { gunzipSync, gzipSync } from 'node:zlib';
import type { z } from 'zod';
import { DAY_MS, type EpochMs } from '../model/time.ts';
import type { Blobs } from '../state/store.ts';

export const FILE_SUFFIX = '.jsonl.gz';

/** The day comes first and is named as Hive does, so that Athena needs no list of clusters. */
export const dayFolder = (root: string, at: EpochMs): string =>
  `${root}/day=${new Date(at).toISOString().slice(0, 10)}/`;

/** The start of each UTC day that the span touches, oldest first. */
export function daysOf(since: EpochMs, until: EpochMs): EpochMs[] {
  const first = Math.floor(since / DAY_MS);
  return Array.from({ length: Math.max(0, Math.ceil(until / DAY_MS) - first) }, (_, day) => (first + day) * DAY_MS);
}

export const writeLines = (files: Blobs, key: string, values: readonly object[]): Promise<void> =>
  files.put(key, gzipSync(values.map((value) => `${JSON.stringify(value)}\n`).join('')));

/** A file that is missing has no lines. One that is damaged has none either, and `onDamage` hears of it. */
export async function readLines<Value>(
  files: Blobs,
  key: string,
  schema: z.ZodType<Value>,
  onDamage: (key: string) => void,
): Promise<Value[]> {
  const bytes = await files.get(key);
  try {
    const lines = bytes ? gunzipSync(bytes).toString().split('\n') : [];
    return lines.filter((line) => line.trim()).map((line) => schema.parse(JSON.parse(line)));
  } catch {
    onDamage(key);
    return [];
  }
}
