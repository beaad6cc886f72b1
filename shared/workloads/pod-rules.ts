import type { Regarding } from '../../events/report.ts';
import type { ClusterView, PodDisruptionBudget } from '../model/cluster-view.ts';
import { DO_NOT_DISRUPT, DO_NOT_EVICT, SAFE_TO_EVICT } from '../model/labels.ts';
import { memo, once } from '../model/memo.ts';
import { isDaemon, isFinished, isServing, isWorkloadPod, labelsOf, type Pod, podKey } from '../model/pod.ts';
import { selects } from '../model/requirements.ts';
import { DISRUPTED_TAINT, tolerates } from '../model/taints.ts';
import { type EpochMs, parseDurationMs, toTimestamp } from '../model/time.ts';
import { indexReplicas, needsPlace, type ReplicaIndex } from './replicas.ts';

/** Why a pod may not be ended now. */
export interface Blocker {
  readonly code:
    | 'DoNotDisrupt'
    | 'PodDisruptionBudget'
    | 'OverlappingBudgets'
    | 'NoController'
    | 'SharedVolume'
    | 'LastReadyPod';
  /** A sentence that names the pod and what holds it. */
  readonly reason: string;
  readonly holder: Regarding;
  /** Waiting for other pods to recover will not end it, so nothing should be bought for the pod yet. */
  readonly lasting: boolean;
  /** When a timed do-not-disrupt runs out. */
  readonly until?: EpochMs;
}

/** The one answer for a pod. Emptiness, consolidation, every move, the drain and provisioning all ask here. */
export interface PodRules {
  readonly replicas: ReplicaIndex;
  /** Whether it, or the successor that waits for it to end, needs room on some node. */
  needsPlace(pod: Pod): boolean;
  /** What its owner has asked for: an annotation or a PDB. That holds even a drain that a person began. */
  protectionOf(pod: Pod): Blocker | undefined;
  /** Whether evicting it would lose it, or leave its successor unable to start. */
  riskOf(pod: Pod): Blocker | undefined;
  /** Either of those, or that its workload has no other Ready pod. */
  blockerOf(pod: Pod): Blocker | undefined;
  budgetsOf(pod: Pod): readonly PodDisruptionBudget[];
}

export const podNamed = ({ namespace, name }: Pod): Regarding => ({ kind: 'Pod', namespace, name });

/** A drain leaves the others alone: a mirror pod cannot be evicted, and a daemon that tolerates the taint would come back. */
export const isDrainable = (pod: Pod): boolean =>
  isWorkloadPod(pod) || (isDaemon(pod) && !isFinished(pod) && !tolerates(pod.shape.tolerations, DISRUPTED_TAINT));

/** Infinity for `"true"`. A duration runs from the pod's start. Undefined when the text is absent or means nothing. */
export function protectedUntil(pod: Pod, now: EpochMs): EpochMs | undefined {
  if (pod.doNotDisrupt === undefined) return undefined;
  if (pod.doNotDisrupt === 'true') return Infinity;
  const durationMs = parseDurationMs(pod.doNotDisrupt);
  return durationMs && Number.isFinite(durationMs) ? (pod.startedAt ?? now) + durationMs : undefined;
}

function protectingAnnotation(pod: Pod, now: EpochMs): { text: string; until?: EpochMs } | undefined {
  if (pod.doNotEvict) return { text: DO_NOT_EVICT };
  // The Cluster Autoscaler reads this on no daemon.
  if (pod.safeToEvict === false && isWorkloadPod(pod)) return { text: `${SAFE_TO_EVICT}: "false"` };
  const until = protectedUntil(pod, now) ?? now;
  if (until <= now) return undefined;
  return Number.isFinite(until)
    ? { text: `${DO_NOT_DISRUPT} until ${toTimestamp(until)}`, until }
    : { text: DO_NOT_DISRUPT };
}

export function doNotDisruptBlocker(pod: Pod, now: EpochMs): Blocker | undefined {
  const annotation = protectingAnnotation(pod, now);
  if (!annotation || isFinished(pod) || pod.deletedAt !== undefined) return undefined;
  const reason = `Pod ${podKey(pod)} is annotated ${annotation.text}.`;
  return { code: 'DoNotDisrupt', reason, holder: podNamed(pod), lasting: true, until: annotation.until };
}

/** The budgets that select a pod. The answer is shared between pods of one shape. */
function budgetFinder(budgets: readonly PodDisruptionBudget[]): (pod: Pod) => readonly PodDisruptionBudget[] {
  const byNamespace = Map.groupBy(budgets, ({ namespace }) => namespace);
  const find = (pod: Pod) =>
    byNamespace.get(pod.namespace)?.filter(({ selector }) => selector && selects(selector, labelsOf(pod))) ?? [];
  const byShape = new Map<string, readonly PodDisruptionBudget[]>();
  return (pod) => (pod.ownLabels ? find(pod) : memo(byShape, pod.shape.id, () => find(pod)));
}

