import type { ClusterView, Quota, Workload } from '../model/cluster-view.ts';
import { isFinished, ownerKey, type Pod } from '../model/pod.ts';
import { type Resources, subtractResources, sumResources } from '../model/resources.ts';
import { type EpochMs, SECOND_MS } from '../model/time.ts';

/** An owner that has made no pod for this long is being refused them, by a webhook say, and may never make more. */
const STALLED_MS = 30 * SECOND_MS;
const MAX_FORESEEN = 5000;

const startsInOrder = ({ strategy }: Workload): boolean => strategy === 'OrderedReady';

/** Whether one of a workload's pods tells what the rest will need. Volumes of their own may tie each to another zone. */
export const canForesee = (workload: Workload): boolean => startsInOrder(workload) || !workload.template.claimTemplates;

/** What one more pod takes from a quota, under the names that `Quota.room` uses. */
function chargeOf({ shape }: Pod, { template }: Workload): Resources {
  const limits = sumResources(template.containers.filter(({ role }) => role !== 'init').map(({ limits }) => limits));
  // Admission may have added limits that the template lacks. They are at least the requests.
  const asLimits = Object.entries(shape.requests).map(([name, amount]) => [
    `limits.${name}`,
    Math.max(amount, limits[name] ?? 0),
  ]);
  return { ...shape.requests, ...Object.fromEntries(asLimits) };
}

const fitting = (room: Resources, charge: Resources): number =>
  Math.min(...Object.entries(room).map(([name, left]) => (charge[name] ? Math.floor(left / charge[name]) : Infinity)));

/** Takes room for up to `wanted` pods from each of the namespace's quotas, and says for how many it found it. */
function admit(rooms: Map<Quota, Resources>, namespace: string, charge: Resources, wanted: number): number {
  const binding = [...rooms].filter(([quota]) => quota.namespace === namespace);
  const count = Math.max(0, Math.min(wanted, ...binding.map(([, room]) => fitting(room, charge))));
  for (const [quota, room] of binding) {
    const taken = Object.fromEntries(Object.keys(room).map((name) => [name, (charge[name] ?? 0) * count]));
    rooms.set(quota, subtractResources(room, taken));
  }
  return count;
}

function podsOfWaitingOwners({ pods }: ClusterView): Map<string, Pod[]> {
  const byOwner = new Map<string, Pod[]>();
  const names = new Set<string>();
  for (const { owner, namespace, unschedulableSince } of pods) {
    if (!owner || unschedulableSince === undefined) continue;
    byOwner.set(ownerKey(namespace, owner), []);
    names.add(owner.name);
  }
  for (const pod of pods) {
    if (!pod.owner || !names.has(pod.owner.name) || isFinished(pod)) continue;
    byOwner.get(ownerKey(pod.namespace, pod.owner))?.push(pod);
  }
  return byOwner;
}

/**
 * The view as it will be once each workload with a waiting pod has made the rest, and kube-scheduler has refused
 * those too. Controllers make pods at some 20 a second, and buying for each as it comes buys many small nodes.
 * Pods that do not exist yet have no UID.
 */
export function withForeseenPods(view: ClusterView, now: EpochMs): ClusterView {
  const byOwner = podsOfWaitingOwners(view);
  if (byOwner.size === 0) return view;
  const rooms = new Map(view.quotas.map((quota) => [quota, quota.room]));
  const unjudged = new Map<Pod, Pod>();
  const foreseen: Pod[] = [];

  for (const workload of view.workloads) {
    const pods = byOwner.get(ownerKey(workload.namespace, workload)) ?? [];
    const model = pods.findLast((pod) => pod.unschedulableSince !== undefined && pod.deletedAt === undefined);
    if (!model || model.nominatedNodeName || startsInOrder(workload) || !canForesee(workload)) continue;
    const { unschedulableSince } = model;
    for (const pod of pods) {
      const isUnjudged = !pod.nodeName && pod.unschedulableSince === undefined && !pod.gated;
      if (isUnjudged && pod.shape === model.shape) unjudged.set(pod, { ...pod, unschedulableSince });
    }

    if (!pods.some(({ createdAt }) => now - createdAt < STALLED_MS)) continue;
    const missing = workload.replicas - pods.filter(({ deletedAt }) => deletedAt === undefined).length;
    const wanted = Math.min(missing, MAX_FORESEEN - foreseen.length);
    const count = admit(rooms, workload.namespace, chargeOf(model, workload), wanted);
    for (let index = 0; index < count; index++) {
      foreseen.push({ ...model, name: `${workload.name}-foreseen-${index}`, uid: undefined, ownLabels: undefined });
    }
  }
  const judged = unjudged.size > 0 ? view.pods.map((pod) => unjudged.get(pod) ?? pod) : view.pods;
  return { ...view, pods: judged.concat(foreseen) };
}
