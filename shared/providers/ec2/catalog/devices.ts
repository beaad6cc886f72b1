import type { Device } from '../../../model/devices/objects.ts';
import type { InstanceType } from '../../../model/market.ts';
import { AWS_LABEL } from './type-labels.ts';

/** By the catalog's name for a GPU: its architecture and CUDA compute capability. */
const GPUS: Readonly<Record<string, readonly [architecture: string, capability: string]>> = {
  v100: ['Volta', '7.0.0'],
  t4: ['Turing', '7.5.0'],
  t4g: ['Turing', '7.5.0'],
  a100: ['Ampere', '8.0.0'],
  a10g: ['Ampere', '8.6.0'],
  l4: ['Ada Lovelace', '8.9.0'],
  l40s: ['Ada Lovelace', '8.9.0'],
  h100: ['Hopper', '9.0.0'],
  h200: ['Hopper', '9.0.0'],
};

/** What NVIDIA's and Neuron's drivers will publish, as far as the catalog tells. A real node of the type tells the rest. */
export function predictedDevices({ name, labels }: InstanceType): Device[] {
  const gpus = labels[AWS_LABEL.gpuManufacturer] === 'nvidia' ? Number(labels[AWS_LABEL.gpuCount]) : 0;
  const [architecture, capability] = GPUS[labels[AWS_LABEL.gpuName] ?? ''] ?? [];
  const gpu = {
    driver: 'gpu.nvidia.com',
    attributes: {
      type: { string: 'gpu' },
      ...(architecture && { architecture: { string: architecture }, cudaComputeCapability: { version: capability } }),
    },
    capacity: { memory: { value: `${labels[AWS_LABEL.gpuMemory]}Mi` } },
  };
  const neuron = { driver: 'neuron.aws.com', attributes: { instanceType: { string: name } }, capacity: {} };
  const neurons = labels[AWS_LABEL.acceleratorManufacturer] === 'aws' ? Number(labels[AWS_LABEL.acceleratorCount]) : 0;
  return [...Array.from({ length: gpus }, () => gpu), ...Array.from({ length: neurons }, () => neuron)];
}
