import type { SQSRecord } from 'aws-lambda';
import pMap from 'p-map';
import { type LoopMessage, loopMessage } from '../../events/wake.ts';
import type { ClusterConfig } from '../deployment/cluster-config.ts';
import type { EpochMs } from '../model/time.ts';
import { SECOND_MS } from '../model/time.ts';
import { isRelayCurrent, readLeaseTable } from '../state/lease-table.ts';
import { needsBackstop } from './backstop.ts';
import type { Loop, NextLook } from './loop.ts';
import type { Ports } from './ports.ts';
import { runPass } from './runner.ts';
import { createSqsHandler, type SqsHandler } from './sqs-handler.ts';

/** A large fleet's wakes are spread over the minute, or a pending pod's would queue behind a thousand of them. */
const WAKES_A_SECOND = 20;
const MAX_SPREAD_SECONDS = 50;

/** Neighbours by name tend to share an account and its rate limits, so they get different seconds. */
const delayOf = (index: number, clusters: number): number =>
  (index % Math.min(Math.ceil(clusters / WAKES_A_SECOND), MAX_SPREAD_SECONDS)) * SECOND_MS;

const CLUSTERS_AT_ONCE = 20;

function messageIn({ body }: SQSRecord): LoopMessage | undefined {
  try {
    return loopMessage.parse(JSON.parse(body));
  } catch {
    return undefined;
  }
}

const clusterOf = (message?: LoopMessage): string | undefined =>
  message?.type === 'tick' ? undefined : message?.cluster;

/** A loop as a function of its queue's messages. */
export function createLoopHandler<Input, Decision extends NextLook>(
  ports: Ports,
  loop: Loop<Input, Decision>,
): SqsHandler {
  /** One pass answers all of a batch's messages about a cluster. */
  async function look(name: string, batch: readonly (LoopMessage | undefined)[], until: EpochMs): Promise<void> {
    const cluster = await ports.clusters.find(name);
    if (!cluster) return ports.logger.info('Dropped a wake for a cluster that is not served.', { cluster: name });
    const messages = batch.filter((message) => clusterOf(message) === name);
    const timers = messages.flatMap((message) => (message?.type === 'timer' ? [message.at] : []));
    await runPass(ports, loop, cluster, { until, timers: timers.length === messages.length ? timers : undefined });
  }

  /** With several clusters each gets a wake of its own, so that a slow one holds up no other. */
  async function tick(until: EpochMs): Promise<void> {
    const clusters = await ports.clusters.all();
    async function check(cluster: ClusterConfig, index: number): Promise<void> {
      const leaseTable = await readLeaseTable(ports, cluster.name);
      const now = ports.clock.now();
      if (loop.loop === 'provision' && ports.relayOn && !isRelayCurrent(leaseTable, now)) {
        ports.meter.measure(cluster.name, 'RelaySilent', 1);
      }
      const delayMs = delayOf(index, clusters.length);
      if (!needsBackstop(leaseTable, loop.loop, now, delayMs)) return;
      if (clusters.length === 1) await runPass(ports, loop, cluster, { until, leaseTable });
      else await ports.queues.send(loop.loop, { version: 1, type: 'wake', cluster: cluster.name }, delayMs);
    }
    await pMap(clusters, check, { concurrency: CLUSTERS_AT_ONCE, stopOnError: false });
  }

  return createSqsHandler(ports, ({ records, endsAt }) => {
    const batch = new Map(records.map((record) => [record, messageIn(record)]));
    const work = new Map<string | undefined, Promise<void>>();
    return (record) => {
      const message = batch.get(record);
      if (!message) throw new Error(`Not a wake, a timer or a tick: ${record.body.slice(0, 200)}`);
      const name = clusterOf(message);
      const done = work.get(name) ?? (name === undefined ? tick(endsAt) : look(name, [...batch.values()], endsAt));
      work.set(name, done);
      return done;
    };
  });
}
