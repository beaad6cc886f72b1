import { type Command, Option } from 'commander';
import pMap, { pMapIterable } from 'p-map';
import { readLines } from '../../shared/history/files.ts';
import { hourOf, ledgerEntry } from '../../shared/history/formats.ts';
import { ledgerFiles } from '../../shared/history/ledger.ts';
import { didYouMean, InputError } from '../../shared/model/input-error.ts';
import { DAY_MS, type EpochMs, toTimestamp } from '../../shared/model/time.ts';
import { type ArchiveOptions, openArchive, withArchiveOptions } from '../archive.ts';
import { warnOfDamage } from '../history/damage.ts';
import { clockOf, counted, type Host, progress } from '../host.ts';
import { outputOption, withExamples } from '../options.ts';
import { type SpanOptions, spanOf, withSpanOptions } from '../span.ts';
import { periodsOf, type ReportSpan, rowsOf } from './decide/figures.ts';
import { REPORT_WRITERS, type ReportWriter } from './formats.ts';

interface Options extends ArchiveOptions, SpanOptions {
  readonly cluster?: string;
  readonly step?: ReportSpan['step'];
  readonly output: keyof typeof REPORT_WRITERS;
}

const HOURLY_UP_TO_MS = 4 * DAY_MS;
/** More bars than a screen has room for. */
const MOST_BARS = 1000;

export function define(command: Command, host: Host): void {
  withSpanOptions(withArchiveOptions(command), '30d')
    .option('--cluster <name>', 'only this cluster')
    .addOption(
      new Option('--step <period>', 'add up by this period (default: hour up to 4 days, and then day)').choices([
        'hour',
        'day',
      ]),
    )
    .addOption(outputOption(Object.keys(REPORT_WRITERS)))
    .action((options: Options) => run(host, options));
  withExamples(command, [
    ['Last month, for the whole fleet', 'joiner report --since 30d > report.html'],
    ['July, for a spreadsheet', 'joiner report --since 2026-07-01 --until 2026-08-01 -o csv > july.csv'],
  ]);
}

function reportSpanOf(options: Options, now: EpochMs): ReportSpan {
  const asked = spanOf(options, now);
  const [since, until] = [hourOf(asked.since), hourOf(asked.until)];
  const span = { since, until, step: options.step ?? (until - since <= HOURLY_UP_TO_MS ? 'hour' : 'day') };
  if (options.output !== 'html' || span.step === 'day' || periodsOf(span).length <= MOST_BARS) return span;
  const fix = 'Give a later --since, --step day, or -o csv.';
  throw new InputError({ where: '--step hour', problem: `A page draws at most ${counted(MOST_BARS, 'hour')}.`, fix });
}

function nothingEntered({ cluster }: Options, { since, until }: ReportSpan, known: Iterable<string>): InputError {
  const problem = `The ledger has nothing from ${toTimestamp(since)} to ${toTimestamp(until)}.`;
  const fix =
    didYouMean(cluster ?? '', cluster ? known : []).trim() ||
    'An hour is entered a few minutes after it ends. Wait, or give an earlier --since.';
  return new InputError({ where: cluster ? `Cluster ${cluster}` : 'joiner report', problem, fix });
}

async function run(host: Host, options: Options): Promise<void> {
  const span = reportSpanOf(options, clockOf(host).now());
  if (options.output === 'html' && host.stdout.isTTY) {
    throw new InputError({
      where: 'joiner report',
      problem: 'It writes a web page.',
      fix: 'Add "> report.html", or -o csv or -o json.',
    });
  }
  const archive = await openArchive(host, options);
  const files = await ledgerFiles(archive, span.since, span.until);
  const names = [...files.keys()].filter((name) => name === (options.cluster ?? name)).sort();
  async function read(cluster: string) {
    const days = await pMap(
      files.get(cluster) ?? [],
      (key) => readLines(archive, key, ledgerEntry, warnOfDamage(host)),
      { concurrency: 10 },
    );
    return { cluster, rows: rowsOf(cluster, days.flat(), span) };
  }

  let writer: ReportWriter | undefined;
  for await (const { cluster, rows } of pMapIterable(names, read, { concurrency: 5 })) {
    if (rows.length === 0) continue;
    if (!host.stdout.isTTY) progress(host, `Reading ${cluster}...`);
    writer ??= REPORT_WRITERS[options.output]((text) => host.stdout.write(text), span);
    writer.add(cluster, rows);
  }
  progress(host, '');
  if (!writer) throw nothingEntered(options, span, files.keys());
  writer.end();
}
