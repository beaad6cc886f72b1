import { z } from 'zod';
import type { Kube } from '../../shared/kube/kube.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { readNode } from '../../shared/model/kubernetes/node.ts';
import { readPod } from '../../shared/model/kubernetes/pod.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { isDaemon, isFinished, isMirror } from '../../shared/model/pod.ts';
import { GIB, MIB, toResources } from '../../shared/model/resources.ts';
import { UNREGISTERED_TAINT } from '../../shared/model/taints.ts';
import type { Kubelet, Kubelets, NodeFacts } from '../nodes/kubelets.ts';
import { type GroupWorld, MACHINE_FINALIZER, machineSchema, type SimulatedMachine } from './groups.ts';
import { MACHINE_TEMPLATE } from './manifests.ts';

const templateSchema = z.object({ spec: z.object({ cpu: z.string(), memory: z.string() }) });
const DRAIN_POLL_MS = 1000;

export interface MachineWorld extends GroupWorld {
  readonly workload: Kube;
  readonly kubelets: Kubelets;
  readonly bootMs: number;
  /** By Machine name. A Machine that is booting has no kubelet yet. */
  readonly hosts: Map<string, { booted: boolean; kubelet?: Kubelet }>;
  lookAgain(name: string, afterMs: number): void;
}

/** The kubelet knows only its template. The taint stands for one that the user has put in the bootstrap template. */
async function factsOf(
  { kube, namespace }: MachineWorld,
  { metadata: { name }, spec }: SimulatedMachine,
): Promise<NodeFacts> {
  const template = await kube.get(MACHINE_TEMPLATE, { namespace, name: spec.infrastructureRef.name });
  const { cpu = 0, memory = 0 } = toResources(templateSchema.parse(template).spec);
  const capacity = { cpu, memory: Math.floor((memory * 0.96) / MIB) * MIB, pods: 110, 'ephemeral-storage': 40 * GIB };
  const zone = spec.failureDomain !== undefined && { [LABEL.zone]: spec.failureDomain };
  return {
    name,
    providerId: `sandbox://${name}`,
    labels: { [LABEL.hostname]: name, [LABEL.arch]: 'amd64', [LABEL.os]: 'linux', ...zone },
    taints: [UNREGISTERED_TAINT],
    capacity,
    allocatable: { ...capacity, memory: capacity.memory - 100 * MIB, 'ephemeral-storage': 36 * GIB },
  };
}

async function provision(world: MachineWorld, machine: SimulatedMachine): Promise<void> {
  const { kube, machineKind, hosts, kubelets, bootMs } = world;
  const { metadata, spec, status } = machine;
  const host = hosts.get(metadata.name) ?? { booted: false };
  if (!hosts.has(metadata.name)) {
    hosts.set(metadata.name, host);
    kubelets.timers.after(bootMs, () => Object.assign(host, { booted: true }));
    world.lookAgain(metadata.name, bootMs + 1);
  }
  if (host.booted && !host.kubelet) {
    const kubelet = kubelets.boot(await factsOf(world, machine));
    host.kubelet = kubelet;
    kubelets.timers.after(bootMs / 4, () => kubelet.setReady(true));
  }
  const phase = spec.providerID ? 'Running' : 'Provisioning';
  if (status.phase !== phase && status.phase !== 'Failed')
    await kube.patch(machineKind, metadata, { status: { phase } }, 'status');
  else if (host.booted && !spec.providerID)
    await kube.patch(machineKind, metadata, { spec: { providerID: `sandbox://${metadata.name}` } });
}

/** Cordons and evicts, as Cluster API does unless it is told not to. True once the Node is empty and deleted. */
async function retireNode({ workload, hosts }: MachineWorld, { metadata }: SimulatedMachine): Promise<boolean> {
  const { name, annotations } = metadata;
  const object = await workload.get(KIND.node, { name });
  const node = object && readNode(object);
  const drains = node && !('machine.cluster.x-k8s.io/exclude-node-draining' in annotations);
  if (drains && !node.cordoned) await workload.patch(KIND.node, node, { spec: { unschedulable: true } });
  const pods = (drains ? await workload.list(KIND.pod, { fieldSelector: `spec.nodeName=${name}` }) : [])
    .map((pod) => ({ ...readPod(pod), uid: pod.metadata.uid ?? '' }))
    .filter((pod) => !isDaemon(pod) && !isMirror(pod) && !isFinished(pod));
  for (const pod of pods) if (pod.deletedAt === undefined) await workload.evict(pod);
  // It does not wait for a kubelet that no longer answers to stop its pods.
  const isSilent = node?.conditions.some(({ type, status }) => type === 'Ready' && status === 'Unknown');
  if (pods.some(({ deletedAt }) => !isSilent || deletedAt === undefined) || (drains && !node.cordoned)) return false;
  hosts.get(name)?.kubelet?.die();
  if (node) await workload.delete(KIND.node, node, { uid: node.uid });
  return true;
}

/** The Machine controller, with the infrastructure and bootstrap providers behind it. */
export async function reconcileMachine(world: MachineWorld, name: string): Promise<void> {
  const { kube, namespace, clusterName, machineKind } = world;
  const machine = machineSchema.safeParse(await kube.get(machineKind, { namespace, name })).data;
  if (machine?.metadata.labels['cluster.x-k8s.io/cluster-name'] !== clusterName) return;
  if (machine.metadata.deletionTimestamp === undefined) return provision(world, machine);
  if (!(await retireNode(world, machine))) return world.lookAgain(name, DRAIN_POLL_MS);
  const finalizers = machine.metadata.finalizers.filter((each) => each !== MACHINE_FINALIZER);
  await kube.patch(machineKind, machine.metadata, { metadata: { finalizers } });
}
