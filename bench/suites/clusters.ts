import { manyClusters } from '../many-clusters.ts';
import { type Figures, printTable } from '../suite.ts';

export async function run(): Promise<Figures> {
  const rounds = await manyClusters();
  const { calm, unreachable, flooded } = rounds;
  printTable(
    'Simulated seconds from a new pod to its instance, in the other 99 of 100 clusters',
    ['the first cluster is', 'median', '99th percentile'],
    Object.entries(rounds).map(([name, { medianSeconds, p99Seconds }]) => [
      name,
      medianSeconds.toFixed(2),
      p99Seconds.toFixed(2),
    ]),
  );
  const slowdown = ({ medianSeconds, p99Seconds }: typeof calm) =>
    Math.max(medianSeconds / calm.medianSeconds, p99Seconds / calm.p99Seconds);
  return {
    '100 clusters: slowdown with one unreachable': slowdown(unreachable),
    '100 clusters: slowdown with one flooded': slowdown(flooded),
  };
}
