import type { Concerned } from '../../events/report.ts';
import { type Pod, podKey } from '../model/pod.ts';

/** A Deployment's pods go by its name, not their ReplicaSet's. A pod with no controller goes by its own. */
export function workloadOf({ owner, name, shape }: Pod): string {
  const hash = shape.labels['pod-template-hash'];
  if (!owner || owner.kind === 'Node') return name;
  return hash && owner.name.endsWith(`-${hash}`) ? owner.name.slice(0, -hash.length - 1) : owner.name;
}

/** More than a node holds. Only a report on pods that have no place can have more. */
const MOST_PODS = 500;

export const concerning = (pods: readonly Pod[]): Concerned => ({
  pods: pods.slice(0, MOST_PODS).map(podKey),
  workloads: [...new Set(pods.map((pod) => `${pod.namespace}/${workloadOf(pod)}`))],
});
