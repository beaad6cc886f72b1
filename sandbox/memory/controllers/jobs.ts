import { conditionOf, isActive, isDeleting, type Job, withCondition } from '../kube/objects.ts';
import type { ObjectStore } from '../kube/store.ts';
import type { Manager } from './manager.ts';
import { createPod } from './pod-creation.ts';

function reconcile(store: ObjectStore, job: Job, succeeded: number): void {
  if (isDeleting(job) || conditionOf(job, 'Complete')) return;
  const { parallelism = 1, completions, suspend, template } = job.spec;
  const active = store.podsOf(job.metadata.uid).filter(isActive);
  // With no count of completions, the first success means that no more pods start.
  const toDo = completions === undefined ? (succeeded > 0 ? active.length : parallelism) : completions - succeeded;
  const wanted = suspend ? 0 : Math.max(0, Math.min(parallelism, toDo));
  for (let count = active.length; count < wanted; count++) createPod(store, job, template);
  for (const pod of active.slice(wanted)) store.pods.delete(pod.metadata);
  const conditions = toDo <= 0 ? withCondition(job, { type: 'Complete', status: 'True' }) : undefined;
  store.jobs.patch(job.metadata, { status: { active: active.length, succeeded, conditions } }, 'status');
}

export function runJobs(manager: Manager): void {
  const { store } = manager;
  // Counted as they happen, because a finished pod goes when its node does.
  const successes = new Map<string, number>();
  store.pods.onChange(({ object, before }) => {
    if (object.status?.phase !== 'Succeeded' || before?.status?.phase === 'Succeeded') return;
    for (const { uid } of object.metadata.ownerReferences ?? []) successes.set(uid, (successes.get(uid) ?? 0) + 1);
  });
  const enqueue = manager.control(store.jobs, (job) => reconcile(store, job, successes.get(job.metadata.uid) ?? 0));
  manager.followDependents(store.pods, 'Job', enqueue);
}
