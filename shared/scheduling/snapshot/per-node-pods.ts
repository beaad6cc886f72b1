import type { ClusterView } from '../../model/cluster-view.ts';
import { identify } from '../../model/kubernetes/shape.ts';
import { LABEL } from '../../model/labels.ts';
import { isDaemon, isMirror, isWorkloadPod, NODE_NAME_FIELD, ownerKey, type Pod } from '../../model/pod.ts';
import { minBy } from '../../model/ranking.ts';
import { selectorOf } from '../../model/requirements.ts';
import type { Daemon } from './daemons.ts';

const PINNING_IS_NO_SIGN: ReadonlySet<string> = new Set(['ReplicaSet', 'StatefulSet', 'Job', 'ReplicationController']);

const isPinnedByName = ({ shape }: Pod): boolean =>
  shape.nodeTerms?.some((term) => term.some(({ key }) => key === NODE_NAME_FIELD)) ?? false;

/** Equal for the copies of one static pod, or of one controller's per-node pod. Undefined for any other pod. */
export function perNodeKeyOf(pod: Pod): string | undefined {
  const { namespace, name, owner, nodeName } = pod;
  if (!owner || PINNING_IS_NO_SIGN.has(owner.kind)) return undefined;
  if (isMirror(pod)) return ownerKey(namespace, { kind: owner.kind, name: name.replace(`-${nodeName}`, '') });
  return isDaemon(pod) || isPinnedByName(pod) ? ownerKey(namespace, owner) : undefined;
}

/**
 * Per-node pods that no DaemonSet accounts for, each as the pod that a new node would get.
 * One counts for a pool if at least half of the pool's nodes run it.
 */
export function observedDaemons({ nodes }: ClusterView, copiesByKey: ReadonlyMap<string, readonly Pod[]>): Daemon[] {
  if (copiesByKey.size === 0) return [];
  const poolOf = new Map(nodes.map(({ name, labels }) => [name, labels[LABEL.nodePool]]));
  const nodesByPool = Map.groupBy(nodes, ({ labels }) => labels[LABEL.nodePool]);
  return [...copiesByKey].flatMap(([key, copies]) => {
    const staying = copies.filter(({ deletedAt }) => deletedAt === undefined);
    return [...Map.groupBy(staying, ({ nodeName = '' }) => poolOf.get(nodeName))].flatMap(([pool, inPool]) => {
      const newest = minBy(inPool, ({ createdAt }) => -createdAt);
      if (!pool || !newest?.owner || 2 * inPool.length < (nodesByPool.get(pool)?.length ?? 0)) return [];
      // One pinned pod may be a workload that somebody placed by hand.
      if (isWorkloadPod(newest) && new Set(inPool.map(({ nodeName }) => nodeName)).size < 2) return [];
      const { id: _, nodeTerms: _pin, ...fields } = newest.shape;
      const nodeSelector = [...fields.nodeSelector, ...selectorOf({ [LABEL.nodePool]: pool })];
      const shape = identify({ ...fields, nodeSelector, tolerations: [{ operator: 'Exists' }] });
      return { key, name: key.slice(key.lastIndexOf('/') + 1), owner: newest.owner, shape, isObserved: true };
    });
  });
}
