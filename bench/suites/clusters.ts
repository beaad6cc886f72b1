import { type Latencies, manyClusters } from '../many-clusters.ts';
import { type BenchOptions, type Figures, isChosen, printTable } from '../suite.ts';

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

export async function run(options: BenchOptions): Promise<Figures> {
  const figures = {};
  for (const [name, count] of Object.entries(CLUSTERS))
    if (isChosen(options, name)) Object.assign(figures, await measure(count));
  return figures;
}
