import { Command, InvalidArgumentError, Option } from 'commander';
import { MINUTE_MS } from '../../shared/model/time.ts';
import { FAULT_NAMES } from './faults.ts';
import { narrator } from './narration.ts';
import { runSeed, STORIES } from './run-seed.ts';
import { SABOTAGE } from './sabotage.ts';
import type { SeedOptions } from './seed.ts';
import { runServiceSeed, SERVICE_INGREDIENTS } from './service/run-seed.ts';

const PROGRESS_EVERY = 50;

const KINDS = {
  machines: {
    run: runSeed,
    ingredients: Object.values(STORIES).flatMap(({ happenings, preludes, terms }) =>
      Object.keys({ ...happenings, ...preludes, ...terms }),
    ),
  },
  service: { run: runServiceSeed, ingredients: SERVICE_INGREDIENTS },
};
const INGREDIENTS = [...new Set([...FAULT_NAMES, ...Object.values(KINDS).flatMap(({ ingredients }) => ingredients)])];

interface Flags extends SeedOptions {
  readonly kind: keyof typeof KINDS;
  readonly seed?: number;
  readonly from: number;
  readonly count: number;
  readonly calls?: boolean;
}

function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

async function replay(seed: number, flags: Flags): Promise<boolean> {
  const { failure } = await KINDS[flags.kind].run(seed, {
    ...flags,
    narrate: (world) => narrator(world, flags.calls ?? false),
  });
  console.log(failure ? `Seed ${seed} fails. ${failure}` : `Seed ${seed} passes.`);
  return !failure;
}

async function runMany(flags: Flags): Promise<boolean> {
  const { kind, from, count, provider, sabotage, shortcut } = flags;
  // A replay has the stacks. Here they would be a tenth of the time.
  Error.stackTraceLimit = 0;
  // Every pass makes a logger, which reads a dozen variables and, outside this mode, builds a Console that it never uses.
  process.env = { ...process.env, POWERTOOLS_DEV: 'true' };
  const totals = { failed: 0, calls: 0, crashes: 0, machines: 0, 'simulated minutes': 0 };
  const shared = [
    kind !== 'machines' && `--kind ${kind}`,
    provider !== 'ec2' && `--provider ${provider}`,
    sabotage && `--sabotage ${sabotage}`,
    shortcut && '--shortcut',
    ...(flags.with ?? []).map((name) => `--with '${name}'`),
  ].flatMap((flag) => (flag ? ` ${flag}` : []));
  const reasons = new Map<string, number>();
  for (let seed = from; seed < from + count; seed++) {
    const { world, failure } = await KINDS[kind].run(seed, flags);
    totals.calls += world.calls().length;
    totals.crashes += world.crashes.length;
    totals.machines += world.reports('Launched').length;
    totals['simulated minutes'] += (world.now - world.startedAt) / MINUTE_MS;
    for (const { reason, facts } of world.hub.reports) {
      const name = reason === 'DisruptionTerminating' ? `${reason} (${Object(facts).reason})` : reason;
      reasons.set(name, (reasons.get(name) ?? 0) + 1);
    }
    if (failure) {
      totals.failed++;
      const again = `npm run seeds -- --seed ${seed}${shared.join('')}`;
      console.log(`FAIL ${failure.split('\n').slice(0, 2).join(' ').slice(0, 400)}\n     ${again}`);
    }
    if ((seed - from + 1) % PROGRESS_EVERY === 0) console.log(`${seed - from + 1} run, ${totals.failed} failed`);
  }
  const list = (counts: Iterable<[string, number]>) =>
    [...counts].map(([name, n]) => `${Math.round(n)} ${name}`).join(', ');
  const { user, system } = process.cpuUsage();
  console.log(`Reports: ${list([...reasons].sort(([, a], [, b]) => b - a))}.`);
  console.log(
    `Seeds ${from} to ${from + count - 1}: ${list(Object.entries(totals))}, ${Math.round((user + system) / 1000 / count)} ms of CPU a seed.`,
  );
  return totals.failed === 0;
}

const command = new Command('npm run seeds --')
  .description('Runs the real handlers through seeded faults, and checks the invariants after every step.')
  .option('--seed <number>', 'replay one seed, and tell its story', wholeNumber)
  .option('--calls', 'with --seed, show every call and its body')
  .option('--shortcut', 'go around the SDK for the table, queues, bucket, bus and EKS, at half the CPU time')
  .option('--from <number>', 'the first seed', wholeNumber, 1)
  .option('--count <number>', 'how many seeds', wholeNumber, 200)
  .addOption(
    new Option('--kind <name>', 'what is checked: machines for minutes, or service for hours')
      .choices(Object.keys(KINDS))
      .default('machines'),
  )
  .addOption(new Option('--provider <name>', 'what the machines are').choices(Object.keys(STORIES)).default('ec2'))
  .addOption(new Option('--sabotage <name>', 'take a safeguard away').choices(Object.keys(SABOTAGE)))
  .addOption(
    new Option('--with <name...>', 'put these faults, happenings, moves or hazards in every seed').choices(INGREDIENTS),
  )
  .parse();
const flags = command.opts<Flags>();

const foreign = flags.with?.find((name) => ![...FAULT_NAMES, ...KINDS[flags.kind].ingredients].includes(name));
if (foreign) command.error(`error: seeds of --kind ${flags.kind} have no '${foreign}'.`);
if (flags.kind === 'service' && flags.provider !== 'ec2') command.error('error: --kind service runs on EC2 alone.');

const passed = flags.seed === undefined ? await runMany(flags) : await replay(flags.seed, flags);
process.exitCode = passed ? 0 : 1;
