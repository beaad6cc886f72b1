import type { InstanceTypeInfo } from '@aws-sdk/client-ec2';
import type { InstanceSpec } from './catalog/instance-spec.ts';

const slug = (name = ''): string => name.toLowerCase().replaceAll(' ', '-');

function gpuOf({ GpuInfo }: InstanceTypeInfo): InstanceSpec['gpu'] {
  const [gpu] = GpuInfo?.Gpus ?? [];
  const memoryMib = gpu?.MemoryInfo?.SizeInMiB ?? 0;
  return gpu && { manufacturer: slug(gpu.Manufacturer), name: slug(gpu.Name), count: gpu.Count ?? 0, memoryMib };
}

function neuronOf({ NeuronInfo }: InstanceTypeInfo): InstanceSpec['neuron'] {
  const [device] = NeuronInfo?.NeuronDevices ?? [];
  const count = device?.Count ?? 0;
  return device && { name: slug(device.Name), count, cores: count * (device.CoreInfo?.Count ?? 0) };
}

/**
 * Undefined for a type that cannot run a Kubernetes node, such as a Mac.
 * EC2 tells neither branch interfaces nor every type's bandwidth, so those come from `bundled`.
 */
export function readInstanceType(info: InstanceTypeInfo, bundled?: InstanceSpec): InstanceSpec | undefined {
  const { InstanceType: name, ProcessorInfo: cpu, NetworkInfo: network, EbsInfo: ebs } = info;
  const architectures = cpu?.SupportedArchitectures ?? [];
  const arch = architectures.includes('x86_64') ? 'amd64' : architectures.includes('arm64') ? 'arm64' : undefined;
  if (!name || !arch) return undefined;
  const cards = network?.NetworkCards ?? [];
  const card = cards.find((each) => each.NetworkCardIndex === (network?.DefaultNetworkCardIndex ?? 0));
  const disks = info.InstanceStorageInfo;
  return {
    name,
    arch,
    vcpus: info.VCpuInfo?.DefaultVCpus ?? 0,
    memoryMib: info.MemoryInfo?.SizeInMiB ?? 0,
    cpuManufacturer: slug(cpu?.Manufacturer ?? bundled?.cpuManufacturer),
    clockMhz: Math.round((cpu?.SustainedClockSpeedInGhz ?? 0) * 1000),
    hypervisor: info.Hypervisor ?? '',
    encryptsInTransit: network?.EncryptionInTransitSupported ?? false,
    interfaces: card?.MaximumNetworkInterfaces ?? network?.MaximumNetworkInterfaces ?? 0,
    ipv4PerInterface: network?.Ipv4AddressesPerInterface ?? 0,
    podInterfaces: bundled?.podInterfaces ?? 0,
    efaInterfaces: network?.EfaInfo?.MaximumEfaInterfaces ?? 0,
    networkMbps: bundled?.networkMbps ?? (Math.round((card?.BaselineBandwidthInGbps ?? 0) * 1000) || undefined),
    ebsMbps: ebs?.EbsOptimizedSupport === 'default' ? ebs.EbsOptimizedInfo?.MaximumBandwidthInMbps : undefined,
    localNvmeGb: disks?.NvmeSupport === 'unsupported' ? undefined : disks?.TotalSizeInGB,
    localDiskGb: disks?.TotalSizeInGB,
    gpu: gpuOf(info),
    neuron: neuronOf(info),
    networkCards: network?.MaximumNetworkCards,
    dedicatedEbsAttachments: ebs?.AttachmentLimitType === 'dedicated' ? ebs.MaximumEbsAttachments : undefined,
    nestedVirtualization: cpu?.SupportedFeatures?.includes('nested-virtualization') ?? false,
    placementStrategies: info.PlacementGroupInfo?.SupportedStrategies,
  };
}
