import type { Named } from '../../../shared/kube/kube.ts';
import { toTimestamp } from '../../../shared/model/time.ts';
import { ApiError } from './api-error.ts';
import { type DisruptionBudget, isActive, isReady, type Pod, withCondition } from './objects.ts';
import { selects } from './selectors.ts';
import type { ObjectStore } from './store.ts';
import type { Removal } from './table.ts';

export const covers = (budget: DisruptionBudget, { metadata }: Pod): boolean =>
  budget.metadata.namespace === metadata.namespace && selects(budget.spec?.selector, metadata.labels);

function mayLeaveUncounted(pod: Pod, { spec, status }: DisruptionBudget): boolean {
  if (isReady(pod)) return false;
  if (spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow') return true;
  const { currentHealthy = 0, desiredHealthy = 0 } = status ?? {};
  return desiredHealthy > 0 && currentHealthy >= desiredHealthy;
}

function spend(store: ObjectStore, budget: DisruptionBudget, pod: Pod): void {
  const { metadata, status } = budget;
  const { observedGeneration = 0, disruptionsAllowed: allowed = 0 } = status ?? {};
  if (observedGeneration < (metadata.generation ?? 0) || allowed <= 0) {
    const causes = [
      { reason: 'DisruptionBudget', message: `The disruption budget ${metadata.name} has none to spare` },
    ];
    throw new ApiError('TooManyRequests', 'This eviction would break a disruption budget.', { causes });
  }
  const disruptedPods = { [pod.metadata.name]: toTimestamp(store.clock.now()) };
  store.budgets.patch(metadata, { status: { disruptionsAllowed: allowed - 1, disruptedPods } }, 'status');
}

/** As on a real server, the budget is spent before the preconditions are looked at. */
export function evict(store: ObjectStore, named: Named, removal: Removal = {}): void {
  const pod = store.pods.require(named);
  if (isActive(pod) && pod.status?.phase !== 'Pending') {
    const [budget, another] = store.budgets.list().filter((candidate) => covers(candidate, pod));
    if (another)
      throw new ApiError('InternalError', 'A pod under more than one PodDisruptionBudget cannot be evicted.');
    if (budget && !mayLeaveUncounted(pod, budget)) spend(store, budget, pod);
  }
  const conditions = withCondition(pod, { type: 'DisruptionTarget', status: 'True', reason: 'EvictionByEvictionAPI' });
  store.pods.patch(named, { metadata: removal.preconditions, status: { conditions } }, 'status');
  store.pods.delete(named, { gracePeriodSeconds: removal.gracePeriodSeconds });
}
