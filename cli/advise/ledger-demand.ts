import pMap from 'p-map';
import { readLines } from '../../shared/history/files.ts';
import { hourOf, ledgerEntry } from '../../shared/history/formats.ts';
import { ledgerFiles } from '../../shared/history/ledger.ts';
import { InputError } from '../../shared/model/input-error.ts';
import { type EpochMs, toTimestamp } from '../../shared/model/time.ts';
import { type ArchiveOptions, openArchive } from '../archive.ts';
import { warnOfDamage } from '../history/damage.ts';
import { clockOf, complain, counted, type Host } from '../host.ts';
import { type SpanOptions, spanOf } from '../span.ts';

const WEEK_HOURS = 7 * 24;

export interface LedgerDemandOptions extends ArchiveOptions, SpanOptions {
  readonly cluster?: string;
}

/** On-demand spending in each hour that the ledger has. An hour that it lacks is unknown, and is no zero. */
export async function demandInLedger(host: Host, options: LedgerDemandOptions): Promise<number[]> {
  const { since, until } = spanOf(options, clockOf(host).now());
  const archive = await openArchive(host, options);
  const files = await ledgerFiles(archive, since, until);
  const keys = options.cluster === undefined ? [...files.values()].flat() : (files.get(options.cluster) ?? []);
  const byHour = new Map<EpochMs, number>();
  async function add(key: string): Promise<void> {
    for (const { hour, measure, amount } of await readLines(archive, key, ledgerEntry, warnOfDamage(host))) {
      const at = Date.parse(hour);
      if (at >= hourOf(since) && at < hourOf(until))
        byHour.set(at, (byHour.get(at) ?? 0) + (measure === 'on-demand' ? amount : 0));
    }
  }
  await pMap(keys, add, { concurrency: 32 });
  if (byHour.size === 0) {
    const problem = `The ledger has nothing from ${toTimestamp(since)} to ${toTimestamp(until)}.`;
    const where = options.cluster === undefined ? 'joiner advise' : `Cluster ${options.cluster}`;
    throw new InputError({ where, problem, fix: 'Check --cluster and --since, or give a CSV with -f.' });
  }
  if (byHour.size < WEEK_HOURS)
    complain(
      host,
      'Warning',
      `The ledger has only ${counted(byHour.size, 'hour')}, and a commitment lasts a year or more.`,
    );
  return [...byHour.values()];
}
