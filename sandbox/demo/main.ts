import { once } from 'node:events';
import { constants } from 'node:os';
import { inspect } from 'node:util';
import { Command, Option } from 'commander';
import { complain, painter } from '../../cli/host.ts';
import { filenameOption } from '../../cli/options.ts';
import { messageOf } from '../../shared/kube/kube.ts';
import { LAYOUTS } from '../cluster-api/layouts.ts';
import { clusterApiInMemory, clusterApiLive } from './cluster-api-venues.ts';
import { ec2InMemory, ec2Live } from './ec2-venues.ts';
import { createNarrator } from './narrator.ts';
import { readScript } from './script.ts';
import { type Act, perform, scaleDown, scaleToZero, scaleUp, spotWarning } from './story.ts';
import type { Booking, DemoOptions, Stoppable } from './venue.ts';

const PROVIDERS = {
  ec2: {
    live: ec2Live,
    memory: ec2InMemory,
    manifests: '../../examples/quickstart.yaml',
    middle: [spotWarning, scaleDown],
  },
  'cluster-api': {
    live: clusterApiLive,
    memory: clusterApiInMemory,
    manifests: './cluster-api.yaml',
    middle: [scaleDown],
  },
};

const command = new Command('npm start --')
  .description('Runs Joiner against a local cluster and a stand-in for AWS, and tells what happens.')
  .addOption(filenameOption())
  .option('--keep', 'leave the pods running and the cluster up until Ctrl-C, and print its kubeconfig')
  .option('--crds <path>', "install these CRDs first, such as Karpenter's own")
  .addOption(new Option('--provider <name>', 'where machines come from').choices(Object.keys(PROVIDERS)).default('ec2'))
  .addOption(
    new Option('--layout <name>', 'for Cluster API, what a management cluster holds')
      .choices(Object.keys(LAYOUTS))
      .default('hub'),
  )
  .addOption(
    new Option('--world <world>', 'a real control plane, or an in-memory one on a virtual clock')
      .choices(['live', 'memory'])
      .default('live')
      .env('JOINER_WORLD'),
  );

const paint = painter(process);
const write = (line: string): void => void process.stdout.write(`${line}\n`);
const started: Promise<Stoppable>[] = [];
let ending = false;

const onEnd: Booking['onEnd'] = (starting) => {
  started.push(Promise.resolve(starting));
  return Promise.resolve(starting);
};

async function end(code: number): Promise<void> {
  if (ending) return;
  ending = true;
  // Something else may begin to start meanwhile.
  for (let next = started.pop(); next; next = started.pop()) await next.then((thing) => thing.stop()).catch(() => {});
  process.exit(code);
}

async function main(options: DemoOptions): Promise<void> {
  const { filename = [], keep, crds, world } = options;
  if (world === 'memory' && (keep || crds)) throw new Error('--keep and --crds need a real control plane.');
  if (options.provider === 'ec2' && command.getOptionValueSource('layout') === 'cli')
    throw new Error('--layout needs --provider cluster-api.');
  const provider = PROVIDERS[options.provider];
  const usual = new URL(provider.manifests, import.meta.url);
  const script = await readScript(process, filename, usual);
  if (world === 'memory')
    write("This is the in-memory world: Joiner's real handlers, with all else simulated on a virtual clock.");
  const { stage, directions } = await provider[world]({ options, script, write, onEnd });

  const acts: Act[] = [scaleUp, ...(filename.length > 0 ? [] : provider.middle), ...(keep ? [] : [scaleToZero])];
  await perform(acts, { stage, script, narrator: createNarrator(stage, { write, paint }) });
  write(`\n${paint('green', 'It all came true.')}`);
  if (!keep) return;
  write(`\nThe cluster stays up until Ctrl-C. In another terminal:\n  ${directions.join('\n  ')}`);
  await once(process, 'SIGINT');
}

// A terminal, npm and the launcher each pass Ctrl-C on, so it arrives more than once.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const)
  process.on(signal, () => end(128 + constants.signals[signal]));
process.stdout.on('error', () => end(1));
// npm moves to the project's root, but the paths that the user typed start from where they stood.
if (process.env.npm_lifecycle_event === 'start' && process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);

try {
  await main(command.parse().opts());
  await end(0);
} catch (error) {
  const describe = process.env.JOINER_DEBUG ? inspect : messageOf;
  const causes: unknown[] = error instanceof AggregateError ? error.errors : [error];
  if (!ending) for (const cause of causes) complain(process, 'Error', describe(cause));
  await end(1);
}
