import { type Command, Option } from 'commander';
import { messageOf } from '../../shared/kube/kube.ts';
import { formatDuration, SECOND_MS } from '../../shared/model/time.ts';
import { doze, systemClock } from '../../shared/platform/clock.ts';
import { describeRollout } from '../../shared/status/rollout-progress.ts';
import type { Host } from '../host.ts';
import { complain, painter, printable, table } from '../host.ts';
import { type ClusterOptions, outputOption, printData, withClusterOptions, withExamples } from '../options.ts';
import type { ClusterStatus } from './cluster-status.ts';

interface Options extends ClusterOptions {
  readonly deployment?: string;
  readonly region?: string;
  readonly watch?: boolean;
  readonly output: 'table' | 'json' | 'yaml';
}

const WATCH_EVERY_MS = 5 * SECOND_MS;
const CLEAR_SCREEN = '\x1b[H\x1b[2J';

export function define(command: Command, host: Host): void {
  withClusterOptions(command)
    .addOption(
      new Option('--deployment [name]', 'every cluster of this deployment, read from AWS')
        .preset('joiner')
        .conflicts(['context', 'kubeconfig']),
    )
    .addOption(new Option('--region <name>', "the deployment's region").implies({ deployment: 'joiner' }))
    .option('-w, --watch', 'keep looking, and print each change')
    .addOption(outputOption())
    .action((options: Options) => run(host, options));
  withExamples(command, [
    ['Every cluster of the deployment, with its mode and relay', 'joiner status --deployment joiner'],
    ['Follow one cluster, with no AWS credentials', 'joiner status --context prod --watch'],
  ]);
}

const age = (seconds?: number): string => (seconds === undefined ? '-' : formatDuration(seconds * SECOND_MS));

function row({ cluster, mode, paused, relayAgeSeconds, ageSeconds, moves = [], ...figures }: ClusterStatus): string[] {
  const { waitingPods, nodes, starting, pricePerHour, unpricedNodes } = figures;
  const price =
    pricePerHour === undefined
      ? '-'
      : `$${pricePerHour.toFixed(2)}${unpricedNodes ? ` and ${unpricedNodes} unpriced` : ''}`;
  const underWay = moves.map((each) => `${each.nodes} ${each.stage} (${printable(each.reason)})`).join(', ') || '-';
  const counts = [waitingPods, nodes, starting].map((count) => String(count ?? '-'));
  return [
    cluster,
    paused ? `${mode}, paused` : mode,
    age(relayAgeSeconds),
    ...counts,
    price,
    age(ageSeconds),
    underWay,
  ];
}

function printTable(host: Host, { watch }: Options, clusters: readonly ClusterStatus[], footnote: string): void {
  const paint = painter(host);
  const lines = [
    ...table(
      ['CLUSTER', 'MODE', 'RELAY', 'WAITING', 'NODES', 'STARTING', 'PER HOUR', 'SEEN', 'MOVES'],
      clusters.map(row),
      paint,
    ),
    ...clusters.flatMap(({ cluster, pauses = [], rollouts = [], capacity = [], problems }) => [
      ...[...rollouts.map(describeRollout), ...capacity].map((each) => printable(`${cluster}: ${each}`)),
      ...[...pauses, ...problems].map((each) => paint('yellow', printable(`${cluster}: ${each}`))),
    ]),
    ...(footnote ? [paint('dim', footnote)] : []),
  ];
  host.stdout.write(`${watch && host.stdout.isTTY ? CLEAR_SCREEN : ''}${lines.join('\n')}\n`);
}

async function run(host: Host, options: Options): Promise<void> {
  const { deployment, region } = options;
  const read = deployment
    ? await (await import('./from-deployment.ts')).deploymentReader(host, deployment, region)
    : (await import('./from-cluster.ts')).clusterReader(host, options);
  const footnote = deployment
    ? ''
    : 'Prices are the bundled ones for us-east-1. Add --deployment for live prices and the relay.';
  function print(all: readonly ClusterStatus[]): void {
    if (options.watch && options.output === 'yaml') host.stdout.write('---\n');
    if (options.output === 'table') printTable(host, options, all, footnote);
    else printData(host, options.output, { clusters: all });
  }
  let clusters = await read();
  print(clusters);

  // Ages always change, so they count only where the screen is redrawn.
  const redraws = host.stdout.isTTY && options.output === 'table';
  const gist = (all: readonly ClusterStatus[]): string =>
    JSON.stringify(all, (key, value) => (key.endsWith('geSeconds') || key === 'secondsLeft' ? undefined : value));
  const { signal = new AbortController().signal, outside: { clock = systemClock } = {} } = host;
  while (options.watch && (await doze(clock, WATCH_EVERY_MS, signal))) {
    try {
      const next = await read();
      if (redraws || gist(next) !== gist(clusters)) print(next);
      clusters = next;
    } catch (error) {
      complain(host, 'Warning', `${messageOf(error)} Trying again.`);
    }
  }
}
