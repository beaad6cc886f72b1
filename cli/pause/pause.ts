import type { Command } from 'commander';
import { connectCluster } from '../cluster.ts';
import type { Host } from '../host.ts';
import { type ClusterOptions, withClusterOptions, withExamples } from '../options.ts';
import { setSwitches } from '../switches.ts';

export function define(command: Command, host: Host): void {
  withExamples(withClusterOptions(command), [
    ['Hold a cluster still during an incident', 'joiner pause --context production'],
  ]).action(async (options: ClusterOptions) => {
    await setSwitches(connectCluster(host, options), { paused: 'true' });
    host.stdout.write('Paused. Joiner buys and moves nothing here, but still replaces and drains interrupted nodes.\n');
  });
}
