import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { isTrue, trueSince } from '../../../shared/model/conditions.ts';
import { LABEL } from '../../../shared/model/labels.ts';
import { once } from '../../../shared/model/memo.ts';
import { isReady, type Node } from '../../../shared/model/node.ts';
import type { Pod } from '../../../shared/model/pod.ts';
import { sumBy } from '../../../shared/model/ranking.ts';
import { createdAtOf, isDeleting } from '../../../shared/model/records/claims.ts';
import { plannedPodsOf, SAME_SCALE_UP_MS } from '../../../shared/model/records/planned-pods.ts';
import { toResources } from '../../../shared/model/resources.ts';
import { isBootTaint, sameTaint, UNREGISTERED_TAINT } from '../../../shared/model/taints.ts';
import { type EpochMs, earliest } from '../../../shared/model/time.ts';
import { waveOf } from '../../../shared/model/waves.ts';
import { PROVISIONING } from '../../../shared/scheduling/tuning.ts';
import { isRegistered } from './readiness.ts';

/** Registration is all that stands between it and its pods. */
const isReadyToRegister = (node: Node | undefined): boolean =>
  node !== undefined &&
  isReady(node) &&
  node.taints.every((taint) => !isBootTaint(taint) || sameTaint(taint, UNREGISTERED_TAINT));

function scaleUpsOf(claims: readonly NodeClaim[]): NodeClaim[][] {
  return [...Map.groupBy(claims, ({ metadata }) => metadata.labels[LABEL.nodePool]).values()].flatMap((ofPool) => {
    let startedAt = -Infinity;
    const byStart = Map.groupBy(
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
  const { leastMs, msPerPod } = PROVISIONING.binding;
  return openedAt + leastMs + sumBy(waiting.values(), ({ length }) => length) * msPerPod;
}

function isLargeAndMixed(scaleUp: readonly NodeClaim[], waiting: Waiting): boolean {
  const planned = waitingShapesOf(scaleUp, waiting);
  const isMixed = new Map(planned).size > 1;
  return isMixed && sumBy(planned, ([, count]) => count) >= PROVISIONING.fewestPodsForWindow;
}

/**
 * Claims whose registration waits for the rest of their scale-up, and when to look at each again.
 *
 * kube-scheduler fills the first node that opens with whatever is at the head of its queue. That spoils a mix of nodes
 * bought for a mix of pods: one zone fills with pods that could have gone anywhere, or a CPU-heavy node with pods that
 * want memory. Nodes that open together, wave by wave, get the spread that the plan expects.
 */
export function heldForRegistration(
  { claims, nodes, pods }: Pick<ClusterView, 'claims' | 'nodes' | 'pods'>,
  now: EpochMs,
  windowMs: number,
): Map<NodeClaim, EpochMs> {
  const nodeOf = new Map(nodes.map((node) => [node.providerId, node]));
  const nodeFor = ({ status }: NodeClaim) =>
    status.providerID === undefined ? undefined : nodeOf.get(status.providerID);
  const waiting = once(() =>
    Map.groupBy(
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
    const waves = [...Map.groupBy(scaleUp, ({ spec }) => waveOf(toResources(spec.resources?.requests)))];
    let turnAt = 0;
    for (const [index, [, wave]] of waves.sort(([a], [b]) => a - b).entries()) {
      const closed = wave.filter(isClosed);
      const latestAt = (earliest(wave.map((claim) => nodeFor(claim)?.createdAt)) ?? now) + (index + 1) * windowMs;
      const opensAt = closed.map(nodeFor).every(isReadyToRegister) ? Math.min(turnAt, latestAt) : latestAt;
      if (now < opensAt) for (const claim of closed) held.set(claim, opensAt);
      turnAt = closed.length > 0 ? Infinity : Math.max(turnAt, filledAt(wave, waiting()));
    }
  }
  return held;
}
