import type { PodDisruptionBudget } from '../model/cluster-view.ts';
import { DO_NOT_DISRUPT } from '../model/labels.ts';
import { isFinished, isMirror, labelsOf, type Pod, podKey } from '../model/pod.ts';
import { selects } from '../model/requirements.ts';
import { DISRUPTED_TAINT, tolerates } from '../model/taints.ts';
import { type EpochMs, parseDurationMs, toTimestamp } from '../model/time.ts';

/** Why a pod cannot be evicted now. */
export interface Blocker {
  readonly code: 'DoNotDisrupt' | 'PodDisruptionBudget' | 'OverlappingBudgets';
  /** A sentence that names the pod and what holds it. */
  readonly reason: string;
  /** Waiting for other pods to recover will not end it, so nothing should be bought for the pod yet. */
  readonly lasting: boolean;
  /** When a timed do-not-disrupt runs out. */
  readonly until?: EpochMs;
}

/** A drain leaves the others alone: a mirror pod cannot be evicted, and one that tolerates the taint would come back. */
export const isDrainable = (pod: Pod): boolean =>
  !isFinished(pod) && !isMirror(pod) && !tolerates(pod.shape.tolerations, DISRUPTED_TAINT);

/** Infinity for `"true"`. A duration runs from the pod's start. Undefined when the text is absent or means nothing. */
export function protectedUntil(pod: Pod, now: EpochMs): EpochMs | undefined {
  if (pod.doNotDisrupt === undefined) return undefined;
  if (pod.doNotDisrupt === 'true') return Number.POSITIVE_INFINITY;
  const durationMs = parseDurationMs(pod.doNotDisrupt);
  return durationMs && Number.isFinite(durationMs) ? (pod.startedAt ?? now) + durationMs : undefined;
}

export function doNotDisruptBlocker(pod: Pod, now: EpochMs): Blocker | undefined {
  const until = protectedUntil(pod, now);
  if (until === undefined || until <= now || isFinished(pod) || pod.deletedAt !== undefined) return undefined;
  const held = `Pod ${podKey(pod)} is annotated ${DO_NOT_DISRUPT}`;
  return Number.isFinite(until)
    ? { code: 'DoNotDisrupt', reason: `${held} until ${toTimestamp(until)}.`, lasting: true, until }
    : { code: 'DoNotDisrupt', reason: `${held}.`, lasting: true };
}

/** The budgets that select a pod. The answer is shared between pods of one shape. */
export function budgetFinder(budgets: readonly PodDisruptionBudget[]): (pod: Pod) => readonly PodDisruptionBudget[] {
  const byNamespace = new Map<string, PodDisruptionBudget[]>();
  for (const budget of budgets) {
    byNamespace.set(budget.namespace, [...(byNamespace.get(budget.namespace) ?? []), budget]);
  }
  const find = (pod: Pod) =>
    byNamespace.get(pod.namespace)?.filter(({ selector }) => selector && selects(selector, labelsOf(pod))) ?? [];
  const byShape = new Map<string, readonly PodDisruptionBudget[]>();
  return (pod) => {
    if (pod.ownLabels) return find(pod);
    const found = byShape.get(pod.shape.id) ?? find(pod);
    byShape.set(pod.shape.id, found);
    return found;
  };
}

function budgetBlocker(pod: Pod, budgets: readonly PodDisruptionBudget[]): Blocker | undefined {
  const [budget, second] = budgets;
  // The eviction API asks no budget about a pod that has not started or is already going.
  if (!budget || !isDrainable(pod) || pod.phase === 'Pending' || pod.deletedAt !== undefined) return undefined;
  if (second) {
    const reason = `Pod ${podKey(pod)} is selected by PodDisruptionBudgets ${budget.name} and ${second.name}, and Kubernetes evicts no pod that has two.`;
    return { code: 'OverlappingBudgets', reason, lasting: true };
  }
  if (budget.disruptionsAllowed > 0 || (!pod.ready && budget.alwaysAllowsUnready)) return undefined;
  const allows = budget.neverAllows ? 'never allows an eviction' : 'allows no eviction now';
  const reason = `Pod ${podKey(pod)} is held by PodDisruptionBudget ${podKey(budget)}, which ${allows}.`;
  return { code: 'PodDisruptionBudget', reason, lasting: budget.neverAllows };
}

/** Make one for a view, then ask it about each pod. */
export function blockerFinder(
  budgets: readonly PodDisruptionBudget[],
  now: EpochMs,
): (pod: Pod) => Blocker | undefined {
  const budgetsOf = budgetFinder(budgets);
  return (pod) => doNotDisruptBlocker(pod, now) ?? budgetBlocker(pod, budgetsOf(pod));
}
