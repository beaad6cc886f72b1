import type { Resources } from '../model/resources.ts';

/** What a node's price pays for. */
const PAID_FOR = ['cpu', 'memory', 'nvidia.com/gpu', 'amd.com/gpu', 'aws.amazon.com/neuron'];

/** A pod's part of its node's price: the mean of its shares of what the node has. */
export function priceShareOf(requests: Resources, allocatable: Resources): number {
  let [sum, count] = [0, 0];
  for (const name of PAID_FOR) {
    const whole = allocatable[name];
    if (!whole) continue;
    sum += (requests[name] ?? 0) / whole;
    count++;
  }
  return sum / (count || 1);
}
