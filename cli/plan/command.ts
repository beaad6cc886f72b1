import type { Command } from 'commander';
import { complain, counted, EXIT, type Host, painter, progress } from '../host.ts';
import { type InputOptions, loadInput, withInputOptions } from '../input/load.ts';
import { outputOption, printData, withExamples } from '../options.ts';
import { decidePlan } from './decide/plan.ts';
import { decideSavings } from './decide/savings.ts';
import { inputNameOf } from './report/input-name.ts';
import { reportPage } from './report/report.ts';
import { type PlanReport, planTable } from './table.ts';

interface Options extends InputOptions {
  readonly output: 'table' | 'wide' | 'json' | 'yaml' | 'html';
  readonly savings?: boolean;
}

export function define(command: Command, host: Host): void {
  withInputOptions(command)
    .option('--savings', 'also work out the bill after every move (the default for a live cluster or a snapshot)')
    .option('--no-savings', 'show only what would happen now')
    .addOption(outputOption(['table', 'wide', 'json', 'yaml', 'html']))
    .addHelpText('after', '\nIt changes nothing. Exit 0: every pod has a place; 2: some pod has none; 1: bad input.')
    .action((options: Options) => run(host, options));
  withExamples(command, [
    ['Price a workload on your own pools', 'joiner plan -f pools.yaml -f app/'],
    ['Price a Helm chart', 'helm template ./chart | joiner plan -f -'],
    ['See what a running cluster would save', 'joiner plan --context prod'],
    ['Draw it, before and after', 'joiner plan --context prod -o html > plan.html'],
    ['Try a change on it', 'joiner plan --context prod -f spot-pool.yaml'],
  ]);
}

async function run(host: Host, options: Options): Promise<void> {
  const { view, market, now, settings, ...input } = await loadInput(host, options);
  progress(host, `Planning for ${counted(view.pods.length, 'pod')}...`);
  const startedMs = performance.now();
  const plan = decidePlan(view, market, { now, settings });
  const solveMs = Math.round(input.preparedMs + performance.now() - startedMs);

  const onPass = (pass: number, moves: number) =>
    progress(host, `Looking ahead: pass ${pass}, ${counted(moves, 'move')} so far...`);
  const looksAhead = options.output === 'html' || (options.savings ?? input.whole);
  const ahead = looksAhead ? decideSavings(view, market, { now, settings, onPass }) : undefined;
  progress(host, '');

  const warnings = [...new Set([...input.warnings, ...plan.warnings])];
  const report: PlanReport = {
    ...plan,
    warnings,
    solveMs,
    savings: ahead?.savings,
    assumptions: input.assumptions,
  };
  if (options.output === 'json' || options.output === 'yaml') printData(host, options.output, report);
  else if (options.output === 'html' && ahead)
    host.stdout.write(reportPage(report, { cluster: inputNameOf(host, options), view, market, now, ...ahead }));
  else {
    host.stdout.write(planTable(report, { paint: painter(host), wide: options.output === 'wide' }));
    for (const sentence of warnings) complain(host, 'Warning', sentence);
  }
  host.exitCode = plan.unschedulable.length > 0 ? EXIT.found : EXIT.ok;
}
