import { claimsOf, classOf, volumeOf } from '../controllers/volumes.ts';
import type { Pod, PodAffinityTerm, VolumeClaim } from '../kube/objects.ts';
import { selects, termSelects, toleratesNode, wantsNode } from '../kube/selectors.ts';
import type { ObjectStore } from '../kube/store.ts';
import { deviceFilters } from './devices.ts';
import { type Host, requestsOf } from './hosts.ts';
import { concerns, countByDomain, domainOf, spreadCounts } from './topology.ts';

/** One rule, made ready for one pod. */
export interface Filter {
  readonly refusal: string;
  allows(host: Host): boolean;
}

const resourceFilters = (pod: Pod): Filter[] =>
  Object.entries(requestsOf(pod.spec))
    .filter(([, amount]) => amount > 0)
    .map(([name, amount]) => ({
      refusal: `Insufficient ${name}`,
      allows: ({ allocatable, requested }) => amount + (requested[name] ?? 0) <= (allocatable[name] ?? 0),
    }));

const hostPortsOf = ({ spec }: Pod) =>
  spec.containers.flatMap(({ ports = [] }) => ports).filter(({ hostPort }) => hostPort);

const portFilters = (pod: Pod): Filter[] =>
  hostPortsOf(pod).map(({ hostPort, protocol = 'TCP', hostIP = '0.0.0.0' }) => ({
    refusal: `host port ${hostPort} is taken`,
    allows: ({ pods }) =>
      !pods.flatMap(hostPortsOf).some((taken) => {
        const addresses = [hostIP, taken.hostIP ?? '0.0.0.0'];
        const overlap = addresses[0] === addresses[1] || addresses.includes('0.0.0.0');
        return overlap && taken.hostPort === hostPort && (taken.protocol ?? 'TCP') === protocol;
      }),
  }));

function canReach(store: ObjectStore, claim: VolumeClaim, { node }: Host): boolean {
  const volume = volumeOf(store, claim);
  if (volume) return volume.spec?.nodeAffinity?.required?.nodeSelectorTerms.some((t) => termSelects(t, node)) ?? true;
  const storageClass = classOf(store, claim);
  if (storageClass?.volumeBindingMode !== 'WaitForFirstConsumer') return false;
  const allowed = storageClass.allowedTopologies?.some(({ matchLabelExpressions = [] }) =>
    matchLabelExpressions.every(({ key, values }) => values.includes(node.metadata.labels?.[key] ?? '')),
  );
  return allowed ?? true;
}

function volumeFilters(store: ObjectStore, pod: Pod): Filter[] {
  const claims = claimsOf(store, pod);
  if (claims.length === 0) return [];
  const driverOf = (claim?: VolumeClaim) =>
    claim && (volumeOf(store, claim)?.spec?.csi?.driver ?? classOf(store, claim)?.provisioner);
  const withinLimits = ({ node, pods }: Host) =>
    (store.csiNodes.get(node.metadata)?.spec.drivers ?? []).every(({ name, allocatable }) => {
      const attached = new Set([...claims, ...pods.flatMap((other) => claimsOf(store, other))]);
      return [...attached].filter((claim) => driverOf(claim) === name).length <= (allocatable?.count ?? Infinity);
    });
  return [
    {
      refusal: 'cannot reach a volume',
      allows: (host) => claims.every((claim) => claim && canReach(store, claim, host)),
    },
    { refusal: 'too many volumes', allows: withinLimits },
  ];
}

function spreadFilters(pod: Pod, hosts: readonly Host[]): Filter[] {
  const hard = (pod.spec.topologySpreadConstraints ?? []).filter((c) => c.whenUnsatisfiable === 'DoNotSchedule');
  if (hard.length === 0) return [];
  const labelled = hosts.filter((host) => hard.every(({ topologyKey }) => domainOf(host, topologyKey) !== undefined));
  return hard.map((constraint) => {
    const counts = spreadCounts(pod, constraint, labelled);
    const least = counts.size < (constraint.minDomains ?? 1) ? 0 : Math.min(...counts.values());
    const itself = Number(selects(constraint.labelSelector, pod.metadata.labels));
    return {
      refusal: `would skew the spread over ${constraint.topologyKey}`,
      allows: (host) =>
        (counts.get(domainOf(host, constraint.topologyKey)) ?? Infinity) + itself - least <= constraint.maxSkew,
    };
  });
}

const repulsionsOf = ({ spec }: Pod): readonly PodAffinityTerm[] =>
  spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];

function affinityFilters(store: ObjectStore, pod: Pod, hosts: readonly Host[]): Filter[] {
  const terms = pod.spec.affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  const meetsAll = (other: Pod) => terms.every((term) => concerns(store, term, pod, other));
  return terms.map(({ topologyKey }) => {
    const counts = countByDomain(hosts, topologyKey, meetsAll);
    // The first pod of a group that is drawn to itself may go anywhere.
    const isFirst = meetsAll(pod) && [...counts.values()].every((count) => count === 0);
    return {
      refusal: 'does not meet pod affinity',
      allows: (host) => (counts.get(domainOf(host, topologyKey)) ?? -1) >= (isFirst ? 0 : 1),
    };
  });
}

function antiAffinityFilters(store: ObjectStore, pod: Pod, hosts: readonly Host[]): Filter[] {
  const closed = new Map<string, Set<string | undefined>>();
  const close = (host: Host, { topologyKey: key }: PodAffinityTerm) => {
    if (domainOf(host, key) !== undefined) closed.set(key, (closed.get(key) ?? new Set()).add(domainOf(host, key)));
  };
  const own = repulsionsOf(pod);
  for (const host of hosts) {
    for (const other of host.pods) {
      for (const term of own) if (concerns(store, term, pod, other)) close(host, term);
      if (other.spec.affinity)
        for (const term of repulsionsOf(other)) if (concerns(store, term, other, pod)) close(host, term);
    }
  }
  return [...closed].map(([key, domains]) => ({
    refusal: 'breaks pod anti-affinity',
    allows: (host) => !domains.has(domainOf(host, key)),
  }));
}

export const filtersFor = (store: ObjectStore, pod: Pod, hosts: readonly Host[]): Filter[] => [
  { refusal: 'has an untolerated taint', allows: ({ node }) => toleratesNode(pod.spec, node) },
  { refusal: 'does not meet the node selector or affinity', allows: ({ node }) => wantsNode(pod.spec, node) },
  ...resourceFilters(pod),
  ...portFilters(pod),
  ...deviceFilters(store, pod),
  ...volumeFilters(store, pod),
  ...spreadFilters(pod, hosts),
  ...affinityFilters(store, pod, hosts),
  ...antiAffinityFilters(store, pod, hosts),
];
