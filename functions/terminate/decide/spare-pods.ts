import type { PodDisruptionBudget } from '../../../shared/model/cluster-view.ts';
import { isServing, isWorkloadPod, type Pod, podKey } from '../../../shared/model/pod.ts';
import { DISRUPTED_TAINT, tolerates } from '../../../shared/model/taints.ts';
import type { PodRules } from '../../../shared/workloads/pod-rules.ts';

/** A PDB as it was read live, and its pods as they were read after it. */
export interface CountedBudget {
  readonly disruptionsAllowed: number;
  readonly pods: readonly Pod[];
}

/**
 * A pod that tolerates the taint can land on a machine that is about to end. Its PDB counts it as soon as it is Ready,
 * so the eviction API would let one pod too many go.
 */
export function budgetsInDoubt(pods: readonly Pod[], rules: PodRules): PodDisruptionBudget[] {
  const mayComeBack = (pod: Pod) =>
    isWorkloadPod(pod) && isServing(pod) && tolerates(pod.shape.tolerations, DISRUPTED_TAINT);
  return [...new Set(pods.filter(mayComeBack).flatMap(rules.budgetsOf))];
}

/** Of the pods that are due for eviction, most urgent first, those that a PDB could spare only by counting lost ones. */
export function podsNotSpared(
  due: readonly Pod[],
  counted: ReadonlyMap<PodDisruptionBudget, CountedBudget>,
  rules: PodRules,
  isLost: (pod: Pod) => boolean,
): Map<Pod, string> {
  return new Map(
    [...counted].flatMap(([budget, { disruptionsAllowed, pods }]) => {
      const isCounted = (pod: Pod) => isServing(pod) && rules.budgetsOf(pod).includes(budget);
      const spare = disruptionsAllowed - pods.filter((pod) => isCounted(pod) && isLost(pod)).length;
      const refusal = `PodDisruptionBudget ${podKey(budget)} has no pod to spare.`;
      return due
        .filter(isCounted)
        .slice(Math.max(0, spare))
        .map((pod) => [pod, refusal] as const);
    }),
  );
}
