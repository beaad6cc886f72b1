import {
  GIB,
  MIB,
  parseQuantity,
  type ResourceList,
  type Resources,
  sumResources,
  toResources,
} from '../../../model/resources.ts';
import type { Settings } from '../../../model/settings.ts';
import type { DiskRule } from './disks.ts';
import type { InstanceSpec } from './instance-spec.ts';
import { evaluateFor, reservedFor } from './kubelet-expressions.ts';

/** The kubelet settings that change what fits on a node. */
export interface KubeletSizing {
  /** This and the reservations may be CEL expressions. */
  readonly maxPods?: number | string;
  readonly podsPerCore?: number;
  readonly kubeReserved?: ResourceList;
  readonly systemReserved?: ResourceList;
  readonly evictionHard?: Readonly<Record<string, string>>;
}

/** What a node class does to the size of its nodes. */
export interface NodeSetup {
  readonly system: 'linux' | 'bottlerocket' | 'windows';
  readonly kubelet: KubeletSizing;
  /** The volume that holds the kubelet's directory. */
  readonly diskBytes: number;
  /** Sizes that volume for each node, in place of `diskBytes`. */
  readonly diskRule?: DiskRule;
  /** Local disks, where a type has them, take that volume's place. */
  readonly usesLocalDisks?: boolean;
  /** EFA-only interfaces, where the class lists its interfaces. Those on the default card give pods no addresses. */
  readonly efa?: { readonly total: number; readonly onDefaultCard: number };
}

export type SizingSettings = Pick<Settings, 'vmMemoryOverheadPercent' | 'reservedEnis' | 'podNetworking'>;

export const WINDOWS_ADDRESS = 'vpc.amazonaws.com/PrivateIPv4Address';

const KUBELET_DEFAULT_PODS = 110;
const ADDRESSES_PER_PREFIX = 16;
const GPU_RESOURCE: Readonly<Record<string, string>> = {
  nvidia: 'nvidia.com/gpu',
  amd: 'amd.com/gpu',
  habana: 'habana.ai/gaudi',
};

/** Each interface keeps one address for itself. The CNI and kube-proxy use the host's, which makes two more pods. */
const podsOn = (interfaces: number, spec: InstanceSpec, addressesPerSlot = 1): number =>
  interfaces > 0 ? interfaces * (spec.ipv4PerInterface - 1) * addressesPerSlot + 2 : 0;

function networkPodLimit(spec: InstanceSpec, setup: NodeSetup, settings: SizingSettings): number {
  if (setup.system === 'windows' || settings.podNetworking === 'overlay') return KUBELET_DEFAULT_PODS;
  const interfaces = spec.interfaces - settings.reservedEnis - (setup.efa?.onDefaultCard ?? 0);
  if (settings.podNetworking === 'eni' || spec.hypervisor === 'xen') return podsOn(interfaces, spec);
  // Prefixes give more addresses than a kubelet copes with, so the ceilings that EKS recommends apply.
  return Math.min(podsOn(interfaces, spec, ADDRESSES_PER_PREFIX), spec.vcpus > 30 ? 250 : KUBELET_DEFAULT_PODS);
}

/** The settings that vary by instance type, as one type's kubelet is given them. */
export interface ResolvedSizing {
  readonly maxPods: number;
  readonly kubeReserved?: Record<string, string>;
  readonly systemReserved?: Record<string, string>;
}

/** Undefined for a type on which one of the class's expressions fails. */
export function sizingOf(spec: InstanceSpec, setup: NodeSetup, settings: SizingSettings): ResolvedSizing | undefined {
  const usual = networkPodLimit(spec, setup, settings);
  const { maxPods: written = usual, podsPerCore } = setup.kubelet;
  const most = typeof written === 'string' ? evaluateFor(written, spec, usual) : written;
  if (most === undefined) return undefined;
  const maxPods = podsPerCore && setup.system !== 'bottlerocket' ? Math.min(most, podsPerCore * spec.vcpus) : most;
  const reservations = (['kubeReserved', 'systemReserved'] as const).flatMap((field) => {
    const list = setup.kubelet[field];
    return list ? [[field, reservedFor(list, spec, maxPods)] as const] : [];
  });
  return reservations.every(([, list]) => list) ? { maxPods, ...Object.fromEntries(reservations) } : undefined;
}

/** A Windows pod takes an address of the first interface. */
const windowsAddresses = ({ ipv4PerInterface }: InstanceSpec, { podNetworking }: SizingSettings): number =>
  (ipv4PerInterface - 1) * (podNetworking === 'eni' ? 1 : ADDRESSES_PER_PREFIX);

