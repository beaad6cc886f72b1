import { SECOND_MS } from '../../shared/model/time.ts';
import { runDaemonSets } from './controllers/daemon-sets.ts';
import { runDeployments } from './controllers/deployments.ts';
import { runDisruptionBudgets } from './controllers/disruption-budgets.ts';
import { runGarbageCollector } from './controllers/garbage-collector.ts';
import { runJobs } from './controllers/jobs.ts';
import { Manager } from './controllers/manager.ts';
import { runNodeLifecycle } from './controllers/node-lifecycle.ts';
import { runReplicaSets } from './controllers/replica-sets.ts';
import { runStatefulSets } from './controllers/stateful-sets.ts';
import { runVolumes } from './controllers/volumes.ts';
import { ApiServer } from './kube/api-server.ts';
import { ObjectStore } from './kube/store.ts';
import type { Random } from './random.ts';
import { runScheduler } from './scheduler/scheduler.ts';
import type { VirtualClock } from './virtual-clock.ts';

const CONTROLLERS = [
  runDeployments,
  runReplicaSets,
  runStatefulSets,
  runJobs,
  runDaemonSets,
  runDisruptionBudgets,
  runGarbageCollector,
  runNodeLifecycle,
  runScheduler,
];

export interface MemoryControlPlane {
  readonly store: ObjectStore;
  readonly server: ApiServer;
  readonly manager: Manager;
}

export function createControlPlane(clock: VirtualClock, random: Random, volumeDetachSeconds = 10): MemoryControlPlane {
  const store = new ObjectStore(clock, random);
  const manager = new Manager(store);
  const server = new ApiServer(store);
  for (const run of CONTROLLERS) run(manager);
  runVolumes(manager, volumeDetachSeconds * SECOND_MS);
  return { store, server, manager };
}
