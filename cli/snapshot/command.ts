import type { Command } from 'commander';
import { connectCluster, listCluster } from '../cluster.ts';
import { clockOf, complain, counted, type Host } from '../host.ts';
import { snapshotLines } from '../input/snapshot-file.ts';
import { type ClusterOptions, withClusterOptions, withExamples } from '../options.ts';

export function define(command: Command, host: Host): void {
  withClusterOptions(command).action((options: ClusterOptions) => run(host, options));
  withExamples(command, [
    ['Save a cluster', 'joiner snapshot --context prod > prod.json'],
    ['Replay it anywhere', 'joiner plan -f prod.json'],
  ]);
}

async function run(host: Host, options: ClusterOptions): Promise<void> {
  const { objects, warnings } = await listCluster(host, connectCluster(host, options));
  for (const line of snapshotLines(objects, clockOf(host).now())) host.stdout.write(line);
  for (const sentence of warnings) complain(host, 'Warning', sentence);
  host.stderr.write(
    `Saved ${counted(objects.length, 'object')}, with their names and labels but no env, args, user data or secrets.\n`,
  );
}
