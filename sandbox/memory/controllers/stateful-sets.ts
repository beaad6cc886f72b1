import { mergePatch } from '../kube/merge-patch.ts';
import { isDeleting, isFinished, isReady, type Pod, type PodTemplate, type StatefulSet } from '../kube/objects.ts';
import type { ObjectStore } from '../kube/store.ts';
import { templateHash } from './deployments.ts';
import type { Manager } from './manager.ts';
import { createPod } from './pod-creation.ts';

const REVISION = 'controller-revision-hash';

const ordinalOf = ({ metadata }: Pod): number => Number(metadata.name.split('-').at(-1));

function createMember(store: ObjectStore, set: StatefulSet, name: string, revision: string): void {
  const volumes = (set.spec.volumeClaimTemplates ?? []).map(({ metadata, spec }) => {
    const claim = { name: `${metadata?.name}-${name}`, namespace: set.metadata.namespace };
    if (!store.volumeClaims.get(claim)) store.volumeClaims.create({ metadata: claim, spec });
    return { name: metadata?.name, persistentVolumeClaim: { claimName: claim.name } };
  });
  const template = mergePatch(set.spec.template, {
    metadata: { labels: { [REVISION]: revision, 'statefulset.kubernetes.io/pod-name': name } },
    spec: { volumes: [...volumes, ...(set.spec.template.spec?.volumes ?? [])] },
  });
  createPod(store, set, template as PodTemplate, name);
}

function converge(store: ObjectStore, set: StatefulSet, pods: readonly Pod[]): void {
  const { replicas = 1, podManagementPolicy, template } = set.spec;
  const oneAtATime = podManagementPolicy !== 'Parallel';
  const revision = templateHash(template);
  const isSettled = (pod?: Pod) => pod !== undefined && isReady(pod) && !isDeleting(pod);
  for (let ordinal = 0; ordinal < replicas; ordinal++) {
    const name = `${set.metadata.name}-${ordinal}`;
    const pod = store.pods.get({ name, namespace: set.metadata.namespace });
    if (!pod) createMember(store, set, name, revision);
    else if (isFinished(pod)) store.pods.delete(pod.metadata);
    if (oneAtATime && !isSettled(pod)) return;
  }
  const lastFirst = pods.toSorted((a, b) => ordinalOf(b) - ordinalOf(a));
  const surplus = lastFirst.filter((pod) => ordinalOf(pod) >= replicas);
  for (const pod of oneAtATime ? surplus.slice(0, 1) : surplus) store.pods.delete(pod.metadata);
  const outdated = lastFirst.find(({ metadata }) => metadata.labels?.[REVISION] !== revision);
  if (outdated && pods.length === replicas && pods.every(isSettled)) store.pods.delete(outdated.metadata);
}

export function runStatefulSets(manager: Manager): void {
  const { store } = manager;
  const enqueue = manager.control(store.statefulSets, (set) => {
    if (isDeleting(set)) return;
    const pods = store.podsOf(set.metadata.uid);
    const observedGeneration = set.metadata.generation;
    const status = { observedGeneration, replicas: pods.length, readyReplicas: pods.filter(isReady).length };
    store.statefulSets.patch(set.metadata, { status }, 'status');
    converge(store, set, pods);
  });
  manager.followDependents(store.pods, 'StatefulSet', enqueue);
}
