import { createKube } from '../../shared/kube/client.ts';
import type { KubeTransport } from '../../shared/kube/kube.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import type { Clock } from '../../shared/platform/clock.ts';
import { clusterApiKind } from '../../shared/providers/cluster-api/api.ts';
import { follow } from '../follow.ts';
import { type Kubelet, startKubelets } from '../nodes/kubelets.ts';
import { workQueue } from '../work-queue.ts';
import { GROUP_LABEL, reconcileGroup } from './groups.ts';
import { type MachineWorld, reconcileMachine } from './machines.ts';
import type { ApiVersion } from './manifests.ts';

export interface ClusterApiOptions {
  readonly clock: Clock;
  /** The API server with Cluster API's objects. */
  readonly management: KubeTransport;
  /** The one that the Machines join. It may be the same. */
  readonly workload: KubeTransport;
  /** @default 'default' */
  readonly namespace?: string;
  /** @default 'sandbox' */
  readonly clusterName?: string;
  /** @default 'v1beta2' */
  readonly version?: ApiVersion;
  /** From a Machine to its provider id and Node. @default 1000 */
  readonly bootMs?: number;
  /** How long a group's controller takes to act on a change. @default 200 */
  readonly reactMs?: number;
}

export interface ClusterApi {
  /** By `namespace/name`, as last watched. */
  readonly machines: ReadonlyMap<string, KubeObject>;
  /** The names of all the Machines that it has made or seen for this cluster. */
  readonly everMade: string[];
  kubeletOf(machineName: string): Kubelet | undefined;
  stop(): void;
}

/** Cluster API's controllers for one workload cluster, with kubelets, written from their documented behaviour. */
export function startClusterApi(options: ClusterApiOptions): ClusterApi {
  const { clock, management, workload, namespace = 'default', clusterName = 'sandbox' } = options;
  const { version = 'v1beta2', bootMs = 1000, reactMs = 200 } = options;
  const kubelets = startKubelets({ transport: workload, clock });
  const { timers } = kubelets;
  const source = { transport: management, clock, signal: timers.signal };
  const nameIn = (key: string) => (key.startsWith(`${namespace}/`) ? [key.slice(namespace.length + 1)] : []);
  let made = 0;
  const world: MachineWorld = {
    ...{ namespace, clusterName, kubelets, bootMs },
    kube: createKube(management, { clock }),
    workload: createKube(workload, { clock }),
    machineKind: clusterApiKind('Machine', version),
    hosts: new Map(),
    nextSuffix: () => String(++made).padStart(4, '0'),
    lookAgain: (name, afterMs) => timers.after(afterMs, () => lookAtMachine(name)),
  };
  const lookAtMachine = workQueue(timers, (name) => reconcileMachine(world, name));

  const lookAtGroups = Object.keys(GROUP_LABEL).map((each) => {
    const kind = clusterApiKind(each, version);
    const look = workQueue(timers, (name) => reconcileGroup(world, kind, name));
    const lookSoon = (keys: Iterable<string>) => {
      for (const name of [...keys].flatMap(nameIn)) timers.after(reactMs, () => look(name));
    };
    const groups = follow(source, kind, (key) => lookSoon([key]));
    return (machineKey: string) => lookSoon([...groups.keys()].filter((key) => machineKey.startsWith(`${key}-`)));
  });
  const machines = follow(source, world.machineKind, (key) => {
    for (const name of nameIn(key)) lookAtMachine(name);
    for (const look of lookAtGroups) look(key);
  });
  return {
    machines,
    get everMade() {
      return [...world.hosts.keys()];
    },
    kubeletOf: (name) => world.hosts.get(name)?.kubelet,
    stop: kubelets.stop,
  };
}
