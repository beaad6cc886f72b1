import type { NodeClaim } from '../../model/api/node-claim.ts';
import { createdAtOf, isDeleting } from '../../model/claim-records.ts';
import type { ClusterView } from '../../model/cluster-view.ts';
import { isTrue } from '../../model/conditions.ts';
import { groupBy } from '../../model/group-by.ts';
import { LABEL } from '../../model/labels.ts';
import { once } from '../../model/memo.ts';
import { isReady, type Node } from '../../model/node.ts';
import { plannedPodsOf, SAME_SCALE_UP_MS } from '../../model/planned-pods.ts';
import { sumBy } from '../../model/ranking.ts';
import { isBootTaint, sameTaint, UNREGISTERED_TAINT } from '../../model/taints.ts';
import { type EpochMs, earliest } from '../../model/time.ts';
import { isRegistered } from './joining.ts';

/** Fewer pods than this strand too little to be worth any wait. */
const FEWEST_PODS = 20;

/** Registration is all that stands between it and its pods. */
const isAtTheGate = (node: Node | undefined): boolean =>
  node !== undefined &&
  isReady(node) &&
  node.taints.every((taint) => !isBootTaint(taint) || sameTaint(taint, UNREGISTERED_TAINT));

function scaleUpsOf(claims: readonly NodeClaim[]): NodeClaim[][] {
  return [...groupBy(claims, ({ metadata }) => metadata.labels[LABEL.nodePool]).values()].flatMap((ofPool) => {
    let startedAt = Number.NEGATIVE_INFINITY;
    const byStart = groupBy(
      ofPool.toSorted((a, b) => createdAtOf(a) - createdAtOf(b)),
      (claim) => {
        if (createdAtOf(claim) - startedAt > SAME_SCALE_UP_MS) startedAt = createdAtOf(claim);
        return startedAt;
      },
    );
    return [...byStart.values()];
  });
}

/**
 * Claims whose registration waits for the rest of their scale-up, and until when at most.
 *
 * kube-scheduler fills the first node that opens with whatever is at the head of its queue. That spoils a mix of nodes
 * bought for a mix of pods: one zone fills with pods that could have gone anywhere, or a CPU-heavy node with pods that
 * want memory. Nodes that open together get the spread that the plan expects.
 */
export function mustering(
  { claims, nodes, pods }: Pick<ClusterView, 'claims' | 'nodes' | 'pods'>,
  now: EpochMs,
  windowMs: number,
): Map<NodeClaim, EpochMs> {
  const nodeOf = new Map(nodes.map((node) => [node.providerId, node]));
  const nodeFor = ({ status }: NodeClaim) =>
    status.providerID === undefined ? undefined : nodeOf.get(status.providerID);
  const waitingShapes = once(
    () => new Set(pods.filter((pod) => pod.nodeName === undefined).map(({ shape }) => shape.id)),
  );
  // Registration puts back a missing startup taint, so it must come before the taint's agent has had time to run.
  const unregistered = claims.filter((claim) => {
    const node = nodeFor(claim);
    return (
      !isDeleting(claim) &&
      !isTrue(claim, 'Registered') &&
      !(node && isRegistered(node)) &&
      !claim.spec.startupTaints?.length
    );
  });
  const held = new Map<NodeClaim, EpochMs>();
  for (const scaleUp of scaleUpsOf(unregistered).filter(({ length }) => length > 1)) {
    const until = (earliest(scaleUp.map((claim) => nodeFor(claim)?.createdAt)) ?? Number.NEGATIVE_INFINITY) + windowMs;
    if (now >= until || windowMs === 0 || scaleUp.map(nodeFor).every(isAtTheGate)) continue;
    const planned = scaleUp
      .flatMap((claim) => [...plannedPodsOf(claim)])
      .filter(([shapeId]) => waitingShapes().has(shapeId));
    const isMixed = new Set(planned.map(([shapeId]) => shapeId)).size > 1;
    if (isMixed && sumBy(planned, ([, count]) => count) >= FEWEST_PODS)
      for (const claim of scaleUp) held.set(claim, until);
  }
  return held;
}
