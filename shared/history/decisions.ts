import pMap from 'p-map';
import { DAY_MS, type EpochMs, HOUR_MS } from '../model/time.ts';
import type { Archive } from '../state/backends/backends.ts';
import { dayFolder, daysOf, FILE_SUFFIX, readLines, writeLines } from './files.ts';
import { type HistoryRecord, historyRecord } from './formats.ts';

/** One file for each pass that said something, never rewritten: `<day>/<cluster>/<HHMMSS>-<id>`. */
const WRITTEN = 'history/v1';
/** A busy hour's files again as one, `<day>/<cluster>/<HH>`. It only spares a reader calls. */
const PACKED = 'history/packed/v1';
const PACKED_FROM_FILES = 4;
const READS_AT_ONCE = 32;

const timeOfDay = (at: EpochMs): string => new Date(at).toISOString().slice(11, 19).replaceAll(':', '');
const hourPrefix = (root: string, cluster: string, hour: EpochMs): string =>
  `${dayFolder(root, hour)}${cluster}/${timeOfDay(hour).slice(0, 2)}`;

/** `records` are of one pass, and so of one cluster and one time. */
export async function keepDecisions(archive: Archive, records: readonly HistoryRecord[], id: string): Promise<void> {
  const [first] = records;
  if (!first) return;
  const at = Date.parse(first.time);
  await writeLines(archive, `${dayFolder(WRITTEN, at)}${first.cluster}/${timeOfDay(at)}-${id}${FILE_SUFFIX}`, records);
}

async function readFiles(
  archive: Archive,
  keys: readonly string[],
  onDamage: (key: string) => void,
): Promise<HistoryRecord[]> {
  const files = await pMap(keys, (key) => readLines(archive, key, historyRecord, onDamage), {
    concurrency: READS_AT_ONCE,
  });
  return files.flat().sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
}

/** Gives the records of an hour that no pass can still be writing to, and packs them if their files are many. */
export async function packHour(archive: Archive, cluster: string, hour: EpochMs): Promise<HistoryRecord[]> {
  const keys = await archive.list(hourPrefix(WRITTEN, cluster, hour));
  let isWhole = true;
  const records = await readFiles(archive, keys, () => {
    isWhole = false;
  });
  if (isWhole && keys.length >= PACKED_FROM_FILES)
    await writeLines(archive, hourPrefix(PACKED, cluster, hour) + FILE_SUFFIX, records);
  return records;
}

export interface HistorySpan {
  /** Absent for every cluster. */
  readonly cluster?: string;
  readonly since: EpochMs;
  readonly until: EpochMs;
}

/** Each hour's keys, with a pack in place of the files that it holds. */
async function keysByHour(archive: Archive, day: EpochMs, cluster?: string): Promise<Map<EpochMs, string[]>> {
  async function list(root: string) {
    const folder = dayFolder(root, day);
    const keys = await archive.list(cluster === undefined ? folder : `${folder}${cluster}/`);
    return keys.flatMap((key) => {
      const [clusterHour, hour] = /^[^/]+\/(\d\d)/.exec(key.slice(folder.length)) ?? [];
      return key.endsWith(FILE_SUFFIX) && hour ? { key, clusterHour, hour: day + Number(hour) * HOUR_MS } : [];
    });
  }
  const [written, packs] = await Promise.all([list(WRITTEN), list(PACKED)]);
  const packed = new Set(packs.map(({ clusterHour }) => clusterHour));
  const files = [...packs, ...written.filter(({ clusterHour }) => !packed.has(clusterHour))];
  return new Map([...Map.groupBy(files, ({ hour }) => hour)].map(([hour, own]) => [hour, own.map(({ key }) => key)]));
}

/** Hours are read in batches of about this many files. */
const FILES_A_BATCH = 24;

/** Newest first, so that a reader who has enough can stop. */
export async function* decisionsIn(
  archive: Archive,
  { cluster, since, until }: HistorySpan,
  onDamage: (key: string) => void,
): AsyncGenerator<HistoryRecord> {
  const isWanted = ({ time }: HistoryRecord) => Date.parse(time) >= since && Date.parse(time) < until;
  for (const day of daysOf(since, until).reverse()) {
    const byHour = await keysByHour(archive, day, cluster);
    const batch: string[] = [];
    for (let hour = day + DAY_MS - HOUR_MS; hour >= day; hour -= HOUR_MS) {
      if (hour < until && hour + HOUR_MS > since) for (const key of byHour.get(hour) ?? []) batch.push(key);
      if (batch.length < FILES_A_BATCH && hour > day) continue;
      yield* (await readFiles(archive, batch.splice(0), onDamage)).filter(isWanted).reverse();
    }
  }
}
