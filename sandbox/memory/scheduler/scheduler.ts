import { DEVICE_KIND } from '../../../shared/model/devices/objects.ts';
import { toTimestamp } from '../../../shared/model/time.ts';
import { pinnedNode } from '../controllers/daemon-sets.ts';
import type { Manager } from '../controllers/manager.ts';
import { claimsOf, SELECTED_NODE } from '../controllers/volumes.ts';
import {
  type Condition,
  conditionOf,
  controllerOf,
  isActive,
  isFinished,
  type Pod,
  withCondition,
} from '../kube/objects.ts';
import type { ObjectStore } from '../kube/store.ts';
import { type Filter, filtersFor } from './filters.ts';
import { placesForGang } from './gangs.ts';
import { type Host, hostOf, occupy } from './hosts.ts';
import { bestHosts } from './scores.ts';

function setScheduled(store: ObjectStore, pod: Pod, condition: Omit<Condition, 'type'>): Pod {
  const before = conditionOf(pod, 'PodScheduled');
  if (before?.status === condition.status && before.reason === condition.reason) return pod;
  const lastTransitionTime = toTimestamp(store.clock.now());
  const conditions = withCondition(pod, { type: 'PodScheduled', lastTransitionTime, ...condition });
  return store.pods.patch(pod.metadata, { status: { conditions } }, 'status');
}

/** Puts a pod on a node without asking whether it fits. */
export function bind(store: ObjectStore, pod: Pod, nodeName: string): Pod {
  for (const claim of claimsOf(store, pod)) {
    if (!claim || claim.spec?.volumeName) continue;
    store.volumeClaims.patch(claim.metadata, { metadata: { annotations: { [SELECTED_NODE]: nodeName } } });
  }
  return setScheduled(store, store.pods.patch(pod.metadata, { spec: { nodeName } }), { status: 'True' });
}

function refusals(filters: readonly Filter[], hosts: readonly Host[]): string {
  const reasons = new Set(hosts.map((host) => filters.find((filter) => !filter.allows(host))?.refusal));
  return `0/${hosts.length} nodes are available: ${[...reasons].join(', ') || 'there are none'}.`;
}

const isWaiting = (pod: Pod): boolean => isActive(pod) && pod.spec.schedulerName === 'default-scheduler';

function scheduleAll(store: ObjectStore): void {
  const waiting = store.podsOn('').filter(isWaiting);
  if (waiting.length === 0) return;
  const hosts = store.nodes.list().map((node) => hostOf(store, node));
  // Until something is bound, a pod that is like one already refused will be refused too.
  const refused = new Map<string, string>();
  for (const pod of waiting.sort((a, b) => (b.spec.priority ?? 0) - (a.spec.priority ?? 0))) {
    if (pod.spec.schedulingGates?.length) {
      setScheduled(store, pod, { status: 'False', reason: 'SchedulingGated' });
      continue;
    }
    const places = placesForGang(store, pod, hosts);
    if (places) {
      for (const [member, host] of places) occupy(host, bind(store, member, host.node.metadata.name));
      if (!store.pods.get(pod.metadata)?.spec.nodeName)
        setScheduled(store, pod, { status: 'False', reason: 'Unschedulable', message: 'Its gang is not whole.' });
      continue;
    }
    const owner = controllerOf(pod);
    const likeness = owner?.kind === 'ReplicaSet' ? owner.uid : pod.metadata.uid;
    if (!refused.has(likeness)) {
      const candidates =
        owner?.kind === 'DaemonSet' ? hosts.filter((h) => h.node.metadata.name === pinnedNode(pod)) : hosts;
      const filters = filtersFor(store, pod, candidates);
      const feasible = candidates.filter((host) => filters.every((filter) => filter.allows(host)));
      if (feasible.length > 0) {
        const host = store.random.pick(bestHosts({ store, pod, hosts, feasible }));
        occupy(host, bind(store, pod, host.node.metadata.name));
        refused.clear();
        continue;
      }
      refused.set(likeness, refusals(filters, candidates));
    }
    setScheduled(store, pod, { status: 'False', reason: 'Unschedulable', message: refused.get(likeness) });
  }
}

/** Filters and scores as kube-scheduler's default profile does, with no code from Joiner's solver. It does not preempt. */
export function runScheduler(manager: Manager): void {
  const { store } = manager;
  const enqueue = manager.queue<void>(() => scheduleAll(store));
  const retry = () => enqueue();
  store.pods.onChange(({ type, object, before }) => {
    if (type !== 'MODIFIED' || object.spec !== before?.spec || isFinished(object)) retry();
  });
  for (const table of [store.nodes, store.volumes, store.volumeClaims, store.storageClasses, store.csiNodes]) {
    table.onChange(retry);
  }
  store.find(DEVICE_KIND.slice)?.onChange(retry);
}
