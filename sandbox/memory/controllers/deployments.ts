import { createHash } from 'node:crypto';
import { mergePatch } from '../kube/merge-patch.ts';
import { controllerOf, type Deployment, isDeleting, ownedBy, type ReplicaSet, scaled } from '../kube/objects.ts';
import type { ObjectStore } from '../kube/store.ts';
import type { Manager } from './manager.ts';

export const templateHash = (template: object): string =>
  createHash('sha1').update(JSON.stringify(template)).digest('hex').slice(0, 10);

const sum = (sets: readonly ReplicaSet[], count: (set: ReplicaSet) => number): number =>
  sets.reduce((total, set) => total + count(set), 0);
const wanted = (set: ReplicaSet): number => set.spec.replicas ?? 0;
const available = (set: ReplicaSet): number => Math.min(wanted(set), set.status?.availableReplicas ?? 0);

function currentSet(store: ObjectStore, deployment: Deployment): ReplicaSet {
  const { selector, template } = deployment.spec;
  const labels = { ...template.metadata?.labels, 'pod-template-hash': templateHash(template) };
  const name = `${deployment.metadata.name}-${labels['pod-template-hash']}`;
  const metadata = { name, namespace: deployment.metadata.namespace, labels, ownerReferences: ownedBy(deployment) };
  const spec = {
    replicas: 0,
    selector: { ...selector, matchLabels: labels },
    template: mergePatch(template, { metadata: { labels } }),
  };
  return store.replicaSets.get(metadata) ?? store.replicaSets.create({ metadata, spec });
}

function roll(store: ObjectStore, { spec }: Deployment, current: ReplicaSet, old: readonly ReplicaSet[]): void {
  const resize = (set: ReplicaSet, replicas: number) => store.replicaSets.patch(set.metadata, { spec: { replicas } });
  const replicas = spec.replicas ?? 1;
  if (spec.strategy?.type === 'Recreate') {
    for (const set of old) resize(set, 0);
    if (old.every(({ metadata }) => store.podsOf(metadata.uid).length === 0)) resize(current, replicas);
    return;
  }
  const { maxSurge = '25%', maxUnavailable = '25%' } = spec.strategy?.rollingUpdate ?? {};
  const surge = scaled(maxSurge, replicas);
  const mustStay = replicas - Math.max(scaled(maxUnavailable, replicas, Math.floor), surge === 0 ? 1 : 0);
  resize(current, Math.min(replicas, Math.max(wanted(current), replicas + surge - sum(old, wanted))));
  let spare = sum(old, wanted) + available(current) - mustStay;
  for (const set of old) {
    const leaving = Math.max(0, Math.min(spare, wanted(set)));
    resize(set, wanted(set) - leaving);
    spare -= leaving;
  }
}

export function runDeployments(manager: Manager): void {
  const { store } = manager;
  const setsOf = store.replicaSets.indexBy((set) => [controllerOf(set)?.uid]);
  const enqueue = manager.control(store.deployments, (deployment) => {
    if (isDeleting(deployment)) return;
    const current = currentSet(store, deployment);
    const sets = setsOf(deployment.metadata.uid);
    const old = sets.filter((set) => set !== current);
    roll(store, deployment, current, old);
    const status = {
      observedGeneration: deployment.metadata.generation,
      replicas: sum(sets, (set) => set.status?.replicas ?? 0),
      updatedReplicas: current.status?.replicas ?? 0,
      readyReplicas: sum(sets, available),
      availableReplicas: sum(sets, available),
    };
    store.deployments.patch(deployment.metadata, { status }, 'status');
  });
  manager.followDependents(store.replicaSets, 'Deployment', enqueue);
  // A Recreate waits for the last old pod to be gone, which changes no ReplicaSet.
  store.pods.onChange(({ type, object }) => {
    const name = type === 'DELETED' && controllerOf(object)?.name;
    const set = name ? store.replicaSets.get({ name, namespace: object.metadata.namespace }) : undefined;
    if (set) enqueue(controllerOf(set)?.uid ?? '');
  });
}
