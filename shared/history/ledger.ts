import pMap from 'p-map';
import { type EpochMs, toTimestamp } from '../model/time.ts';
import type { Archive } from '../state/backends/backends.ts';
import { dayFolder, daysOf, FILE_SUFFIX, readLines, writeLines } from './files.ts';
import { type LedgerAmount, ledgerEntry } from './formats.ts';

/** One file for each cluster and day, `<day>/<cluster>`, which grows by an hour at a time. */
const ROOT = 'ledger/v1';

/** Entering an hour again replaces it, so a crash after this write counts nothing twice. */
export async function enterHour(
  archive: Archive,
  {
    cluster,
    start,
    amounts,
  }: { readonly cluster: string; readonly start: EpochMs; readonly amounts: readonly LedgerAmount[] },
  onDamage: (key: string) => void,
): Promise<void> {
  const key = dayFolder(ROOT, start) + cluster + FILE_SUFFIX;
  const hour = toTimestamp(start);
  const others = (await readLines(archive, key, ledgerEntry, onDamage)).filter((entry) => entry.hour !== hour);
  await writeLines(archive, key, [...others, ...amounts.map((amount) => ({ version: 1, hour, cluster, ...amount }))]);
}

/** By cluster, the files of the days that a span touches. */
export async function ledgerFiles(archive: Archive, since: EpochMs, until: EpochMs): Promise<Map<string, string[]>> {
  const days = await pMap(daysOf(since, until), (day) => archive.list(dayFolder(ROOT, day)), { concurrency: 16 });
  const keys = days.flat().filter((key) => key.endsWith(FILE_SUFFIX));
  return Map.groupBy(keys, (key) => key.slice(key.lastIndexOf('/') + 1, -FILE_SUFFIX.length));
}
