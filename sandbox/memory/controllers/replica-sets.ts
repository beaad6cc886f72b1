import { isActive, isDeleting, isReady, type Pod, type ReplicaSet } from '../kube/objects.ts';
import type { ObjectStore } from '../kube/store.ts';
import type { Manager } from './manager.ts';
import { createPod } from './pod-creation.ts';

/** Least started first, then cheapest, then those that share a node with most siblings, then the newest. */
function inDeletionOrder(pods: readonly Pod[]): Pod[] {
  const siblings = new Map<string | undefined, number>();
  for (const { spec } of pods) siblings.set(spec.nodeName, (siblings.get(spec.nodeName) ?? 0) + 1);
  const progress = (pod: Pod) =>
    Number(!!pod.spec.nodeName) + Number(pod.status?.phase === 'Running') + Number(isReady(pod));
  const cost = ({ metadata }: Pod) => Number(metadata.annotations?.['controller.kubernetes.io/pod-deletion-cost'] ?? 0);
  const crowd = ({ spec }: Pod) => siblings.get(spec.nodeName) ?? 0;
  const born = ({ metadata }: Pod) => Date.parse(metadata.creationTimestamp);
  return pods.toSorted(
    (a, b) =>
      progress(a) - progress(b) ||
      cost(a) - cost(b) ||
      crowd(b) - crowd(a) ||
      born(b) - born(a) ||
      (a.metadata.uid < b.metadata.uid ? -1 : 1),
  );
}

function reconcile(store: ObjectStore, set: ReplicaSet): void {
  if (isDeleting(set)) return;
  const pods = store.podsOf(set.metadata.uid).filter(isActive);
  const surplus = pods.length - (set.spec.replicas ?? 1);
  for (let made = 0; made < -surplus; made++) createPod(store, set, set.spec.template);
  if (surplus > 0) for (const pod of inDeletionOrder(pods).slice(0, surplus)) store.pods.delete(pod.metadata);
  const ready = pods.filter(isReady).length;
  const observedGeneration = set.metadata.generation;
  const status = { replicas: pods.length, readyReplicas: ready, availableReplicas: ready, observedGeneration };
  store.replicaSets.patch(set.metadata, { status }, 'status');
}

export function runReplicaSets(manager: Manager): void {
  const { store } = manager;
  const enqueue = manager.control(store.replicaSets, (set) => reconcile(store, set));
  manager.followDependents(store.pods, 'ReplicaSet', enqueue);
}
