import type { Kube } from '../../shared/kube/kube.ts';
import { DEVICE_KIND } from '../../shared/model/devices/objects.ts';
import type { Instance } from '../aws/ec2/state.ts';

/** What a DRA driver finds on a machine, as the devices of a ResourceSlice. It runs if a DeviceClass has its name. */
export interface DriverFacts {
  readonly driver: string;
  readonly devices: readonly object[];
}

/** The product, the architecture, the compute capability, and the MiB that are left for programs. */
const CARDS: Readonly<Record<string, readonly [string, string, string, number]>> = {
  g4dn: ['Tesla T4', 'Turing', '7.5.0', 15_360],
  g5: ['NVIDIA A10G', 'Ampere', '8.6.0', 23_028],
  g6: ['NVIDIA L4', 'Ada Lovelace', '8.9.0', 23_034],
  g6e: ['NVIDIA L40S', 'Ada Lovelace', '8.9.0', 46_068],
  p4d: ['NVIDIA A100-SXM4-40GB', 'Ampere', '8.0.0', 40_960],
  p5: ['NVIDIA H100 80GB HBM3', 'Hopper', '9.0.0', 81_559],
};

function nvidia({ id, spec }: Instance): object[] {
  const [product, architecture, capability, memoryMib] = CARDS[spec.name.split('.')[0] ?? ''] ?? [];
  return Array.from({ length: product ? (spec.gpu?.count ?? 0) : 0 }, (_, index) => ({
    name: `gpu-${index}`,
    attributes: {
      type: { string: 'gpu' },
      uuid: { string: `GPU-${id}-${index}` },
      productName: { string: product },
      architecture: { string: architecture },
      cudaComputeCapability: { version: capability },
      driverVersion: { version: '580.65.6' },
      'resource.kubernetes.io/pcieRoot': { string: `pci0000:${Math.floor(index / 2)}0` },
    },
    capacity: { memory: { value: `${memoryMib}Mi` } },
  }));
}

const neuron = ({ spec }: Instance): object[] =>
  Array.from({ length: spec.neuron?.count ?? 0 }, (_, index) => ({
    name: `neuron-${index}`,
    attributes: { instanceType: { string: spec.name } },
  }));

export const driversOn = (instance: Instance): DriverFacts[] =>
  [
    { driver: 'gpu.nvidia.com', devices: nvidia(instance) },
    { driver: 'neuron.aws.com', devices: neuron(instance) },
  ].filter(({ devices }) => devices.length > 0);

export async function publishSlices(
  kube: Kube,
  node: { name: string; uid: string },
  drivers: readonly DriverFacts[],
): Promise<void> {
  const { name: nodeName, uid } = node;
  for (const { driver, devices } of drivers) {
    if (!(await kube.get(DEVICE_KIND.deviceClass, { name: driver }))) continue;
    await kube.create(DEVICE_KIND.slice, {
      metadata: {
        name: `${nodeName}-${driver}`,
        ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name: nodeName, uid }],
      },
      spec: { driver, nodeName, pool: { name: nodeName, generation: 1, resourceSliceCount: 1 }, devices },
    });
  }
}
