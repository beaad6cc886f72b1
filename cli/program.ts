import { Command, CommanderError } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { complain, EXIT, type Host } from './host.ts';

/** What each file in `commands` exports: it adds its arguments, options, examples and action. */
export interface CommandModule {
  define(command: Command, host: Host): void;
}

/** Only the command that is asked for is loaded, so that none pays for another's imports. */
const COMMANDS: readonly (readonly [name: string, summary: string, load: () => Promise<CommandModule>])[] = [
  ['plan', 'Show what Joiner would buy and remove, for files or a live cluster', () => import('./plan/command.ts')],
  ['why', 'Explain a pod, a workload, a node or a pool, even one that has gone', () => import('./why/command.ts')],
  ['status', 'Show the mode, waiting pods, nodes and price of each cluster', () => import('./status/command.ts')],
  ['history', 'Search the decisions that a deployment has made', () => import('./history/command.ts')],
  ['report', 'Draw the bill, idle room and savings of every cluster', () => import('./report/command.ts')],
  ['doctor', 'Find what would keep Joiner from working in a cluster', () => import('./doctor/command.ts')],
  ['snapshot', 'Save a cluster to a file that plan can replay', () => import('./snapshot/command.ts')],
  ['advise', 'Find the commitment that would have cost least, from hourly demand', () => import('./advise/command.ts')],
  ['migrate', "Convert objects from Karpenter's older APIs to v1", () => import('./migrate/command.ts')],
  ['kops', "Print a NodePool and a class for each of a kOps cluster's groups", () => import('./kops/command.ts')],
  ['run', 'Scale clusters from this process, with no Lambda', () => import('./run/command.ts')],
  ['template', 'Write plain CloudFormation templates and their bundles', () => import('./template/command.ts')],
  ['chart', 'Write a Helm chart that runs Joiner in a management cluster', () => import('./chart/command.ts')],
  ['manifests', 'Print the CRDs, RBAC and policies that a cluster needs', () => import('./manifests/command.ts')],
  ['pause', 'Stop buying and moving nodes in a cluster or a pool', () => import('./pause/pause.ts')],
  ['resume', 'Undo a pause, or go on with a stopped rollout', () => import('./pause/resume.ts')],
  ['sleep', 'Drain a cluster or a pool to no nodes, and buy none', () => import('./sleep/sleep.ts')],
  ['wake', 'End a sleep, or break into one for a while', () => import('./sleep/wake.ts')],
  ['adopt', "Take over Karpenter's nodes in place", () => import('./handover/adopt.ts')],
  ['release', 'Hand the nodes back to Karpenter', () => import('./handover/release.ts')],
  ['uninstall', 'Drain the nodes or set them free, before removing Joiner', () => import('./handover/uninstall.ts')],
];

async function createProgram(args: readonly string[], host: Host): Promise<Command> {
  const program = new Command('joiner')
    .description(`${manifest.description}.`)
    .version(manifest.version)
    .exitOverride()
    .showHelpAfterError('Add --help to see the options and some examples.')
    .configureOutput({ writeOut: (text) => host.stdout.write(text), writeErr: (text) => host.stderr.write(text) });
  for (const [name, summary, load] of COMMANDS) {
    const command = program.command(name).summary(summary).description(`${summary}.`);
    if (args[args[0] === 'help' ? 1 : 0] === name) (await load()).define(command, host);
  }
  return program;
}

/** Runs one command line and gives its exit code. A stack trace is shown only with JOINER_DEBUG set. */
export async function runProgram(args: readonly string[], host: Host): Promise<number> {
  try {
    const program = await createProgram(args, host);
    await program.parseAsync(args, { from: 'user' });
    return Number(host.exitCode ?? EXIT.ok);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode;
    for (const each of error instanceof AggregateError ? error.errors : [error]) {
      complain(
        host,
        'Error',
        each instanceof Error ? (host.env.JOINER_DEBUG && each.stack) || each.message : String(each),
      );
    }
    return EXIT.failed;
  }
}
