import { type Command, InvalidArgumentError, Option } from 'commander';
import { withArchiveOptions } from '../archive.ts';
import { complain, counted, type Host } from '../host.ts';
import { readSources } from '../input/sources.ts';
import { outputOption, printData, withExamples } from '../options.ts';
import { withSpanOptions } from '../span.ts';
import { adviceFor, type CommitmentAdvice } from './decide/advice.ts';
import { hourlyDemand } from './demand.ts';
import { demandInLedger, type LedgerDemandOptions } from './ledger-demand.ts';

interface Options extends LedgerDemandOptions {
  readonly filename?: string;
  readonly column?: string;
  readonly discount: number;
  readonly output: 'table' | 'json' | 'yaml';
}

function parseDiscount(text: string): number {
  const share = text.endsWith('%') ? Number(text.slice(0, -1)) / 100 : Number(text);
  if (share > 0 && share < 1) return share;
  throw new InvalidArgumentError('Write a share such as 28% or 0.28.');
}

const amount = (value: number): string =>
  value.toLocaleString('en-US', { minimumFractionDigits: 2, maximumFractionDigits: 2 });

function sentencesOf({
  hours,
  cover,
  commitmentPerHour,
  listCost,
  saving,
  utilization,
  ifDemandFell: fell,
}: CommitmentAdvice): string[] {
  if (cover === 0) return ['No commitment would have paid: too many hours had no demand.'];
  return [
    `Commit to ${amount(commitmentPerHour)} an hour, which covers ${amount(cover)} at list prices.`,
    `Over ${counted(hours, 'hour')} it would have saved ${amount(saving)} of ${amount(listCost)}, and been ${(100 * utilization).toFixed(1)}% used.`,
    `With a fifth less demand, ${amount(fell.unused)} of it would go unused, and it would ${fell.saving < 0 ? 'lose' : 'still save'} ${amount(Math.abs(fell.saving))}.`,
  ];
}

export function define(command: Command, host: Host): void {
  withSpanOptions(withArchiveOptions(command), '30d')
    .option('--cluster <name>', "only this cluster's part of the ledger")
    .addOption(
      new Option(
        '-f, --filename <path>',
        'in place of the ledger, a CSV of on-demand spending by the hour, or - for standard input',
      ).conflicts(['deployment', 'region', 'from', 'since', 'until', 'cluster']),
    )
    .requiredOption('--discount <share>', 'what the commitment takes off the list price, such as 28%', parseDiscount)
    .option('--column <name>', 'the column of amounts (default: the last)')
    .addOption(outputOption())
    .action(async (options: Options) => {
      const { filename, column, discount, output } = options;
      function advise(demand: readonly number[]): void {
        const advice = adviceFor(demand, discount);
        if (output === 'table') host.stdout.write(`${sentencesOf(advice).join('\n')}\n`);
        else printData(host, output, advice);
      }
      if (filename === undefined) return advise(await demandInLedger(host, options));
      const warn = (sentence: string) => complain(host, 'Warning', sentence);
      for await (const source of readSources(host, { filename: [filename] }, warn))
        advise(hourlyDemand(source, column));
    });
  withExamples(command, [
    ['Size a Savings Plan. Joiner never buys one', 'joiner advise -f examples/commitments/demand.csv --discount 28%'],
    ["From the whole fleet's last 90 days", 'joiner advise --discount 28% --since 90d'],
  ]);
}
