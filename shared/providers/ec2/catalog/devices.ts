import type { Device } from '../../../model/devices/device.ts';
import type { InstanceType } from '../../../model/market.ts';
import { AWS_LABEL } from './type-labels.ts';

/** By the catalog's name for a GPU: its architecture, its CUDA compute capability, and what its driver calls it. */
const GPUS: Readonly<Record<string, readonly [architecture: string, capability: string, product: string]>> = {
  v100: ['Volta', '7.0.0', 'Tesla V100-SXM2-{memory}GB'],
  t4: ['Turing', '7.5.0', 'Tesla T4'],
  t4g: ['Turing', '7.5.0', 'NVIDIA T4G'],
  a100: ['Ampere', '8.0.0', 'NVIDIA A100-SXM4-{memory}GB'],
  a10g: ['Ampere', '8.6.0', 'NVIDIA A10G'],
  l4: ['Ada Lovelace', '8.9.0', 'NVIDIA L4'],
  l40s: ['Ada Lovelace', '8.9.0', 'NVIDIA L40S'],
  h100: ['Hopper', '9.0.0', 'NVIDIA H100 80GB HBM3'],
  h200: ['Hopper', '9.0.0', 'NVIDIA H200'],
  b200: ['Blackwell', '10.0.0', 'NVIDIA B200'],
};

/** Sizes of the connected sets that Neuron's driver names. */
const NEURON_GROUPS = [1, 4, 8, 16];

function neuronDevices(instanceType: string, count: number): Device[] {
  const sizes = NEURON_GROUPS.filter((size) => count % size === 0);
  return Array.from({ length: count }, (_, index) => {
    const groups = sizes.map((size) => [
      `resource.aws.com/devicegroup${size}_id`,
      { string: String(Math.floor(index / size)) },
    ]);
    return {
      driver: 'neuron.aws.com',
      attributes: { instanceType: { string: instanceType }, ...Object.fromEntries(groups) },
      capacity: {},
    };
  });
}

/** What NVIDIA's and Neuron's drivers will publish, as far as the catalog tells. A real node of the type tells the rest. */
export function predictedDevices({ name, labels }: InstanceType): Device[] {
  const gpus = labels[AWS_LABEL.gpuManufacturer] === 'nvidia' ? Number(labels[AWS_LABEL.gpuCount]) : 0;
  const [architecture, capability, product = ''] = GPUS[labels[AWS_LABEL.gpuName] ?? ''] ?? [];
  const productName = product.replace('{memory}', String(Math.round(Number(labels[AWS_LABEL.gpuMemory]) / 1024)));
  const gpu = {
    driver: 'gpu.nvidia.com',
    attributes: {
      type: { string: 'gpu' },
      ...(architecture && {
        architecture: { string: architecture },
        cudaComputeCapability: { version: capability },
        productName: { string: productName },
      }),
    },
    capacity: { memory: { value: `${labels[AWS_LABEL.gpuMemory]}Mi` } },
  };

  const neurons = labels[AWS_LABEL.acceleratorManufacturer] === 'aws' ? Number(labels[AWS_LABEL.acceleratorCount]) : 0;
  return [...Array.from({ length: gpus }, () => gpu), ...neuronDevices(name, neurons)];
}
