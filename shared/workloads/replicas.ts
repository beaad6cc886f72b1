import type { ClusterView, Workload } from '../model/cluster-view.ts';
import { memo, once } from '../model/memo.ts';
import { isServing, isWorkloadPod, ownerKey, type Pod, type PodOwner } from '../model/pod.ts';

/** The pods of one controller. */
export interface Replicas {
  /** `<namespace>/<kind>/<name>`. */
  readonly key: string;
  /** Absent for a kind that Joiner does not read, and for one that has been deleted. */
  readonly workload?: Workload;
  /** Those that are terminating too. */
  readonly pods: readonly Pod[];
  /** How many it wants. Where that is not known, as many as it has. */
  readonly wanted: number;
  readonly serving: number;
}

export interface ReplicaIndex {
  /** By the pods' own controller. */
  ownedBy(key: string): Replicas;
  /** Those with the pod's own controller, itself among them. */
  siblingsOf(pod: Pod): readonly Pod[];
  /** As `ownedBy`, but with all of a Deployment's ReplicaSets together. */
  workloadOf(pod: Pod): Replicas | undefined;
}

/** Nothing is counted until it is asked for, since most passes never ask. */
export function indexReplicas(view: Pick<ClusterView, 'pods' | 'workloads'>): ReplicaIndex {
  const workloads = once(() => new Map(view.workloads.map((each) => [ownerKey(each.namespace, each), each])));
  // Pods of one template share their owner as one object, which saves making a key for each.
  const keys = new WeakMap<PodOwner, string>();
  const ownKey = ({ namespace, owner }: Pod) => owner && memo(keys, owner, () => ownerKey(namespace, owner));

  function topKey(key: string): string {
    const { kind, namespace = '', owner } = workloads().get(key) ?? {};
    return kind === 'ReplicaSet' && owner ? ownerKey(namespace, owner) : key;
  }

  function replicasOf(key: string, pods: readonly Pod[]): Replicas {
    const workload = workloads().get(key);
    return { key, workload, pods, wanted: workload?.replicas ?? pods.length, serving: pods.filter(isServing).length };
  }

  const byOwner = once(() => Map.groupBy(view.pods.filter(isWorkloadPod), (pod) => ownKey(pod) ?? ''));
  const ownersByTop = once(() => Map.groupBy(byOwner().keys(), topKey));
  const [owned, tops] = [new Map<string, Replicas>(), new Map<string, Replicas>()];

  function topOf(key: string): Replicas {
    const top = topKey(key);
    const pods = () => (ownersByTop().get(top) ?? []).flatMap((each) => byOwner().get(each) ?? []);
    return memo(tops, top, () => replicasOf(top, pods()));
  }

  return {
    ownedBy: (key) => memo(owned, key, () => replicasOf(key, byOwner().get(key) ?? [])),
    siblingsOf: (pod) => (pod.owner && byOwner().get(ownKey(pod) ?? '')) || [],
    workloadOf(pod) {
      const key = isWorkloadPod(pod) ? ownKey(pod) : undefined;
      return key === undefined ? undefined : memo(tops, key, () => topOf(key));
    },
  };
}

/**
 * Whether the pod, or the successor that waits for it to end, needs room on some node. Most controllers make a
 * successor as soon as a pod begins to terminate. A StatefulSet, and a Deployment that recreates, wait until it has gone.
 */
export function needsPlace(pod: Pod, index: ReplicaIndex): boolean {
  if (pod.deletedAt === undefined || !isWorkloadPod(pod)) return isWorkloadPod(pod);
  const { workload, pods = [], wanted = 0 } = index.workloadOf(pod) ?? {};
  const waits = pod.owner?.kind === 'StatefulSet' || workload?.strategy === 'Recreate';
  return waits && pods.filter(({ deletedAt }) => deletedAt === undefined).length < wanted;
}
