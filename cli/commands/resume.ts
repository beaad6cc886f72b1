import type { Command } from 'commander';
import { connectCluster } from '../cluster.ts';
import type { Host } from '../host.ts';
import { type ClusterOptions, withClusterOptions, withExamples } from '../options.ts';
import { setSwitches } from '../switches.ts';

export function define(command: Command, host: Host): void {
  withExamples(withClusterOptions(command), [['Undo "joiner pause"', 'joiner resume --context production']]).action(
    async (options: ClusterOptions) => {
      await setSwitches(connectCluster(host, options), { paused: 'false' });
      host.stdout.write('Resumed.\n');
    },
  );
}
