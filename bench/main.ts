import { readdirSync } from 'node:fs';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { LIMITS } from './limits.ts';
import type { BenchOptions, Suite } from './suite.ts';

const SUITES = readdirSync(new URL('suites', import.meta.url)).map((file) => file.replace(/\.ts$/, ''));

const TAKE_HOURS = ['week', 'commitments'];

async function bench(names: readonly string[], options: BenchOptions): Promise<void> {
  const misses: string[] = [];
  let checked = 0;
  for (const name of names.length > 0
    ? names
    : options.workload
      ? ['plan']
      : SUITES.filter((each) => !TAKE_HOURS.includes(each))) {
    const suite: Suite = await import(`./suites/${name}.ts`);
    for (const [figure, value] of Object.entries(await suite.run(options))) {
      // A lookalike, named `… #seed`, is held to the limit of its original.
      const limit = LIMITS[figure.replace(/ #\S+$/, '')];
      if (limit === undefined) continue;
      checked++;
      if (!(value <= limit)) misses.push(`${figure}: ${Number(value.toPrecision(4))} is above the limit of ${limit}.`);
    }
  }
  console.log(['', ...misses, `${checked - misses.length} of ${checked} figures are within their limits.`].join('\n'));
  process.exitCode = misses.length > 0 ? 1 : 0;
}

function wholeNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Write a whole number above zero, such as 3.');
  return Number(text);
}

await new Command('npm run bench --')
  .description('Measure price, speed and memory, and hold them to bench/limits.ts.')
  .addArgument(new Argument('[suite...]', `all but ${TAKE_HOURS.join(' and ')} unless given`).choices(SUITES))
  .option('--live', 'add the runs on a real control plane, which take minutes each')
  .option('--only <pattern>', 'only the cases whose name matches', (pattern) => new RegExp(pattern))
  .option(
    '--hours <number>',
    'how long to simulate (default: 24 in cost and day, 168 in week and commitments)',
    wholeNumber,
  )
  .option('-w, --workload <file...>', 'manifests to plan in place of the standard workloads')
  .option('--pool <file>', 'the NodePool and node class for those (default: bench/workloads/pools/general.yaml)')
  .option('--lookalike <seed...>', 'in place of each workload, another of its kind for each seed')
  .option('--no-halving', 'in consolidation, leave out the scale-down to half')
  .action(bench)
  .parseAsync();