function budgetBlocker(pod: Pod, budgets: readonly PodDisruptionBudget[]): Blocker | undefined {
  const [budget, second] = budgets;
  // The eviction API asks no budget about a pod that has not started or is already going.
  if (!budget || !isDrainable(pod) || pod.phase === 'Pending' || pod.deletedAt !== undefined) return undefined;
  const holder = { kind: 'PodDisruptionBudget', namespace: budget.namespace, name: budget.name };
  if (second) {
    const reason = `Pod ${podKey(pod)} is selected by PodDisruptionBudgets ${budget.name} and ${second.name}, and Kubernetes evicts no pod that has two.`;
    return { code: 'OverlappingBudgets', reason, holder, lasting: true };
  }
  if (budget.disruptionsAllowed > 0 || (!pod.ready && (budget.alwaysAllowsUnready || budget.isMet))) return undefined;
  const allows = budget.neverAllows ? 'never allows an eviction' : 'allows no eviction now';
  const reason = `Pod ${podKey(pod)} is held by PodDisruptionBudget ${podKey(budget)}, which ${allows}.`;
  return { code: 'PodDisruptionBudget', reason, holder, lasting: budget.neverAllows };
}

function controllerBlocker(pod: Pod): Blocker | undefined {
  if (pod.owner || pod.safeToEvict) return undefined;
  const reason = `Pod ${podKey(pod)} has no controller, so nothing would make it again.`;
  return { code: 'NoController', reason, holder: podNamed(pod), lasting: true };
}

/** Such a volume attaches to one node, and kube-scheduler does not keep the pods that share it together. */
function sharedVolumeFinder({ pods, volumeClaims }: Pick<ClusterView, 'pods' | 'volumeClaims'>) {
  const usersByClaim = once(() => {
    const oneNode = volumeClaims.filter(({ accessModes }) => accessModes.every((mode) => mode === 'ReadWriteOnce'));
    const users = new Map(oneNode.map((claim): [string, Pod[]] => [podKey(claim), []]));
    for (const pod of pods) {
      if (!pod.volumeClaims || !isWorkloadPod(pod) || pod.deletedAt !== undefined) continue;
      for (const name of pod.volumeClaims) users.get(`${pod.namespace}/${name}`)?.push(pod);
    }
    return users;
  });
  return (pod: Pod): Blocker | undefined => {
    const { namespace, nodeName } = pod;
    for (const name of pod.volumeClaims ?? []) {
      const users = usersByClaim().get(`${namespace}/${name}`) ?? [];
      const other = users.find((each) => each.name !== pod.name && each.nodeName === nodeName);
      if (!other) continue;
      const reason = `Pod ${podKey(pod)} shares the ReadWriteOnce volume ${name} with ${other.name}, so one could not start until both had stopped.`;
      const holder = { kind: 'PersistentVolumeClaim', namespace, name };
      return {
        code: 'SharedVolume',
        reason,
        holder,
        lasting: true,
      };
    }
    return undefined;
  };
}

export const lastReadyBlocker = (pod: Pod): Blocker => ({
  code: 'LastReadyPod',
  reason: `Pod ${podKey(pod)} stays until another pod of its workload is Ready on a node that is not leaving.`,
  holder: podNamed(pod),
  lasting: false,
});

/** Make one for a view, then ask it about each pod. */
export function createPodRules(
  view: Pick<ClusterView, 'pods' | 'workloads' | 'volumeClaims' | 'podDisruptionBudgets'>,
  now: EpochMs,
  replicas: ReplicaIndex = indexReplicas(view),
): PodRules {
  const budgetsOf = budgetFinder(view.podDisruptionBudgets);
  const sharedVolumeBlocker = sharedVolumeFinder(view);

  const protectionOf = (pod: Pod) => doNotDisruptBlocker(pod, now) ?? budgetBlocker(pod, budgetsOf(pod));
  const riskOf = (pod: Pod) =>
    isWorkloadPod(pod) && pod.deletedAt === undefined
      ? (controllerBlocker(pod) ?? sharedVolumeBlocker(pod))
      : undefined;

  function isLastReady(pod: Pod): boolean {
    const workload = isServing(pod) ? replicas.workloadOf(pod) : undefined;
    return workload !== undefined && workload.wanted >= 2 && workload.serving === 1;
  }

  return {
    replicas,
    needsPlace: (pod) => needsPlace(pod, replicas),
    budgetsOf,
    protectionOf,
    riskOf,
    blockerOf(pod) {
      const protection = protectionOf(pod);
      if (protection?.lasting) return protection;
      return riskOf(pod) ?? protection ?? (isLastReady(pod) ? lastReadyBlocker(pod) : undefined);
    },
  };
}
