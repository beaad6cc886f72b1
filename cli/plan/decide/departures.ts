import {
  isInitialized,
  isLeaving,
  type Member,
  podsOf,
  takeInventory,
} from '../../../functions/disrupt/decide/inventory.ts';
import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import type { Market } from '../../../shared/model/market.ts';
import type { Pod } from '../../../shared/model/pod.ts';
import { hasEphemeralClaim } from '../../../shared/model/pod.ts';
import { MOVE_ANNOTATION } from '../../../shared/model/records/moves.ts';
import { DISRUPTED_TAINT, isBootTaint, sameTaint } from '../../../shared/model/taints.ts';
import type { EpochMs } from '../../../shared/model/time.ts';
import { needsPlace } from '../../../shared/workloads/replicas.ts';
import { initialized } from './new-nodes.ts';

/** The cluster once these nodes have gone, with their pods waiting. */
export function withoutNodes(view: ClusterView, members: readonly Member[], now: EpochMs): ClusterView {
  const claims = new Set(members.map(({ claim }) => claim.metadata.name));
  const nodes = new Set(members.flatMap(({ node }) => node?.name ?? []));
  const movable = new Set(podsOf(members));
  const waiting = (pod: Pod): Pod => ({
    ...pod,
    nodeName: undefined,
    deletedAt: undefined,
    phase: 'Pending',
    ready: false,
    unschedulableSince: now,
    // Its successor gets these afresh, wherever it lands.
    volumeClaims: pod.volumeClaims?.filter((claim) => !hasEphemeralClaim(pod, claim)),
  });
  return {
    ...view,
    claims: view.claims.filter(({ metadata }) => !claims.has(metadata.name)),
    nodes: view.nodes.filter(({ name }) => !nodes.has(name)),
    pods: view.pods.flatMap((pod) => (!nodes.has(pod.nodeName ?? '') ? pod : movable.has(pod) ? waiting(pod) : [])),
  };
}

/**
 * The cluster with nothing half done: drains have ended, booting nodes are up, and moves that had not begun to drain
 * are forgotten, as are claims with no Node. Whatever of those is still needed will be decided again.
 */
export function withNothingUnderway(view: ClusterView, market: Market, now: EpochMs): ClusterView {
  const { members, replicas } = takeInventory(view, market);
  const booting = new Map(members.filter((each) => !isInitialized(each)).map(({ name, claim }) => [name, claim]));
  const ours = new Set(members.map(({ name }) => name));
  const going = members.filter((member) => !member.node || isLeaving(member));
  const rest = withoutNodes(view, going, now);

  function finished(claim: NodeClaim): NodeClaim {
    const { [MOVE_ANNOTATION.move]: _, ...annotations } = claim.metadata.annotations;
    return initialized({ ...claim, metadata: { ...claim.metadata, annotations } }, now);
  }
  const served = new Set(members.map(({ claim }) => claim));
  return {
    ...rest,
    claims: rest.claims.map((claim) => (served.has(claim) ? finished(claim) : claim)),
    pods: rest.pods.flatMap((pod) => {
      if (pod.deletedAt === undefined) return pod;
      return needsPlace(pod, replicas) ? { ...pod, deletedAt: undefined } : [];
    }),
    nodes: rest.nodes.map((node) => {
      if (!ours.has(node.name)) return node;
      const claim = booting.get(node.name);
      const shed = [DISRUPTED_TAINT, ...(claim?.spec.startupTaints ?? [])];
      const taints = node.taints.filter(
        (taint) => !(claim && isBootTaint(taint)) && !shed.some((each) => sameTaint(each, taint)),
      );
      return { ...node, taints, conditions: claim ? [{ type: 'Ready', status: 'True', since: now }] : node.conditions };
    }),
  };
}
