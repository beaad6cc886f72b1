import { once } from 'node:events';
import { constants } from 'node:os';
import { inspect } from 'node:util';
import { Command, Option } from 'commander';
import { filenameOption } from '../../cli/options.ts';
import { complain, painter } from '../../cli/terminal.ts';
import { messageOf } from '../../shared/cluster/kube-error.ts';
import { createNarrator } from './narrator.ts';
import { readScript } from './script.ts';
import { type Act, perform, scaleDown, scaleToZero, scaleUp, spotWarning } from './story.ts';
import { type DemoOptions, openVenue, type Venue } from './venue.ts';

const options = new Command('npm start --')
  .description('Runs Joiner against a local cluster and a stand-in for AWS, and tells what happens.')
  .addOption(filenameOption())
  .option('--keep', 'leave the pods running and the cluster up until Ctrl-C, and print its kubeconfig')
  .option('--crds <path>', "install these CRDs first, such as Karpenter's own")
  .addOption(
    new Option('--world <world>', 'a real control plane, or an in-memory one on a virtual clock')
      .choices(['live', 'memory'])
      .default('live')
      .env('JOINER_WORLD'),
  )
  .parse()
  .opts<DemoOptions>();

const paint = painter(process);
const write = (line: string): void => void process.stdout.write(`${line}\n`);
let opening: Promise<Venue> | undefined;
let ending = false;

async function end(code: number): Promise<void> {
  if (ending) return;
  ending = true;
  await opening?.then((venue) => venue.close()).catch(() => {});
  process.exit(code);
}

function actsFor({ filename, keep }: DemoOptions): Act[] {
  return [scaleUp, ...(filename ? [] : [spotWarning, scaleDown]), ...(keep ? [] : [scaleToZero])];
}

async function main(): Promise<void> {
  // npm moves to the project's root, but the paths that the user typed start from where they stood.
  if (process.env.npm_lifecycle_event === 'start' && process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);
  const script = await readScript(process, options.filename ?? [], (text) => complain(process, 'Warning', text));
  opening = openVenue(options, script, write);
  const { stage, directions } = await opening;
  await perform(actsFor(options), { stage, script, narrator: createNarrator(stage, { write, paint }) });
  write(`\n${paint('green', 'It all came true.')}`);
  if (!options.keep) return;
  write(
    `\nThe cluster stays up until Ctrl-C. In another terminal:\n${directions.map((line) => `  ${line}`).join('\n')}`,
  );
  await once(process, 'SIGINT');
}

// A terminal, npm and the launcher each pass Ctrl-C on, so it arrives more than once.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const)
  process.on(signal, () => end(128 + constants.signals[signal]));
process.stdout.on('error', () => end(1));

try {
  await main();
  await end(0);
} catch (error) {
  const causes: unknown[] = error instanceof AggregateError ? error.errors : [error];
  if (!ending)
    for (const cause of causes)
      complain(process, 'Error', process.env.JOINER_DEBUG ? inspect(cause) : messageOf(cause));
  await end(1);
}
