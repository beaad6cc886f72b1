import { covers } from '../kube/eviction.ts';
import {
  controllerOf,
  type DisruptionBudget,
  isDeleting,
  isReady,
  type Pod,
  type Stored,
  scaled,
} from '../kube/objects.ts';
import type { ObjectStore } from '../kube/store.ts';
import type { Manager } from './manager.ts';

type Scalable = Stored<{ spec: { replicas?: number } }>;

function topOwner(store: ObjectStore, object: Stored<unknown>): Scalable | undefined {
  const owner = controllerOf(object);
  const tables = [store.deployments, store.replicaSets, store.statefulSets];
  const table = tables.find(({ resource }) => resource.kind === owner?.kind);
  const found = owner && table?.get({ name: owner.name, namespace: object.metadata.namespace });
  return found && (topOwner(store, found) ?? found);
}

function expectedPods(store: ObjectStore, { spec }: DisruptionBudget, pods: readonly Pod[]): number {
  if (typeof spec?.minAvailable === 'number') return pods.length;
  const owners = new Set(pods.map((pod) => topOwner(store, pod)));
  return [...owners].reduce((total, owner) => total + (owner?.spec.replicas ?? 0), 0);
}

function reconcile(store: ObjectStore, budget: DisruptionBudget): void {
  const pods = store.pods.list().filter((pod) => covers(budget, pod));
  const { minAvailable = 0, maxUnavailable } = budget.spec ?? {};
  const expected = expectedPods(store, budget, pods);
  const desiredHealthy =
    maxUnavailable === undefined
      ? scaled(minAvailable, expected)
      : Math.max(0, expected - scaled(maxUnavailable, expected));
  const currentHealthy = pods.filter((pod) => isReady(pod) && !isDeleting(pod)).length;
  const status = {
    observedGeneration: budget.metadata.generation,
    expectedPods: expected,
    desiredHealthy,
    currentHealthy,
    disruptionsAllowed: expected === 0 ? 0 : Math.max(0, currentHealthy - desiredHealthy),
  };
  store.budgets.update(budget.metadata, { status }, 'status');
}

export function runDisruptionBudgets(manager: Manager): void {
  const { store } = manager;
  const enqueue = manager.control(store.budgets, (budget) => reconcile(store, budget));
  store.pods.onChange(({ object }) => {
    for (const budget of store.budgets.list()) if (covers(budget, object)) enqueue(budget.metadata.uid);
  });
}
