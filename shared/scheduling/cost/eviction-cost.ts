import type { Pod } from '../../model/pod.ts';

/** One for an ordinary pod. Its deletion cost and priority move it, on Karpenter's scale, so that users' values hold. */
export function evictionCost({ deletionCost = 0, shape }: Pod): number {
  return Math.min(10, Math.max(0, 1 + deletionCost / 2 ** 27 + shape.priority / 2 ** 25));
}

/** The node itself counts as one pod. */
export const disruptionCost = (nodes: readonly { readonly movable: readonly Pod[] }[]): number =>
  nodes.reduce((total, { movable }) => movable.reduce((sum, pod) => sum + evictionCost(pod), total + 1), 0);
