import {
  isDeleting,
  type LabelSelector,
  type Pod,
  type PodAffinityTerm,
  type SpreadConstraint,
} from '../kube/objects.ts';
import { selects, toleratesNode, wantsNode } from '../kube/selectors.ts';
import type { ObjectStore } from '../kube/store.ts';
import type { Host } from './hosts.ts';

export type Counts = Map<string | undefined, number>;

export const domainOf = ({ node }: Host, key: string): string | undefined => node.metadata.labels?.[key];

const sharesLabels = (keys: readonly string[] = [], a: Pod, b: Pod): boolean =>
  keys.every((key) => a.metadata.labels?.[key] === undefined || a.metadata.labels[key] === b.metadata.labels?.[key]);

/** Whether a term of `owner` is about `other`. */
export function concerns(store: ObjectStore, term: PodAffinityTerm, owner: Pod, other: Pod): boolean {
  const { namespace = '', labels } = other.metadata;
  const inScope =
    term.namespaces || term.namespaceSelector
      ? term.namespaces?.includes(namespace) ||
        selects(term.namespaceSelector, store.namespaces.get({ name: namespace })?.metadata.labels)
      : namespace === owner.metadata.namespace;
  return inScope && selects(term.labelSelector, labels) && sharesLabels(term.matchLabelKeys, owner, other);
}

/** Hosts that lack the key are in no domain. */
export function countByDomain(hosts: readonly Host[], key: string, counted: (pod: Pod) => boolean): Counts {
  const counts: Counts = new Map();
  for (const host of hosts) {
    const domain = domainOf(host, key);
    if (domain !== undefined) counts.set(domain, (counts.get(domain) ?? 0) + host.pods.filter(counted).length);
  }
  return counts;
}

export function spreadCounts(pod: Pod, constraint: SpreadConstraint, hosts: readonly Host[]): Counts {
  const selector: LabelSelector | undefined = constraint.labelSelector;
  const eligible = hosts.filter(
    ({ node }) =>
      (constraint.nodeAffinityPolicy === 'Ignore' || wantsNode(pod.spec, node)) &&
      (constraint.nodeTaintsPolicy !== 'Honor' || toleratesNode(pod.spec, node)),
  );
  return countByDomain(
    eligible,
    constraint.topologyKey,
    (other) =>
      other.metadata.namespace === pod.metadata.namespace &&
      !isDeleting(other) &&
      selects(selector, other.metadata.labels) &&
      sharesLabels(constraint.matchLabelKeys, pod, other),
  );
}
