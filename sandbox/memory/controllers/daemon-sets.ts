import { isSame, mergePatch } from '../kube/merge-patch.ts';
import { type DaemonSet, isActive, isDeleting, isReady, type Node, type Pod, type PodSpec } from '../kube/objects.ts';
import { toleratesNode, wantsNode } from '../kube/selectors.ts';
import type { ObjectStore } from '../kube/store.ts';
import { templateHash } from './deployments.ts';
import type { Manager } from './manager.ts';
import { createPod } from './pod-creation.ts';

const REVISION = 'controller-revision-hash';

const tolerating = (effect: string, names: readonly string[]) =>
  names.map((name) => ({ key: `node.kubernetes.io/${name}`, operator: 'Exists', effect }));
const DAEMON_TOLERATIONS = [
  ...tolerating('NoExecute', ['not-ready', 'unreachable']),
  ...tolerating('NoSchedule', ['disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable']),
];

/** The node that a daemon's pod is tied to, whether or not it has been bound yet. */
export const pinnedNode = ({ spec }: Pod): string | undefined =>
  spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms[0]?.matchFields?.[0]
    ?.values?.[0];

function pinnedTo(spec: PodSpec, { metadata }: Node): PodSpec {
  const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [metadata.name] }] }];
  const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
  return mergePatch(spec, { affinity: { nodeAffinity } }) as PodSpec;
}

function reconcile(store: ObjectStore, set: DaemonSet): void {
  const { template } = set.spec;
  if (isDeleting(set) || !template.spec) return;
  const spec = { ...template.spec, tolerations: [...(template.spec.tolerations ?? []), ...DAEMON_TOLERATIONS] };
  const labels = { ...template.metadata?.labels, [REVISION]: templateHash(template) };
  const pods = store.podsOf(set.metadata.uid);
  const served = new Set(pods.map(pinnedNode));
  const nodes = store.nodes.list().filter((node) => wantsNode(spec, node));
  for (const node of nodes) {
    if (served.has(node.metadata.name) || !toleratesNode(spec, node)) continue;
    createPod(store, set, { metadata: { ...template.metadata, labels }, spec: pinnedTo(spec, node) });
  }
  const wanted = new Set<string | undefined>(nodes.map(({ metadata }) => metadata.name));
  for (const pod of pods.filter(isActive)) if (!wanted.has(pinnedNode(pod))) store.pods.delete(pod.metadata);
  const outdated = pods.find(({ metadata }) => metadata.labels?.[REVISION] !== labels[REVISION]);
  const othersAreWell = pods.every((pod) => pod === outdated || (isReady(pod) && isActive(pod)));
  if (outdated && othersAreWell && store.pods.get(outdated.metadata)) store.pods.delete(outdated.metadata);
}

export function runDaemonSets(manager: Manager): void {
  const { store } = manager;
  const enqueue = manager.control(store.daemonSets, (set) => reconcile(store, set));
  manager.followDependents(store.pods, 'DaemonSet', enqueue);
  store.nodes.onChange(({ type, object, before }) => {
    if (
      type === 'MODIFIED' &&
      isSame(object.spec, before?.spec) &&
      isSame(object.metadata.labels, before?.metadata.labels)
    )
      return;
    for (const { metadata } of store.daemonSets.list()) enqueue(metadata.uid);
  });
}
