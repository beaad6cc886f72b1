import { LABEL, LABEL_ALIASES, type Labels } from '../../../shared/model/labels.ts';
import {
  isServing,
  isWorkloadPod,
  labelsOf,
  type Pod,
  type PodShape,
  podKey,
  type Spread,
} from '../../../shared/model/pod.ts';
import { selects } from '../../../shared/model/requirements.ts';
import type { Schedule } from '../../../shared/scheduling/schedule.ts';
import { type PodRules, podNamed } from '../../../shared/workloads/pod-rules.ts';
import type { DisruptionPlan } from './disruption-plan.ts';
import type { Candidate, Inventory } from './inventory.ts';
import type { Hold } from './kept.ts';

/** Where a plan sends these pods, as values of a topology key. */
function destinationsOf({ view }: Inventory, { existing, launch }: Schedule, shape: PodShape, key: string): string[] {
  const takes = ({ pods }: { pods: readonly Pod[] }) => pods.some((pod) => pod.shape.id === shape.id);
  const labelSets = [
    ...existing.filter(takes).map(({ node }) => view.nodes.find(({ name }) => name === node)?.labels ?? {}),
    ...launch.filter(takes).map(
      (each): Labels => ({
        ...each.labels,
        [LABEL.zone]: each.zone,
        [LABEL.capacityType]: each.capacityType,
        [LABEL.instanceType]: each.instanceType,
        [LABEL.nodePool]: each.nodePool,
      }),
    ),
  ];
  return [...new Set(labelSets.flatMap((labels) => labels[key] ?? labels[LABEL_ALIASES[key] ?? ''] ?? []))];
}

function countsByDomain(
  { view }: Inventory,
  { namespace }: PodShape,
  { selector, topologyKey }: Spread,
): Map<string | undefined, Pod[]> {
  const domains = new Map(view.nodes.map(({ name, labels }) => [name, labels[topologyKey]]));
  const counted = view.pods.filter(
    (pod) =>
      pod.namespace === namespace &&
      isWorkloadPod(pod) &&
      pod.deletedAt === undefined &&
      selector &&
      selects(selector, labelsOf(pod)),
  );
  return Map.groupBy(counted, ({ nodeName = '' }) => domains.get(nodeName));
}

/** How many pods like this one a drain may have waiting at once. */
function mostWaiting(rules: PodRules, pod: Pod): number {
  const workload = rules.replicas.workloadOf(pod);
  const spare = workload && workload.wanted >= 2 ? workload.serving - 1 : Infinity;
  return Math.min(spare, ...rules.budgetsOf(pod).map(({ disruptionsAllowed }) => disruptionsAllowed));
}

/** How many of `left` pods can leave a domain for the others, one at a time, while that domain still counts. */
function placeable(left: number, others: readonly number[], maxSkew: number): number {
  const counts = [...others];
  let placed = 0;
  for (; placed < left; placed++) {
    const least = Math.min(...counts);
    if (least + 1 - Math.min(least, left - placed - 1) > maxSkew) break;
    counts[counts.indexOf(least)] = least + 1;
  }
  return placed;
}

/**
 * A plan takes a domain to be gone with its last nodes, but kube-scheduler counts it until they have been drained.
 * Successors then wait for the drain, and the drain waits for them once a PDB or the last Ready pod allows no more.
 */
export function spreadDeadlock(
  { inventory, blockers }: DisruptionPlan,
  nodes: readonly Candidate[],
  schedule: Schedule,
): Hold | undefined {
  const spreading = nodes.flatMap((node) =>
    node.movable.filter((pod) => isServing(pod) && pod.shape.spreads.length > 0).map((pod) => ({ node, pod })),
  );
  for (const [shape, alike] of Map.groupBy(spreading, ({ pod }) => pod.shape)) {
    for (const spread of shape.spreads) {
      const { required, honoursNodeTaints, topologyKey, maxSkew } = spread;
      // A new node is a new hostname, so provisioning can always make room under that key.
      if (!required || honoursNodeTaints || topologyKey === LABEL.hostname) continue;
      const destinations = destinationsOf(inventory, schedule, shape, topologyKey);
      for (const [domain, [first, ...rest]] of Map.groupBy(alike, ({ node }) => node.labels[topologyKey])) {
        if (!first || domain === undefined || destinations.length === 0 || destinations.includes(domain)) continue;
        const [moved, allowed] = [rest.length + 1, mostWaiting(blockers.rules, first.pod)];
        if (moved <= allowed) continue;
        const counts = countsByDomain(inventory, shape, spread);
        const others = destinations.map((each) => counts.get(each)?.length ?? 0);
        if (moved - placeable(counts.get(domain)?.length ?? moved, others, maxSkew) <= allowed) continue;
        const reason = `Its drain could never finish: the topology spread of pod ${podKey(first.pod)} over ${topologyKey} counts ${domain} for as long as the node exists, so evicted pods would fit nowhere.`;
        return { code: 'SpreadBlocksDrain', reason, holder: podNamed(first.pod) };
      }
    }
  }
  return undefined;
}
