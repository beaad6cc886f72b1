import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { isTrue } from '../../../shared/model/conditions.ts';
import type { Labels } from '../../../shared/model/labels.ts';
import { isDisrupted } from '../../../shared/model/node.ts';
import { isServing, type Pod } from '../../../shared/model/pod.ts';
import { isGoing, removalOf } from '../../../shared/model/records/claims.ts';
import { drainDeadline } from '../../../shared/model/records/drain-deadline.ts';
import type { EpochMs } from '../../../shared/model/time.ts';
import type { ReplicaIndex } from '../../../shared/workloads/replicas.ts';

/** For each node that is leaving, when its drain ends whatever its pods say. Infinity if it has no deadline. */
export type DrainEnds = ReadonlyMap<string, EpochMs>;

/** A snapshot can be a little old, so one Ready pod in it is too few to rely on. */
const SAFELY_ELSEWHERE = 2;

function endOfDrain(claim: NodeClaim): EpochMs {
  const reason = removalOf(claim)?.reason;
  const isEnding =
    isTrue(claim, 'InstanceTerminating') || reason === 'InstanceTerminating' || reason === 'InstanceStopping';
  return isEnding ? 0 : (drainDeadline(claim) ?? Infinity);
}

export function drainEndsOf({ nodes, claims }: Pick<ClusterView, 'nodes' | 'claims'>): DrainEnds {
  const claimOf = new Map(claims.map((claim) => [claim.status.providerID, claim]));
  return new Map(
    nodes.flatMap((node): [string, EpochMs][] => {
      const claim = node.providerId === undefined ? undefined : claimOf.get(node.providerId);
      if (!claim) return node.deletedAt === undefined ? [] : [[node.name, Infinity]];
      return isGoing(claim, node) ? [[node.name, endOfDrain(claim)]] : [];
    }),
  );
}

/** A workload that drains could leave with no Ready pod, and how to list its pods. */
export interface WorkloadAtRisk {
  readonly key: string;
  readonly namespace: string;
  /** The labels that all of its pods have. */
  readonly labels: Labels;
}

/** Of the workloads of these pods, those whose other pods must be read live before any is evicted. */
export function workloadsAtRisk(pods: readonly Pod[], view: ClusterView, index: ReplicaIndex): WorkloadAtRisk[] {
  const leaving = drainEndsOf(view);
  const staying = new Set(
    view.nodes.filter((node) => !leaving.has(node.name) && !isDisrupted(node)).map(({ name }) => name),
  );
  return [...Map.groupBy(pods.filter(isServing), index.workloadOf)].flatMap(([replicas, [pod]]) => {
    if (!replicas || !pod || replicas.wanted < 2) return [];
    const elsewhere = replicas.pods.filter((each) => isServing(each) && staying.has(each.nodeName ?? ''));
    if (elsewhere.length >= SAFELY_ELSEWHERE) return [];
    const isCommon = ([key, value]: [string, string]) =>
      replicas.pods.every(({ shape }) => shape.labels[key] === value);
    const labels = Object.fromEntries(Object.entries(pod.shape.labels).filter(isCommon));
    return { key: replicas.key, namespace: pod.namespace, labels };
  });
}

/**
 * Of one workload's pods, the Ready one that no drain may evict: none if one is on a node that stays, and otherwise
 * the one whose node can wait longest. Every pass chooses alike, so two drains never each count on the other's pod.
 */
export function lastReadyOf(pods: readonly Pod[], leaving: DrainEnds): Pod | undefined {
  const serving = pods.filter(isServing);
  if (serving.some(({ nodeName = '' }) => !leaving.has(nodeName))) return undefined;
  const endOf = ({ nodeName = '' }: Pod) => Math.min(leaving.get(nodeName) ?? 0, Number.MAX_SAFE_INTEGER);
  return serving.sort((a, b) => endOf(b) - endOf(a) || (a.name < b.name ? -1 : 1))[0];
}
