import { LABEL, type Labels } from '../../shared/model/labels.ts';
import {
  GIB,
  MIB,
  parseQuantity,
  type Resources,
  subtractResources,
  sumResources,
  toResources,
} from '../../shared/model/resources.ts';
import { TAINT_EFFECTS, type Taint } from '../../shared/model/taints.ts';
import { ebsVolumeLimit } from '../../shared/providers/ec2/catalog/allocatable.ts';
import type { InstanceSpec } from '../../shared/providers/ec2/catalog/instance-spec.ts';
import { AWS_LABEL } from '../../shared/providers/ec2/catalog/type-labels.ts';
import type { Instance } from '../aws/ec2/state.ts';
import { driversOn } from './device-drivers.ts';
import type { Boot } from './kubelet-config.ts';
import type { NodeFacts } from './kubelets.ts';

const KOPS_TAG = 'k8s.io/cluster-autoscaler/node-template';
const RESTRICTED_LABEL = /(^|\.)(kubernetes|k8s)\.io\//;
const KUBELET_LABEL = /(^|\.)(kubelet|node|topology|beta)\.kubernetes\.io\/|^kubernetes\.io\/(arch|os|hostname)$/;
const GPU_RESOURCES: Labels = { nvidia: 'nvidia.com/gpu', amd: 'amd.com/gpu', habana: 'habana.ai/gaudi' };

/**
 * A fixed cost plus a share, fitted to figures in public reports. Joiner's flat estimate is too high for
 * the smallest types and too low for large ones, as it is on real machines.
 */
export const realMemoryMib = ({ memoryMib, arch }: InstanceSpec): number =>
  Math.floor(memoryMib * 0.969) - (arch === 'arm64' ? 184 : 120);

function diskBytes({ launchedWith, spec }: Instance, boot: Boot): number {
  if (boot.usesLocalDisks && spec.localNvmeGb) return spec.localNvmeGb * 1e9;
  const disks = launchedWith.BlockDeviceMappings ?? [];
  const device = boot.system === 'bottlerocket' ? '/dev/xvdb' : '/dev/xvda';
  const disk = disks.find(({ DeviceName }) => DeviceName === device) ?? disks[0];
  return (disk?.Ebs?.VolumeSize ?? 20) * GIB;
}

/** What EKS's images set aside when the user data does not say. */
function defaultReserved({ vcpus }: InstanceSpec, pods: number): Resources {
  const perCore = Array.from({ length: vcpus }, (_, core) => [60, 10, 5, 5][core] ?? 2.5);
  const cpu = Math.floor(perCore.reduce((sum, millicores) => sum + millicores));
  return { cpu, memory: (255 + 11 * pods) * MIB, 'ephemeral-storage': GIB };
}

function threshold(text: string, capacity: number): number {
  if (text === '100%') return 0;
  return text.endsWith('%')
    ? Math.ceil((capacity * Number.parseFloat(text)) / 100)
    : (parseQuantity('memory', text) ?? 0);
}

function sizeOf(instance: Instance, boot: Boot, memoryMib: number): Pick<NodeFacts, 'capacity' | 'allocatable'> {
  const { spec } = instance;
  const { system, kubelet } = boot;
  const addressPods = spec.interfaces * (spec.ipv4PerInterface - 1) + 2;
  const { maxPods = system === 'amazon-linux' ? addressPods : 110, podsPerCore, evictionHard = {} } = kubelet;
  const pods = podsPerCore ? Math.min(maxPods, podsPerCore * spec.vcpus) : maxPods;
  const [memory, disk] = [memoryMib * MIB, diskBytes(instance, boot)];
  const capacity = { cpu: spec.vcpus * 1000, memory, 'ephemeral-storage': disk, pods };
  const reserved =
    system === 'kops' || system === 'kubeadm'
      ? {}
      : defaultReserved(spec, system === 'amazon-linux' ? addressPods : pods);
  const withheld = sumResources([
    { ...reserved, ...toResources(kubelet.kubeReserved) },
    toResources(kubelet.systemReserved),
    {
      memory: threshold(evictionHard['memory.available'] ?? '100Mi', memory),
      'ephemeral-storage': threshold(evictionHard['nodefs.available'] ?? '10%', disk),
    },
  ]);
  const left = subtractResources(capacity, withheld);
  const allocatable = Object.fromEntries(Object.keys(capacity).map((name) => [name, Math.max(0, left[name] ?? 0)]));
  return { capacity, allocatable };
}

