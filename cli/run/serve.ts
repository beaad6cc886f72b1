import { hostname } from 'node:os';
import { createKube } from '../../shared/kube/client.ts';
import { systemClock } from '../../shared/platform/clock.ts';
import { createBasePorts, type Outside } from '../../shared/runtime/ports.ts';
import type { Archive } from '../../shared/state/backends/backends.ts';
import { memoryBucket } from '../../shared/state/backends/memory.ts';
import { standForElection } from './election.ts';
import { type Address, serveEndpoints } from './endpoints.ts';
import { hostCluster } from './host-cluster.ts';
import { PrometheusMeter } from './prometheus.ts';
import type { RunConfig } from './run-config.ts';

export interface ServeOptions {
  readonly listen?: Address;
  readonly archive?: Archive;
  readonly outside: Outside;
  readonly signal: AbortSignal;
}

/** Serves every cluster of the config until the signal aborts, then stops in good order. */
export async function serve(config: RunConfig, { listen, signal, archive, ...options }: ServeOptions): Promise<void> {
  const outside = { ...options.outside, clock: options.outside.clock ?? systemClock };
  const { deployment, relayOn, region } = config;
  const { clock, logger, connections, newId } = createBasePorts({ functionName: 'run', region }, outside);
  const meter = new PrometheusMeter(clock);
  const identity = `${hostname()}_${newId(8)}`;
  let answered = false;

  async function serveCluster({ cluster, interruptionQueue }: RunConfig['clusters'][number]): Promise<void> {
    // The bucket outlasts a term of leadership, and with it the cluster's pinned identity.
    const hosting = {
      cluster,
      interruptionQueue,
      deployment,
      relayOn,
      region,
      meter,
      outside,
      archive,
      bucket: memoryBucket(),
    };
    if (cluster.mode === 'observe') {
      answered = true;
      return hostCluster(hosting, signal, () => false);
    }
    const candidate = {
      ...{ deployment, identity, clock },
      kube: createKube(connections.serversOf(cluster).nodes, { clock }),
      logger: logger.createChild({ persistentKeys: { cluster: cluster.name } }),
      lead: (term: AbortSignal, mayWrite: () => boolean) => hostCluster(hosting, term, mayWrite),
      onAnswer(isLeader: boolean) {
        answered = true;
        meter.leads(cluster.name, isLeader);
      },
    };
    await standForElection(candidate, signal);
  }

  const server = listen && (await serveEndpoints(listen, meter.registry, () => answered && !signal.aborted));
  logger.info('Started.', { identity, listening: server?.address() ?? undefined });
  try {
    await Promise.all(config.clusters.map(serveCluster));
    logger.info('Stopped.');
  } finally {
    server?.close().closeAllConnections();
  }
}
