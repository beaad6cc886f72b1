import type { NodeClaim } from '../../model/api/node-claim.ts';
import { createdAtOf, isDeleting } from '../../model/claim-records.ts';
import type { ClusterView } from '../../model/cluster-view.ts';
import { isTrue, trueSince } from '../../model/conditions.ts';
import { groupBy } from '../../model/group-by.ts';
import { LABEL } from '../../model/labels.ts';
import { once } from '../../model/memo.ts';
import { isReady, type Node } from '../../model/node.ts';
import { plannedPodsOf, SAME_SCALE_UP_MS } from '../../model/planned-pods.ts';
import type { Pod } from '../../model/pod.ts';
import { sumBy } from '../../model/ranking.ts';
import { toResources } from '../../model/resources.ts';
import { isBootTaint, sameTaint, UNREGISTERED_TAINT } from '../../model/taints.ts';
import { type EpochMs, earliest, SECOND_MS } from '../../model/time.ts';
import { waveOf } from '../../model/waves.ts';
import { isRegistered } from './readiness.ts';

/** Fewer pods than this strand too little to be worth any wait. */
const FEWEST_PODS = 20;
/** kube-scheduler's default rate limit allows it 50 bindings a second. */
const FILLING = { leastMs: 2 * SECOND_MS, msPerPod: 20 };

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

/** The unbound pods, by shape id. */
type Waiting = ReadonlyMap<string, readonly Pod[]>;

const waitingShapesOf = (claims: readonly NodeClaim[], waiting: Waiting): [string, number][] =>
  claims.flatMap((claim) => [...plannedPodsOf(claim)]).filter(([id]) => waiting.has(id));

/** When kube-scheduler will have been through its queue since these nodes opened, if any of their pods are still in it. */
function filledAt(claims: readonly NodeClaim[], waiting: Waiting): EpochMs {
  if (waitingShapesOf(claims, waiting).length === 0) return 0;
  const openedAt = claims.reduce((last, claim) => Math.max(last, trueSince(claim, 'Registered') ?? 0), 0);
  return openedAt + FILLING.leastMs + sumBy(waiting.values(), ({ length }) => length) * FILLING.msPerPod;
}

function isLargeAndMixed(scaleUp: readonly NodeClaim[], waiting: Waiting): boolean {
  const planned = waitingShapesOf(scaleUp, waiting);
  return new Set(planned.map(([id]) => id)).size > 1 && sumBy(planned, ([, count]) => count) >= FEWEST_PODS;
}

/**
 * Claims whose registration waits for the rest of their scale-up, and when to look at each again.
 *
 * kube-scheduler fills the first node that opens with whatever is at the head of its queue. That spoils a mix of nodes
 * bought for a mix of pods: one zone fills with pods that could have gone anywhere, or a CPU-heavy node with pods that
 * want memory. Nodes that open together, wave by wave, get the spread that the plan expects.
 */
export function mustering(
  { claims, nodes, pods }: Pick<ClusterView, 'claims' | 'nodes' | 'pods'>,
  now: EpochMs,
  windowMs: number,
): Map<NodeClaim, EpochMs> {
  const nodeOf = new Map(nodes.map((node) => [node.providerId, node]));
  const nodeFor = ({ status }: NodeClaim) =>
    status.providerID === undefined ? undefined : nodeOf.get(status.providerID);
  const waiting = once(() =>
    groupBy(
      pods.filter((pod) => pod.nodeName === undefined),
      ({ shape }) => shape.id,
    ),
  );
  function isClosed(claim: NodeClaim): boolean {
    const node = nodeFor(claim);
    return !isTrue(claim, 'Registered') && !(node && isRegistered(node));
  }
  // Registration puts back a missing startup taint, so it must come before the taint's agent has had time to run.
  const eligible = claims.filter((claim) => !isDeleting(claim) && !claim.spec.startupTaints?.length);
  const held = new Map<NodeClaim, EpochMs>();
  for (const scaleUp of windowMs > 0 && eligible.some(isClosed) ? scaleUpsOf(eligible) : []) {
    if (!scaleUp.some(isClosed) || !isLargeAndMixed(scaleUp, waiting())) continue;
    const waves = [...groupBy(scaleUp, ({ spec }) => waveOf(toResources(spec.resources?.requests)))];
    let turnAt = 0;
    for (const [index, [, wave]] of waves.sort(([a], [b]) => a - b).entries()) {
      const closed = wave.filter(isClosed);
      const latestAt = (earliest(wave.map((claim) => nodeFor(claim)?.createdAt)) ?? now) + (index + 1) * windowMs;
      const opensAt = closed.map(nodeFor).every(isAtTheGate) ? Math.min(turnAt, latestAt) : latestAt;
      if (now < opensAt) for (const claim of closed) held.set(claim, opensAt);
      turnAt = closed.length > 0 ? Number.POSITIVE_INFINITY : Math.max(turnAt, filledAt(wave, waiting()));
    }
  }
  return held;
}
