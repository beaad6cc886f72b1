import { existsSync } from 'node:fs';
import { type Command, InvalidArgumentError } from 'commander';
import { readDeployment } from '../../shared/config/file.ts';
import { didYouMean, InputError } from '../../shared/model/input-error.ts';
import { MINUTE_MS, parseDurationMs } from '../../shared/model/time.ts';
import { connectCluster } from '../cluster.ts';
import { confirm } from '../confirm.ts';
import { EXIT, type Host, painter } from '../host.ts';
import { type ClusterOptions, outputOption, printData, withClusterOptions, withExamples } from '../options.ts';
import { examine } from './examine.ts';
import type { DoctorContext } from './finding.ts';
import { checkLines, stepLines } from './print.ts';
import { runTrial, type StepResult } from './trial.ts';
import { poolToCopy } from './trial-objects.ts';

interface Options extends ClusterOptions {
  readonly config?: string;
  readonly cluster?: string;
  readonly output: 'table' | 'json' | 'yaml';
  readonly launch?: boolean;
  readonly nodepool?: string;
  readonly namespace: string;
  readonly image: string;
  readonly timeout?: number;
  readonly yes?: boolean;
}

const USUAL_CONFIG = 'joiner.yaml';

function parseTimeout(text: string): number {
  const timeoutMs = parseDurationMs(text);
  if (!timeoutMs || !Number.isFinite(timeoutMs)) throw new InvalidArgumentError('Write a duration such as 90s or 10m.');
  return timeoutMs;
}

function configOf({ config, cluster: name }: Options): DoctorContext['config'] {
  const path = config ?? USUAL_CONFIG;
  if (!config && !name && !existsSync(path)) return undefined;
  const deployment = readDeployment(path);
  const names = deployment.clusters.map((each) => each.name);
  const cluster = deployment.clusters.find((each) => (name ? each.name === name : names.length === 1));
  if (cluster) return { deployment, cluster };
  throw new InputError({
    where: '--cluster',
    problem: name ? `${path} has no cluster "${name}".${didYouMean(name, names)}` : `${path} has several clusters.`,
    fix: `Name one of: ${names.join(', ')}.`,
  });
}

async function launch(context: DoctorContext, options: Options): Promise<StepResult[]> {
  const { host, view } = context;
  const source = poolToCopy(view, options.nodepool);
  const question = `Start one node like those of NodePool ${source.metadata.name}, billed for a few minutes?`;
  await confirm(host, question, options);
  // The first Ctrl-C cleans up. A second finds no listener, and ends the process.
  const interrupted = new AbortController();
  const interrupt = () => interrupted.abort();
  process.once('SIGINT', interrupt);
  try {
    const signal = host.signal ?? interrupted.signal;
    return await runTrial(context, source, { ...options, timeoutMs: options.timeout ?? 5 * MINUTE_MS, signal });
  } finally {
    process.off('SIGINT', interrupt);
  }
}

export function define(command: Command, host: Host): void {
  withClusterOptions(command)
    .option('--config <file>', `the deployment's config, for the AWS checks (default: ${USUAL_CONFIG}, if it is there)`)
    .option('--cluster <name>', 'which cluster of that config this is')
    .addOption(outputOption())
    .option('--launch', 'also start one small node, run a pod on it, and remove both')
    .option('--nodepool <name>', 'the pool whose kind of node to start')
    .option('-n, --namespace <name>', 'where to run the pod', 'default')
    .option('--image <image>', "the pod's image, which must have a sleep command", 'busybox:1.37')
    .option('--timeout <duration>', 'how long each step of the launch may take (default: 5m)', parseTimeout)
    .option('-y, --yes', 'launch without asking');
  withExamples(command, [
    ['Check a cluster, changing nothing', 'joiner doctor --context production'],
    ['Prove that a node can be bought, joined and removed', 'joiner doctor --context production --launch'],
  ]).action(async (options: Options) => {
    const { output } = options;
    const print = (lines: readonly string[]) => output === 'table' && host.stdout.write(`${lines.join('\n')}\n`);
    const config = configOf(options);
    const { checks, context } = await examine(host, connectCluster(host, options), config);
    print(checkLines(checks, painter(host)));
    const steps = options.launch && context ? await launch(context, options) : undefined;
    if (steps) print(['', ...stepLines(steps, painter(host))]);
    const healthy = ![...checks, ...(steps ?? [])].some(({ status }) => status === 'error');
    if (output !== 'table') printData(host, output, { healthy, checks, launch: steps });
    host.exitCode = healthy ? EXIT.ok : EXIT.found;
  });
}
