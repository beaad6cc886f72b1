import type { Command } from 'commander';
import { SECOND_MS, toTimestamp } from '../../shared/model/time.ts';
import { connectCluster } from '../cluster.ts';
import { clockOf, type Host, printable } from '../host.ts';
import { withExamples } from '../options.ts';
import { parseLength } from '../span.ts';
import { poolsNamed, type SleepOptions, withPoolOption, writeOrders } from './orders.ts';

export function define(command: Command, host: Host): void {
  withPoolOption(command).option(
    '--for <duration>',
    'go back to sleep after this long, if it would still be asleep',
    parseLength,
  );
  withExamples(command, [
    ['Wake a cluster until its next scheduled sleep', 'joiner wake --context staging'],
    ['Work for two hours at night', 'joiner wake --for 2h'],
  ]).action(async (options: SleepOptions) => {
    const kube = connectCluster(host, options);
    const pools = await poolsNamed(kube, options.pool);
    // A record keeps whole seconds, and rounds up.
    const at = Math.floor(clockOf(host).now() / SECOND_MS) * SECOND_MS;
    const until = options.for === undefined ? undefined : at + options.for;
    await writeOrders(host, kube, pools, ({ sleep }) =>
      until === undefined ? { wake: { at } } : { sleep, wake: { at, until } },
    );
    const end = until === undefined ? 'the next scheduled sleep' : `${toTimestamp(until)} at least`;
    host.stdout.write(`Awake until ${end}: ${printable(pools.join(', '))}.\n`);
  });
}
