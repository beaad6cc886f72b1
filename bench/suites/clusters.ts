import { type Latencies, launchAlone, launchInFleet, manyClusters } from '../many-clusters.ts';
import { type BenchOptions, type Figures, isChosen, printTable, show } from '../suite.ts';

const CLUSTERS = { few: 3, full: 100 };

async function measure(count: number): Promise<Figures> {
  const rounds = await manyClusters(count);
  const { calm, unreachable, flooded } = rounds;
  printTable(
    `Simulated seconds from a new pod to its instance, in the other ${count - 1} of ${count} clusters`,
    ['the first cluster is', 'median', '99th percentile'],
    Object.entries(rounds).map(([name, { medianSeconds, p99Seconds }]) => [
      name,
      medianSeconds.toFixed(2),
      p99Seconds.toFixed(2),
    ]),
  );
  const slowdown = ({ medianSeconds, p99Seconds }: Latencies) =>
    Math.max(medianSeconds / calm.medianSeconds, p99Seconds / calm.p99Seconds);
  return {
    [`${count} clusters: slowdown with one unreachable`]: slowdown(unreachable),
    [`${count} clusters: slowdown with one flooded`]: slowdown(flooded),
  };
}

async function measureFleet(count: number): Promise<Figures> {
  const [alone, fleet] = [await launchAlone(), await launchInFleet(count)];
  printTable(
    'Simulated seconds from a new pod to its instance',
    ['the deployment has', 'median', '99th percentile'],
    [
      ['1 cluster', show(alone.medianSeconds, 2), show(alone.p99Seconds, 2)],
      [`${count} clusters, ${count / 20} unreachable`, show(fleet.medianSeconds, 2), show(fleet.p99Seconds, 2)],
    ],
  );
  console.log(`The fleet had ${fleet.relays} relays, and at most ${fleet.concurrency} invocations at once.`);
  const slowdown = Math.max(fleet.medianSeconds / alone.medianSeconds, fleet.p99Seconds / alone.p99Seconds);
  return { [`${count} clusters: slowdown from one`]: slowdown };
}

export async function run(options: BenchOptions): Promise<Figures> {
  const figures = {};
  for (const [name, count] of Object.entries(CLUSTERS))
    if (isChosen(options, name)) Object.assign(figures, await measure(count));
  if (isChosen(options, 'thousand')) Object.assign(figures, await measureFleet(1000));
  return figures;
}
