import { type EpochMs, SECOND_MS, toTimestamp } from '../../../shared/model/time.ts';
import { conditionOf, isDeleting, isReady, type Node, type Pod, type Taint, withCondition } from '../kube/objects.ts';
import { tolerationFor } from '../kube/selectors.ts';
import type { ObjectStore } from '../kube/store.ts';
import type { Manager } from './manager.ts';

const NOT_READY = 'node.kubernetes.io/not-ready';
const UNREACHABLE = 'node.kubernetes.io/unreachable';
const UNSCHEDULABLE = 'node.kubernetes.io/unschedulable';

function taintByCondition(store: ObjectStore, node: Node): Node {
  const ready = conditionOf(node, 'Ready')?.status;
  const key = ready === 'Unknown' ? UNREACHABLE : NOT_READY;
  const wanted: Taint[] = [
    ...(ready === 'True' ? [] : [{ key, effect: 'NoSchedule' }]),
    ...(ready === 'True' ? [] : [{ key, effect: 'NoExecute', timeAdded: toTimestamp(store.clock.now()) }]),
    ...(node.spec?.unschedulable ? [{ key: UNSCHEDULABLE, effect: 'NoSchedule' }] : []),
  ];
  const within = (taints: readonly Taint[], taint: Taint) =>
    taints.some((t) => t.key === taint.key && t.effect === taint.effect);
  const kept = (node.spec?.taints ?? []).filter(
    (taint) => ![NOT_READY, UNREACHABLE, UNSCHEDULABLE].includes(taint.key) || within(wanted, taint),
  );
  return store.nodes.patch(node.metadata, { spec: { taints: [...kept, ...wanted.filter((t) => !within(kept, t))] } });
}

function mustLeaveAt(pod: Pod, node: Node): EpochMs {
  const times = (node.spec?.taints ?? [])
    .filter(({ effect }) => effect === 'NoExecute')
    .map((taint) => {
      const toleration = tolerationFor(pod.spec, taint);
      const seconds = toleration ? (toleration.tolerationSeconds ?? Number.POSITIVE_INFINITY) : 0;
      return (taint.timeAdded ? Date.parse(taint.timeAdded) : 0) + seconds * SECOND_MS;
    });
  return Math.min(...times);
}

/** Taints a node for its conditions, and deletes the pods that do not tolerate that. */
export function runNodeLifecycle(manager: Manager): void {
  const { store } = manager;
  const enqueue = manager.control(store.nodes, (before) => {
    const node = taintByCondition(store, before);
    const now = store.clock.now();
    let nextAt = Number.POSITIVE_INFINITY;
    for (const pod of store.podsOn(node.metadata.name)) {
      if (!isReady(node) && isReady(pod)) {
        const conditions = withCondition(pod, { type: 'Ready', status: 'False', lastTransitionTime: toTimestamp(now) });
        store.pods.patch(pod.metadata, { status: { conditions } }, 'status');
      }
      const at = isDeleting(pod) ? Number.POSITIVE_INFINITY : mustLeaveAt(pod, node);
      if (at <= now) store.pods.delete(pod.metadata);
      else nextAt = Math.min(nextAt, at);
    }
    if (Number.isFinite(nextAt)) enqueue(node.metadata.uid, nextAt - now);
  });
}
