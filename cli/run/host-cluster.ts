import { setMaxListeners } from 'node:events';
import { createHandler as collect } from '../../functions/collect/handler.ts';
import { createHandler as disrupt } from '../../functions/disrupt/handler.ts';
import { createHandler as interrupt } from '../../functions/interrupt/handler.ts';
import { createHandler as launch } from '../../functions/launch/handler.ts';
import { createHandler as provision } from '../../functions/provision/handler.ts';
import { WOKEN } from '../../functions/relay/concerns.ts';
import { relayCluster } from '../../functions/relay/relay.ts';
import { takeLease } from '../../functions/relay/shift.ts';
import { createHandler as resolve } from '../../functions/resolve/handler.ts';
import { createHandler as terminate } from '../../functions/terminate/handler.ts';
import type { ClusterConfig } from '../../shared/deployment/cluster-config.ts';
import { FUNCTIONS, type FunctionName } from '../../shared/deployment/functions.ts';
import { MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import { doze, withTimeout } from '../../shared/platform/clock.ts';
import { accountsOf } from '../../shared/providers/registry.ts';
import { createBasePorts, type Outside, type Ports } from '../../shared/runtime/ports.ts';
import { memoryTable } from '../../shared/state/backends/memory.ts';
import { markTableLost } from '../../shared/state/lease-table.ts';
import type { Blobs } from '../../shared/state/store.ts';
import { pollInterruptions } from './interruptions.ts';
import { invokerOf } from './invoke.ts';
import type { PrometheusMeter } from './prometheus.ts';
import { EmbeddedQueues } from './queues.ts';

const HANDLERS = { provision, launch, disrupt, terminate, resolve, collect };
const LONGEST_LEASE_MS = Math.max(...WOKEN.map((loop) => FUNCTIONS[loop].timeoutSeconds)) * SECOND_MS;
/** Inside the 30 seconds that Kubernetes gives a pod to stop. */
const STOP_WITHIN_MS = 15 * SECOND_MS;
const RELAY_HEAD_START_MS = 5 * SECOND_MS;

export interface Hosting extends Pick<Ports, 'deployment' | 'relayOn' | 'bucket' | 'archive'> {
  readonly cluster: ClusterConfig;
  readonly region: string;
  readonly interruptionQueue?: string;
  readonly bucket: Blobs;
  readonly meter: PrometheusMeter;
  readonly outside: Outside & Required<Pick<Outside, 'clock'>>;
}

async function keepRelaying(ports: Ports, cluster: ClusterConfig, signal: AbortSignal): Promise<void> {
  do {
    const post = await takeLease(ports, cluster, Number.MAX_SAFE_INTEGER);
    if (post) await relayCluster(ports, post, signal);
  } while (await doze(ports.clock, SECOND_MS, signal));
}

/** Runs every function for one cluster, on a store that starts empty, until the signal aborts. */
export async function hostCluster(hosting: Hosting, signal: AbortSignal, mayWrite: () => boolean): Promise<void> {
  const { cluster, deployment, relayOn, region, bucket, meter, outside, interruptionQueue } = hosting;
  const { clock } = outside;
  setMaxListeners(0, signal);
  const queues = new EmbeddedQueues(clock, signal);
  const shared = {
    ...{ deployment, controllerId: `${deployment}/run`, relayOn, mayWrite, meter, bucket, queues },
    table: memoryTable(clock),
    archive: hosting.archive,
    bus: { publish: async () => {} },
    clusters: {
      all: async () => [cluster],
      find: async (name: string) => (name === cluster.name ? cluster : undefined),
    },
  };
  const portsOf = (functionName: FunctionName): Ports => ({
    ...createBasePorts({ functionName, region }, outside),
    ...shared,
  });

  const relay = portsOf('relay');
  // The election has seen to it that no earlier holder still writes. Only the hourly caps are unknown.
  await markTableLost(relay, cluster.name, clock.now() - LONGEST_LEASE_MS);
  const tasks = WOKEN.map(async (loop) => {
    queues.consume(loop, invokerOf(loop, portsOf(loop), HANDLERS[loop]));
    let waitMs = relayOn ? RELAY_HEAD_START_MS : 0;
    while (await doze(clock, waitMs, signal)) {
      await queues.send(loop, { version: 1, type: 'tick' });
      waitMs = (FUNCTIONS[loop].tickMinutes ?? 1) * MINUTE_MS;
    }
  });
  if (relayOn) tasks.push(keepRelaying(relay, cluster, signal));
  if (interruptionQueue && cluster.mode !== 'observe') {
    const ports = portsOf('interrupt');
    const invoke = invokerOf('interrupt', ports, interrupt);
    const queue = { name: interruptionQueue, region: accountsOf(cluster)[0]?.region, invoke };
    tasks.push(pollInterruptions(ports, { ...queue, signal, onMessage: (each) => meter.noticed(cluster.name, each) }));
  }

  await Promise.all(tasks);
  await withTimeout(clock, STOP_WITHIN_MS, () => queues.drained()).catch(() =>
    relay.logger.warn('Stopped with a pass under way. The next leader carries on.', { cluster: cluster.name }),
  );
}
