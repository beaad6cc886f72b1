import type { ClusterView, PodDisruptionBudget } from '../../shared/model/cluster-view.ts';
import { KIND, type KubeObject } from '../../shared/model/kinds.ts';
import { parseObject, valueAt } from '../../shared/model/kubernetes/parse.ts';
import { podDisruptionBudget, readPodDisruptionBudget, scaledTo } from '../../shared/model/kubernetes/policies.ts';
import type { Node } from '../../shared/model/node.ts';
import { isFinished, labelsOf, podKey } from '../../shared/model/pod.ts';
import { selects } from '../../shared/model/requirements.ts';

function counted(object: KubeObject, { pods }: ClusterView): PodDisruptionBudget {
  const { namespace, selector } = readPodDisruptionBudget(object);
  const { minAvailable = 0, maxUnavailable } = parseObject(podDisruptionBudget, object).spec;
  const covered = pods.filter(
    (pod) => pod.namespace === namespace && !isFinished(pod) && selector && selects(selector, labelsOf(pod)),
  );
  const expectedPods = covered.length;
  const needed =
    maxUnavailable === undefined
      ? scaledTo(expectedPods, minAvailable)
      : Math.max(0, expectedPods - scaledTo(expectedPods, maxUnavailable));
  const healthy = covered.filter((pod) => pod.ready && pod.deletedAt === undefined).length;
  const status = {
    expectedPods,
    currentHealthy: healthy,
    desiredHealthy: needed,
    disruptionsAllowed: Math.max(0, healthy - needed),
    observedGeneration: object.metadata.generation,
  };
  return readPodDisruptionBudget({ ...object, status });
}

const presumedReady = (node: Node): Node =>
  node.conditions.length > 0 || node.uid
    ? node
    : { ...node, conditions: [{ type: 'Ready', status: 'True', since: node.createdAt }] };

/** Fills in what controllers would have, for objects that were written by hand. */
export function withStatuses(view: ClusterView, objects: readonly KubeObject[]): ClusterView {
  const uncounted = new Map(
    objects
      .filter(
        (each) =>
          each.kind === KIND.podDisruptionBudget.kind && valueAt(each, ['status', 'disruptionsAllowed']) === undefined,
      )
      .map((each) => [`${each.metadata.namespace}/${each.metadata.name}`, each]),
  );
  return {
    ...view,
    nodes: view.nodes.map(presumedReady),
    podDisruptionBudgets: view.podDisruptionBudgets.map((budget) => {
      const object = uncounted.get(podKey(budget));
      return object ? counted(object, view) : budget;
    }),
  };
}

/** A file may be days old, and a pod that had waited that long would be taken as refused by every node. */
export const justApplied = (view: ClusterView): ClusterView => ({
  ...view,
  pods: view.pods.map((pod) =>
    (pod.unschedulableSince ?? view.takenAt) < view.takenAt ? { ...pod, unschedulableSince: view.takenAt } : pod,
  ),
});