function capacityOf(spec: InstanceSpec, setup: NodeSetup, settings: SizingSettings, pods: number): Resources {
  // Graviton sets 64 MiB aside for its contiguous memory allocator.
  const visibleMib = spec.memoryMib - (spec.arch === 'arm64' ? 64 : 0);
  const localGb = setup.usesLocalDisks ? (spec.localDiskGb ?? spec.localNvmeGb) : undefined;
  const devices = {
    // A fraction of a GPU shows on the node as one.
    [GPU_RESOURCE[spec.gpu?.manufacturer ?? ''] ?? '']: spec.gpu && Math.max(1, spec.gpu.count),
    'aws.amazon.com/neuron': spec.neuron?.count,
    'aws.amazon.com/neuroncore': spec.neuron?.cores,
    'vpc.amazonaws.com/pod-eni': spec.podInterfaces,
    'vpc.amazonaws.com/efa': setup.efa?.total ?? spec.efaInterfaces,
    [WINDOWS_ADDRESS]: setup.system === 'windows' ? windowsAddresses(spec, settings) : 0,
  };
  const capacity: Record<string, number> = {
    cpu: spec.vcpus * 1000,
    memory: (visibleMib - Math.ceil(visibleMib * settings.vmMemoryOverheadPercent)) * MIB,
    'ephemeral-storage': localGb ? localGb * 1e9 : setup.diskBytes,
    pods,
  };
  for (const [name, count] of Object.entries(devices)) if (name && count) capacity[name] = count;
  return capacity;
}

/** 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest. */
function reservedMillicores(vcpus: number): number {
  const coresBetween = (from: number, to: number): number => Math.max(0, Math.min(vcpus, to) - from);
  return 60 + 10 * coresBetween(1, 2) + 5 * coresBetween(2, 4) + Math.floor(2.5 * coresBetween(4, vcpus));
}

function kubeReservedOf(
  spec: InstanceSpec,
  setup: NodeSetup,
  { maxPods: pods, kubeReserved }: ResolvedSizing,
): Resources {
  // Amazon Linux works this out on the node from the interface limit, whatever max pods it is given.
  const podsReservedFor = setup.system === 'linux' ? podsOn(spec.interfaces, spec) : pods;
  const cpu = reservedMillicores(spec.vcpus);
  const memory = (255 + 11 * podsReservedFor) * MIB;
  return { cpu, memory, 'ephemeral-storage': GIB, ...toResources(kubeReserved) };
}

function evictionThreshold(text: string, capacity = 0): number {
  if (!text.endsWith('%')) return parseQuantity('memory', text) ?? 0;
  const percent = Number.parseFloat(text);
  // To the kubelet, 100% turns the threshold off.
  return percent === 100 ? 0 : Math.ceil((capacity * percent) / 100);
}

/** An estimate, until a real node of the type has reported. */
export function sizeOf(
  spec: InstanceSpec,
  setup: NodeSetup,
  settings: SizingSettings,
): { capacity: Resources; allocatable: Resources } | undefined {
  const sizing = sizingOf(spec, setup, settings);
  if (!sizing) return undefined;
  const capacity = capacityOf(spec, setup, settings, sizing.maxPods);
  const { evictionHard = {} } = setup.kubelet;
  const withheld = sumResources([
    kubeReservedOf(spec, setup, sizing),
    toResources(sizing.systemReserved),
    {
      memory: evictionThreshold(evictionHard['memory.available'] ?? '100Mi', capacity.memory),
      'ephemeral-storage': evictionThreshold(evictionHard['nodefs.available'] ?? '10%', capacity['ephemeral-storage']),
    },
  ]);
  const allocatable = { ...capacity };
  for (const name in allocatable) allocatable[name] = Math.max(0, (capacity[name] ?? 0) - (withheld[name] ?? 0));
  return { capacity, allocatable };
}

/** How many EBS volumes pods can attach, as the EBS CSI driver counts at boot. */
export function ebsVolumeLimit(spec: InstanceSpec, bootVolumes: number): number {
  if (spec.dedicatedEbsAttachments) return spec.dedicatedEbsAttachments - bootVolumes;
  if (spec.hypervisor === 'xen') return 40 - bootVolumes;
  // Older Nitro types share 28 slots between volumes, interfaces, local disks and accelerators.
  const devices = 1 + (spec.localNvmeGb ? 1 : 0) + (spec.gpu?.count ?? 0) + (spec.neuron?.count ?? 0);
  return Math.max(1, 28 - bootVolumes - devices);
}
