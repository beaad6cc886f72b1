import type { Pod } from '../model/pod.ts';

/** kube-scheduler spreads pods, so small ones that move first would leave no node with room for a large one. */
export const largestFirst = (a: Pod, b: Pod): number =>
  (b.shape.requests.cpu ?? 0) - (a.shape.requests.cpu ?? 0) ||
  (b.shape.requests.memory ?? 0) - (a.shape.requests.memory ?? 0);

/** The order in which a drain evicts, and so roughly the order in which kube-scheduler meets their successors. */
export const inEvictionOrder = (pods: readonly Pod[]): Pod[] => pods.toSorted(largestFirst);
