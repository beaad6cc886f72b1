import { LABEL, type Labels, NEUTRAL_LABEL, TENANCY } from '../../../model/labels.ts';
import type { InstanceSpec } from './instance-spec.ts';

const aws = <Name extends string>(name: Name) => `karpenter.k8s.aws/${name}` as const;

export const AWS_LABEL = {
  nodeClass: aws('ec2nodeclass'),
  category: aws('instance-category'),
  family: aws('instance-family'),
  generation: aws('instance-generation'),
  size: aws('instance-size'),
  cpu: aws('instance-cpu'),
  cpuManufacturer: aws('instance-cpu-manufacturer'),
  clockMhz: aws('instance-cpu-sustained-clock-speed-mhz'),
  memory: aws('instance-memory'),
  hypervisor: aws('instance-hypervisor'),
  encryptsInTransit: aws('instance-encryption-in-transit-supported'),
  flex: aws('instance-capability-flex'),
  tenancy: TENANCY,
  localNvme: aws('instance-local-nvme'),
  networkBandwidth: aws('instance-network-bandwidth'),
  ebsBandwidth: aws('instance-ebs-bandwidth'),
  gpuName: aws('instance-gpu-name'),
  gpuManufacturer: aws('instance-gpu-manufacturer'),
  gpuCount: aws('instance-gpu-count'),
  gpuMemory: aws('instance-gpu-memory'),
  acceleratorName: aws('instance-accelerator-name'),
  acceleratorManufacturer: aws('instance-accelerator-manufacturer'),
  acceleratorCount: aws('instance-accelerator-count'),
  reservationId: aws('capacity-reservation-id'),
  reservationType: aws('capacity-reservation-type'),
  reservationInterruptible: aws('capacity-reservation-interruptible'),
  placementGroupId: aws('placement-group-id'),
  zoneId: 'topology.k8s.aws/zone-id',
  windowsBuild: 'node.kubernetes.io/windows-build',
} as const;

/** `m7i-flex.large` is category m, generation 7. In `u-6tb1.metal` the memory size comes between the two. */
export function partsOfName(name: string): { family: string; size: string; category: string; generation?: string } {
  const [family = '', size = ''] = name.split('.');
  const [, category = family, generation] = /^([a-z]+)(?:-\d+tb)?(\d+)/.exec(family) ?? [];
  return { family, size, category, generation };
}

/** The labels that follow from the hardware alone. */
export function typeLabels(spec: InstanceSpec): Labels {
  const { family, size, category, generation } = partsOfName(spec.name);
  const values = {
    [LABEL.instanceType]: spec.name,
    [LABEL.arch]: spec.arch,
    [AWS_LABEL.category]: category,
    [AWS_LABEL.family]: family,
    [AWS_LABEL.generation]: generation,
    [AWS_LABEL.size]: size,
    [AWS_LABEL.cpu]: spec.vcpus,
    [AWS_LABEL.cpuManufacturer]: spec.cpuManufacturer,
    [AWS_LABEL.clockMhz]: spec.clockMhz,
    [AWS_LABEL.memory]: spec.memoryMib,
    [AWS_LABEL.hypervisor]: spec.hypervisor,
    [AWS_LABEL.encryptsInTransit]: spec.encryptsInTransit,
    [AWS_LABEL.flex]: family.endsWith('-flex'),
    [AWS_LABEL.localNvme]: spec.localNvmeGb,
    [AWS_LABEL.networkBandwidth]: spec.networkMbps,
    [AWS_LABEL.ebsBandwidth]: spec.ebsMbps,
    [AWS_LABEL.gpuName]: spec.gpu?.name,
    [AWS_LABEL.gpuManufacturer]: spec.gpu?.manufacturer,
    [AWS_LABEL.gpuCount]: spec.gpu?.count,
    [AWS_LABEL.gpuMemory]: spec.gpu?.memoryMib,
    [AWS_LABEL.acceleratorName]: spec.neuron?.name,
    [AWS_LABEL.acceleratorManufacturer]: spec.neuron && 'aws',
    [AWS_LABEL.acceleratorCount]: spec.neuron?.count,
    [NEUTRAL_LABEL.cpu]: spec.vcpus,
    [NEUTRAL_LABEL.memory]: spec.memoryMib,
    [NEUTRAL_LABEL.family]: family,
    [NEUTRAL_LABEL.gpuCount]: spec.gpu?.count,
  };
  const labels: Record<string, string> = {};
  for (const [key, value] of Object.entries(values)) if (value !== undefined) labels[key] = String(value);
  return labels;
}
