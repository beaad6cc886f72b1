import { createKube } from '../../shared/kube/client.ts';
import type { KubeTransport } from '../../shared/kube/kube.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { readNode } from '../../shared/model/kubernetes/node.ts';
import { isReady } from '../../shared/model/node.ts';
import type { Clock } from '../../shared/platform/clock.ts';
import { clusterApiKind } from '../../shared/providers/cluster-api/api.ts';
import { follow } from '../follow.ts';
import { type Kubelet, startKubelets } from '../nodes/kubelets.ts';
import { workQueue } from '../work-queue.ts';
import { GROUP_LABEL, machineSchema, reconcileGroup } from './groups.ts';
import { failsCheck } from './health-checks.ts';
import { type MachineWorld, reconcileMachine } from './machines.ts';
import type { ApiVersion } from './manifests.ts';

const HEALTH_CHECK_MS = 5000;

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
  isUnhealthy(machineName: string): boolean;
  stop(): void;
}

/** Cluster API's controllers for one workload cluster, with kubelets, which keep to the rules of its source. */
export function startClusterApi(options: ClusterApiOptions): ClusterApi {
  const { clock, management, workload, namespace = 'default', clusterName = 'sandbox' } = options;
  const { version = 'v1beta2', bootMs = 1000, reactMs = 200 } = options;
  const kubelets = startKubelets({ transport: workload, clock });
  const { timers } = kubelets;
  const source = { transport: management, clock, signal: timers.signal };
  const nameIn = (key: string) => (key.startsWith(`${namespace}/`) ? [key.slice(namespace.length + 1)] : []);
  let made = 0;
  const ready = new Set<string>();
  const world: MachineWorld = {
    ...{ namespace, clusterName, kubelets, bootMs },
    kube: createKube(management, { clock }),
    workload: createKube(workload, { clock }),
    machineKind: clusterApiKind('Machine', version),
    hosts: new Map(),
    sets: new Map(),
    unhealthy: new Set(),
    isReady: (name) => ready.has(name),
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
  const nodes = follow({ ...source, transport: workload }, KIND.node, (key) => {
    const name = key.replace(/^.*\//, '');
    const node = nodes.get(key);
    const isNow = node !== undefined && isReady(readNode(node));
    if (isNow === ready.has(name)) return;
    ready[isNow ? 'add' : 'delete'](name);
    for (const look of lookAtGroups) look(`${namespace}/${name}`);
  });

  const checks = follow(source, clusterApiKind('MachineHealthCheck', version));
  function checkHealth(): void {
    timers.after(HEALTH_CHECK_MS, checkHealth);
    if (checks.size === 0) return;
    const nodeOf = new Map([...nodes.values()].map((node) => [node.metadata.name, readNode(node)]));
    world.unhealthy.clear();
    for (const [key, object] of machines) {
      const machine = machineSchema.parse(object);
      if (
        ![...checks.values()].some((check) =>
          failsCheck(check, machine, nodeOf.get(machine.metadata.name), clock.now()),
        )
      )
        continue;
      world.unhealthy.add(machine.metadata.name);
      for (const look of lookAtGroups) look(key);
    }
  }
  checkHealth();

  return {
    machines,
    get everMade() {
      return [...world.hosts.keys()];
    },
    kubeletOf: (name) => world.hosts.get(name)?.kubelet,
    isUnhealthy: (name) => world.unhealthy.has(name),
    stop: kubelets.stop,
  };
}
