import type { Command } from 'commander';
import { toTimestamp } from '../../shared/model/time.ts';
import { connectCluster } from '../cluster.ts';
import { confirm } from '../confirm.ts';
import { clockOf, type Host, printable } from '../host.ts';
import { withExamples } from '../options.ts';
import { parseLength } from '../span.ts';
import { poolsNamed, type SleepOptions, withPoolOption, writeOrders } from './orders.ts';

interface Options extends SleepOptions {
  readonly gracePeriod?: number;
  readonly yes?: boolean;
}

export function define(command: Command, host: Host): void {
  withPoolOption(command)
    .option('--for <duration>', 'wake by itself after this long (default: sleep until "joiner wake")', parseLength)
    .option(
      '--grace-period <duration>',
      'delete pods that a PodDisruptionBudget still holds after this long',
      parseLength,
    )
    .option('-y, --yes', 'do not ask first');
  withExamples(command, [
    ['Drain a cluster to no nodes', 'joiner sleep --context staging --grace-period 5m'],
    ['Rest one pool over a long weekend', 'joiner sleep --pool gpu --for 86h'],
  ]).action(async (options: Options) => {
    const kube = connectCluster(host, options);
    const pools = await poolsNamed(kube, options.pool);
    const listed = printable(pools.join(', '));
    await confirm(host, `Drain every node of ${listed}, and stop the pods that no other pool can take?`, options);

    const until = options.for === undefined ? undefined : clockOf(host).now() + options.for;
    await writeOrders(host, kube, pools, () => ({ sleep: { until, graceMs: options.gracePeriod } }));
    host.stdout.write(`Asleep until ${until === undefined ? '"joiner wake"' : toTimestamp(until)}: ${listed}.\n`);
    if (options.gracePeriod !== undefined) return;
    host.stdout.write(
      'A node stays awake if a PodDisruptionBudget needs its pods. Add --grace-period to stop those too.\n',
    );
  });
}