/** As if every device plugin were installed. EKS's standard image has no drivers for them to find. */
function devicesOf({ spec, image }: Instance, boot: Boot): Resources {
  const accelerators = {
    [GPU_RESOURCES[spec.gpu?.manufacturer ?? ''] ?? '']: spec.gpu && (spec.gpu.count || 1),
    'aws.amazon.com/neuron': spec.neuron?.count,
    'aws.amazon.com/neuroncore': spec.neuron?.cores,
  };
  const all = {
    ...(!image.Name?.includes('/standard/') && accelerators),
    'vpc.amazonaws.com/efa': spec.efaInterfaces,
    'vpc.amazonaws.com/pod-eni': spec.podInterfaces,
    'vpc.amazonaws.com/PrivateIPv4Address': boot.system === 'windows' ? spec.ipv4PerInterface - 1 : 0,
  };
  return Object.fromEntries(Object.entries(all).flatMap(([name, count]) => (name && count ? [[name, count]] : [])));
}

/** kOps gives a node its group's labels and taints, which it also writes as tags. */
function kopsGroupOf({ tags }: Instance): { labels: Labels; taints: Taint[] } {
  const under = (prefix: string) =>
    Object.entries(tags).flatMap(([key, value]) =>
      key.startsWith(prefix) ? [[key.slice(prefix.length), value] as const] : [],
    );
  if (!tags.KubernetesCluster || !tags['kops.k8s.io/instancegroup']) {
    throw new Error('kOps admits no instance without its cluster and instance group tags.');
  }
  const taints = under(`${KOPS_TAG}/taint/`).map(([key, text]) => {
    const [value, effect] = text.includes(':') ? text.split(':') : ['', text];
    return { key, value: value || undefined, effect: TAINT_EFFECTS.find((each) => each === effect) ?? 'NoSchedule' };
  });
  return { labels: Object.fromEntries(under(`${KOPS_TAG}/label/`)), taints };
}

/** The Node of an instance, from its hardware and its user data alone. Throws if its kubelet would not start. */
export function nodeFactsOf(instance: Instance, boot: Boot, memoryMib: number): NodeFacts {
  const { id, spec, zone, privateDnsName, launchedWith } = instance;
  const { nodeLabels = {}, registerWithTaints = [] } = boot.kubelet;
  const refused = Object.keys(nodeLabels).find((key) => RESTRICTED_LABEL.test(key) && !KUBELET_LABEL.test(key));
  if (refused && boot.system !== 'kops') throw new Error(`A kubelet may not give itself the label ${refused}.`);
  const group = boot.system === 'kops' ? kopsGroupOf(instance) : { labels: {}, taints: [] };
  return {
    name: privateDnsName,
    providerId: `aws:///${zone.name}/${id}`,
    labels: {
      ...group.labels,
      ...nodeLabels,
      [LABEL.hostname]: privateDnsName,
      [LABEL.arch]: spec.arch,
      [LABEL.os]: boot.system === 'windows' ? 'windows' : 'linux',
      'beta.kubernetes.io/arch': spec.arch,
      'beta.kubernetes.io/os': boot.system === 'windows' ? 'windows' : 'linux',
      // The cloud controller and the EBS driver add these.
      [LABEL.instanceType]: spec.name,
      [LABEL.region]: zone.name.slice(0, -1),
      [LABEL.zone]: zone.name,
      [AWS_LABEL.zoneId]: zone.id,
      'beta.kubernetes.io/instance-type': spec.name,
      'failure-domain.beta.kubernetes.io/region': zone.name.slice(0, -1),
      'failure-domain.beta.kubernetes.io/zone': zone.name,
      'topology.ebs.csi.aws.com/zone': zone.name,
    },
    taints: [...group.taints, ...registerWithTaints],
    ...sizeOf(instance, boot, memoryMib),
    devices: devicesOf(instance, boot),
    drivers: driversOn(instance),
    volumeLimits: { 'ebs.csi.aws.com': ebsVolumeLimit(spec, launchedWith.BlockDeviceMappings?.length ?? 1) },
  };
}
