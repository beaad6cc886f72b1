import { valueAt } from '../kube/merge-patch.ts';
import type { Pod } from '../kube/objects.ts';
import { isActive } from '../kube/objects.ts';
import type { ObjectStore } from '../kube/store.ts';
import { filtersFor } from './filters.ts';
import type { Host } from './hosts.ts';
import { occupy } from './hosts.ts';

const GROUP_LABEL = 'scheduling.x-k8s.io/pod-group';

/** As the coscheduling plugin does, it lets a PodGroup's pods be bound only once its minimum would all have a node. */
export function gangWaits(store: ObjectStore, pod: Pod, hosts: readonly Host[]): boolean {
  const { namespace, labels } = pod.metadata;
  const name = labels?.[GROUP_LABEL];
  if (name === undefined) return false;
  const group = store.find({ group: 'scheduling.x-k8s.io', plural: 'podgroups' })?.get({ namespace, name });
  const members = store.pods
    .list()
    .filter(
      (each) => isActive(each) && each.metadata.namespace === namespace && each.metadata.labels?.[GROUP_LABEL] === name,
    );
  const trial = hosts.map((host) => ({ ...host, pods: [...host.pods], requested: { ...host.requested } }));
  const placed = members.filter((member) => {
    if (member.spec.nodeName) return true;
    const filters = filtersFor(store, member, trial);
    const host = trial.find((each) => filters.every((filter) => filter.allows(each)));
    if (host) occupy(host, member);
    return host;
  });
  return placed.length < Number(valueAt(group, ['spec', 'minMember']) ?? 0);
}
