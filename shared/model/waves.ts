import type { Resources } from './resources.ts';

const LAST_WAVE = 4;

export const isAccelerator = (resource: string): boolean => /\/(gpu|neuron|gaudi)$/.test(resource);

/**
 * When a new node is opened to pods, among the others of its scale-up: those bought for no accelerator first, then for
 * one, two, four and eight. kube-scheduler does not weigh accelerators, and would let small pods fill the dearest nodes.
 */
export function waveOf(requests: Resources): number {
  let accelerators = 0;
  for (const name in requests) if (isAccelerator(name)) accelerators += requests[name] ?? 0;
  return Math.min(LAST_WAVE, Math.ceil(Math.log2(accelerators + 1)));
}
