import { type Command, InvalidArgumentError } from 'commander';
import { readSwitches } from '../../shared/cluster/control.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { describePause, pauseKeyOf, pausesIn, pauseValueOf } from '../../shared/model/pauses.ts';
import { SECOND_MS } from '../../shared/model/time.ts';
import { connectCluster } from '../cluster.ts';
import { findPool } from '../find-pool.ts';
import { clockOf, complain, type Host, printable } from '../host.ts';
import { type ClusterOptions, withClusterOptions, withExamples } from '../options.ts';
import { parseLength } from '../span.ts';
import { setSwitches } from '../switches.ts';

interface Options extends ClusterOptions {
  readonly for?: number;
  readonly reason?: string;
  readonly pool?: string;
  readonly disruption?: boolean;
}

/** Every held node's condition quotes it. */
const LONGEST_REASON = 200;

function parsePauseLength(text: string): number {
  const durationMs = parseLength(text);
  if (durationMs === 0) throw new InvalidArgumentError('Write a length above zero, such as 30m.');
  return durationMs;
}

function parseReason(text: string): string {
  if (text.length > LONGEST_REASON) throw new InvalidArgumentError(`Keep it to ${LONGEST_REASON} characters.`);
  return text.replace(/\s+/g, ' ').trim();
}

export function define(command: Command, host: Host): void {
  withClusterOptions(command)
    .option('--for <length>', 'end by itself after this long, such as 30m, 2h or 3d', parsePauseLength)
    .option('--reason <text>', 'shown by "joiner status" and "joiner why"', parseReason)
    .option('--pool <name>', 'only this NodePool')
    .option('--disruption', 'only stop moving and removing nodes, and go on buying them')
    .action((options: Options) => run(host, options));
  withExamples(command, [
    ['Hold a cluster still during an incident', 'joiner pause --context production'],
    ['Move no pod during a sale, but keep scaling up', 'joiner pause --disruption --for 3d --reason "Spring sale"'],
    ['Hold one pool for an hour', 'joiner pause --pool gpu --for 1h'],
  ]);
}

async function run(host: Host, options: Options): Promise<void> {
  const { pool, reason, disruption: disruptionOnly } = options;
  const kube = connectCluster(host, options);
  if (pool !== undefined) findPool(await kube.list(KIND.nodePool), pool);
  const now = clockOf(host).now();
  const pause = {
    pool,
    disruptionOnly,
    reason,
    until: options.for && Math.ceil((now + options.for) / SECOND_MS) * SECOND_MS,
  };
  const replaced = pausesIn(await readSwitches(kube), now).find((each) => pauseKeyOf(each) === pauseKeyOf(pause));
  await setSwitches(kube, { [pauseKeyOf(pause)]: pauseValueOf(pause) });

  const effect = disruptionOnly
    ? 'It moves nothing there, but still buys nodes, and'
    : 'It buys and moves nothing there, but still';
  host.stdout.write(printable(`${describePause(pause)} ${effect} replaces and drains interrupted nodes.\n`));
  if (replaced && describePause(replaced) !== describePause(pause))
    complain(host, 'Warning', `This replaces an earlier pause: ${describePause(replaced)}`);
}
