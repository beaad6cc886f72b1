import { controllerOf, type Pod, type SpreadConstraint } from '../kube/objects.ts';
import { termSelects, tolerationFor } from '../kube/selectors.ts';
import type { ObjectStore } from '../kube/store.ts';
import { type Host, requestsOf } from './hosts.ts';
import { concerns, countByDomain, domainOf, spreadCounts } from './topology.ts';

/** What kube-scheduler assumes for the pods of a ReplicaSet or StatefulSet that set no spread of their own. */
const DEFAULT_SPREAD = [
  { topologyKey: 'kubernetes.io/hostname', maxSkew: 3, whenUnsatisfiable: 'ScheduleAnyway' },
  { topologyKey: 'topology.kubernetes.io/zone', maxSkew: 5, whenUnsatisfiable: 'ScheduleAnyway' },
];

interface Choice {
  readonly store: ObjectStore;
  readonly pod: Pod;
  readonly hosts: readonly Host[];
  readonly feasible: readonly Host[];
}

/** From 0 to 100 for each feasible host. */
type Scorer = (choice: Choice) => number[];

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

function relativeToBest(values: readonly number[]): number[] {
  const most = Math.max(...values);
  return values.map((value) => (most > 0 ? Math.floor((100 * value) / most) : 0));
}

function fullness(pod: Pod, { requested, allocatable }: Host, name: string): number {
  return Math.min(1, ((requested[name] ?? 0) + (requestsOf(pod.spec)[name] ?? 0)) / (allocatable[name] || 1));
}

const leastAllocated: Scorer = ({ pod, feasible }) =>
  feasible.map((host) => Math.floor(100 - 50 * (fullness(pod, host, 'cpu') + fullness(pod, host, 'memory'))));

const balanced: Scorer = ({ pod, feasible }) =>
  feasible.map((host) => Math.floor(100 - 50 * Math.abs(fullness(pod, host, 'cpu') - fullness(pod, host, 'memory'))));

const untainted: Scorer = ({ pod, feasible }) =>
  relativeToBest(
    feasible.map(({ node }) => node.spec?.taints?.filter((t) => !tolerationFor(pod.spec, t)).length ?? 0),
  ).map((score) => 100 - score);

const preferredNodes: Scorer = ({ pod, feasible }) => {
  const terms = pod.spec.affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution ?? [];
  return relativeToBest(
    feasible.map(({ node }) => sum(terms.map((t) => (termSelects(t.preference, node) ? t.weight : 0)))),
  );
};

function softConstraints(store: ObjectStore, pod: Pod): readonly SpreadConstraint[] {
  const own = pod.spec.topologySpreadConstraints;
  if (own?.length) return own.filter(({ whenUnsatisfiable }) => whenUnsatisfiable === 'ScheduleAnyway');
  const owner = { name: controllerOf(pod)?.name ?? '', namespace: pod.metadata.namespace };
  const labelSelector = (store.replicaSets.get(owner) ?? store.statefulSets.get(owner))?.spec.selector;
  return labelSelector ? DEFAULT_SPREAD.map((constraint) => ({ ...constraint, labelSelector })) : [];
}

const spread: Scorer = ({ store, pod, hosts, feasible }) => {
  const penalties = softConstraints(store, pod).map((constraint) => {
    const counts = spreadCounts(pod, constraint, hosts);
    const domains = feasible.map((host) => domainOf(host, constraint.topologyKey));
    // One more pod weighs more where there are more domains to choose from.
    const weight = Math.log(new Set(domains).size + 2);
    return domains.map((domain) => (counts.get(domain) ?? 0) * weight + constraint.maxSkew - 1);
  });
  const totals = feasible.map((_, index) => Math.round(sum(penalties.map((penalty) => penalty[index] ?? 0))));
  const [least, most] = [Math.min(...totals), Math.max(...totals)];
  return totals.map((total) => (most === 0 ? 100 : Math.floor((100 * (most + least - total)) / most)));
};

const preferredNeighbours: Scorer = ({ store, pod, hosts, feasible }) => {
  const { podAffinity, podAntiAffinity } = pod.spec.affinity ?? {};
  const terms = [
    ...(podAffinity?.preferredDuringSchedulingIgnoredDuringExecution ?? []),
    ...(podAntiAffinity?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map((t) => ({
      ...t,
      weight: -t.weight,
    })),
  ].map(({ podAffinityTerm: term, weight }) => {
    const counts = countByDomain(hosts, term.topologyKey, (other) => concerns(store, term, pod, other));
    return (host: Host) => weight * (counts.get(domainOf(host, term.topologyKey)) ?? 0);
  });
  const totals = feasible.map((host) => sum(terms.map((pull) => pull(host))));
  const least = Math.min(...totals);
  return relativeToBest(totals.map((total) => total - least));
};

/** The weights of kube-scheduler's default profile. */
const SCORERS: readonly (readonly [Scorer, number])[] = [
  [untainted, 3],
  [preferredNodes, 2],
  [spread, 2],
  [preferredNeighbours, 2],
  [leastAllocated, 1],
  [balanced, 1],
];

/** The feasible hosts that tie for the highest score. */
export function bestHosts(choice: Choice): readonly Host[] {
  const { feasible } = choice;
  if (feasible.length === 1) return feasible;
  const scores = SCORERS.map(([scorer, weight]) => scorer(choice).map((score) => score * weight));
  const totals = feasible.map((_, index) => sum(scores.map((score) => score[index] ?? 0)));
  const highest = Math.max(...totals);
  return feasible.filter((_, index) => totals[index] === highest);
}
