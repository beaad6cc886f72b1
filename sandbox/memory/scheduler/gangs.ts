import { valueAt } from '../kube/merge-patch.ts';
import type { Pod } from '../kube/objects.ts';
import { isActive } from '../kube/objects.ts';
import type { ObjectStore } from '../kube/store.ts';
import { filtersFor } from './filters.ts';
import type { Host } from './hosts.ts';
import { occupy } from './hosts.ts';

const GROUP_LABEL = 'scheduling.x-k8s.io/pod-group';

function tryInOrder(store: ObjectStore, waiting: readonly Pod[], hosts: readonly Host[]): Map<Pod, Host> {
  const trial = hosts.map((host) => ({ ...host, pods: [...host.pods], requested: { ...host.requested } }));
  const places = new Map<Pod, Host>();
  for (const member of waiting) {
    const filters = filtersFor(store, member, trial);
    const index = trial.findIndex((each) => filters.every((filter) => filter.allows(each)));
    if (!trial[index] || !hosts[index]) continue;
    occupy(trial[index], member);
    places.set(member, hosts[index]);
  }
  return places;
}

/**
 * As the coscheduling plugin does, it binds a PodGroup's pods only once its minimum all have a node, and tries again from
 * another node until they do. Empty while they do not, and undefined for a pod of no group.
 */
export function placesForGang(store: ObjectStore, pod: Pod, hosts: readonly Host[]): Map<Pod, Host> | undefined {
  const { namespace, labels } = pod.metadata;
  const name = labels?.[GROUP_LABEL];
  if (name === undefined) return undefined;
  const group = store.find({ group: 'scheduling.x-k8s.io', plural: 'podgroups' })?.get({ namespace, name });
  const members = store.pods
    .list()
    .filter(
      (each) => isActive(each) && each.metadata.namespace === namespace && each.metadata.labels?.[GROUP_LABEL] === name,
    );
  const waiting = members.filter(({ spec }) => !spec.nodeName);
  const missing = Number(valueAt(group, ['spec', 'minMember']) ?? 0) - (members.length - waiting.length);
  const tries = hosts.map((_, first) => tryInOrder(store, waiting, [...hosts.slice(first), ...hosts.slice(0, first)]));
  return tries.find(({ size }) => size >= missing) ?? new Map();
}
