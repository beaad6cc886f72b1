import { controllerOf, isActive, isDeleting, isReady, ownedBy, type Pod, type ReplicaSet } from '../kube/objects.ts';
import { selects } from '../kube/selectors.ts';
import type { ObjectStore } from '../kube/store.ts';
import type { Enqueue, Manager } from './manager.ts';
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

/** A pod that stops matching the selector is let go, and a matching one with no controller is taken in. */
function claimPod(store: ObjectStore, pod: Pod, enqueue: Enqueue<string>): void {
  const owner = controllerOf(pod);
  if (isDeleting(pod) || (owner && owner.kind !== 'ReplicaSet')) return;
  const { namespace, labels = {} } = pod.metadata;
  const matches = (set: ReplicaSet) => set.metadata.namespace === namespace && selects(set.spec.selector, labels);
  const current = owner && store.replicaSets.get({ namespace, name: owner.name });
  if (owner && (!current || matches(current))) return;
  const next = owner ? undefined : store.replicaSets.list().find((set) => !isDeleting(set) && matches(set));
  if (owner || next) store.pods.patch(pod.metadata, { metadata: { ownerReferences: next ? ownedBy(next) : null } });
  if (owner) enqueue(owner.uid);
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
  manager.control(store.pods, (pod) => claimPod(store, pod, enqueue));
}
