import type { NodeClaim } from '../../model/api/node-claim.ts';
import type { ClusterView } from '../../model/cluster-view.ts';
import { trueSince } from '../../model/conditions.ts';
import { gangKeyOf } from '../../model/kubernetes/pod-group.ts';
import { DO_NOT_DISRUPT } from '../../model/labels.ts';
import type { Pod } from '../../model/pod.ts';
import { isWorkloadPod, podKey } from '../../model/pod.ts';
import { hasInitializationTimedOut, isDeleting } from '../../model/records/claims.ts';
import { GANG } from '../../model/records/gang.ts';
import type { EpochMs } from '../../model/time.ts';
import type { NodeAssignment } from '../../scheduling/schedule.ts';
import { PROVISIONING } from '../../scheduling/tuning.ts';

/** A gang of which too few are bound for it to start. */
export interface WaitingGang {
  /** A `gangKeyOf`. */
  readonly key: string;
  readonly size: number;
  /** Those that need a place. */
  readonly members: readonly Pod[];
  /** Those that have a node, or have been promised one. */
  readonly placed: readonly Pod[];
  /** What has been bought for it so far. */
  readonly claims: readonly NodeClaim[];
}

/** What a plan did with its pods, whatever its reasons. */
export interface PlannedPlaces {
  readonly launch: readonly { readonly pods: readonly Pod[] }[];
  readonly existing: readonly NodeAssignment[];
  readonly unschedulable: readonly { readonly pod: Pod; readonly reason: string }[];
}

const isLive = (pod: Pod): boolean => pod.deletedAt === undefined && pod.phase !== 'Failed';

/** The gangs of these pods, those that have claims first and then the oldest. A scheduler may mark only some members as unschedulable. */
export function waitingGangs(pods: readonly Pod[], view: ClusterView): WaitingGang[] {
  const marked = new Set(pods.filter(({ gangSize, nodeName }) => gangSize && !nodeName));
  if (marked.size === 0) return [];
  const all = Map.groupBy(
    view.pods.filter((pod) => pod.gang && isLive(pod)),
    gangKeyOf,
  );
  const claims = Map.groupBy(
    view.claims.filter((claim) => !isDeleting(claim)),
    (claim) => GANG.read(claim)?.gang,
  );
  return [...Map.groupBy(marked, gangKeyOf)]
    .map(([key, [first]]) => {
      const own = all.get(key) ?? [];
      const isPlaced = (pod: Pod) => !marked.has(pod) && (pod.nodeName ?? pod.nominatedNodeName) !== undefined;
      const members = own.filter((pod) => !isPlaced(pod) && !pod.gated);
      return { key, size: first?.gangSize ?? 0, members, placed: own.filter(isPlaced), claims: claims.get(key) ?? [] };
    })
    .sort((a, b) => Math.sign(b.claims.length) - Math.sign(a.claims.length));
}

/** Whether a scheduler has yet to see all of the gang's nodes for a while. Until then, it rightly binds none of its pods. */
export const isAssembling = ({ claims }: WaitingGang, now: EpochMs): boolean =>
  claims.some(
    (claim) =>
      !hasInitializationTimedOut(claim) && now < (trueSince(claim, 'Initialized') ?? now) + PROVISIONING.refusedAfterMs,
  );

/** Claims that were bought for a gang which is now refused, or is planned for elsewhere, and that nothing else uses. */
export function abandonedClaims(view: ClusterView, plan: PlannedPlaces): NodeClaim[] {
  if (!view.pods.some(({ gangSize }) => gangSize)) return [];
  const planned = [
    ...[...plan.launch, ...plan.existing].flatMap(({ pods }) => pods),
    ...plan.unschedulable.map(({ pod }) => pod),
  ];
  const keys = new Set(planned.map(podKey));
  const gangs = waitingGangs(planned, view).filter(
    ({ members, placed, size }) => placed.length < size && members.every((pod) => keys.has(podKey(pod))),
  );
  const inUse = new Set([
    ...view.pods.flatMap((pod) => (isWorkloadPod(pod) ? (pod.nodeName ?? []) : [])),
    ...view.nodes.flatMap(({ name, annotations }) => (annotations[DO_NOT_DISRUPT] === 'true' ? name : [])),
    ...plan.existing.map(({ node }) => node),
  ]);
  const nodeNames = new Map(view.nodes.map(({ providerId, name }) => [providerId, name]));
  return gangs
    .flatMap(({ claims }) => claims)
    .filter(
      ({ metadata, status }) => !inUse.has((status.providerID && nodeNames.get(status.providerID)) ?? metadata.name),
    );
}
