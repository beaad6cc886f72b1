import type { NodeClaim } from '../../model/api/node-claim.ts';
import type { ClusterView } from '../../model/cluster-view.ts';
import { isTrue } from '../../model/conditions.ts';
import { FAILING, latenessOf } from '../../model/failing-places.ts';
import { LABEL } from '../../model/labels.ts';
import type { Node } from '../../model/node.ts';
import type { Pod } from '../../model/pod.ts';
import { createdAtOf, hasInitializationTimedOut, isDeleting } from '../../model/records/claims.ts';
import { unreadableClaims } from '../../model/records/unreadable-claims.ts';
import { type Resources, subtractResources, sumResources, toResources } from '../../model/resources.ts';
import {
  DISRUPTED_TAINT,
  EMPTYING_TAINT,
  isBootTaint,
  isUndeclared,
  sameTaint,
  type Taint,
} from '../../model/taints.ts';
import { MINUTE_MS } from '../../model/time.ts';
import { choicesOfClaim, isLaunched } from './claim-choices.ts';
import { type ClaimOutcomes, outcomesFinder } from './claim-outcomes.ts';
import type { Daemons } from './daemons.ts';
import { layeredLabels, type NodeLike } from './node-like.ts';
import { NO_USAGE, type NodeUsage, usageByNode } from './node-usage.ts';
import type { FutureNode, PoolCatalog } from './offers.ts';
import { attachmentRoom, attachmentsUsed, type MountFinder } from './volumes.ts';

/** A node that is there, or a claim whose node is on its way. */
export interface StateNode extends NodeLike {
  /** The Node's, or the claim's until there is one. */
  readonly name: string;
  readonly node?: Node;
  readonly claim?: NodeClaim;
  /** A `closed` node still holds pods, but takes no more. */
  readonly state: 'booting' | 'running' | 'closed';
  readonly allocatable: Resources;
  /** With room set aside for daemons that have yet to arrive. */
  readonly free: Resources;
  readonly pods: readonly Pod[];
  readonly outcomes?: readonly FutureNode[];
}

interface Context {
  readonly catalog: PoolCatalog;
  readonly daemonsOn: Daemons['dueOn'];
  readonly mountsOf: MountFinder;
  readonly nextId: () => number;
}

const CORDONED: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };
const NOT_READY: Taint = { key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' };

/** How long pods wait for a claim that cannot be read. Without a wait, a fault that spoils every claim would buy without end. */
const UNREADABLE_WAIT_MS = 5 * MINUTE_MS;

function stateOf(node: Node, claim: NodeClaim | undefined): StateNode['state'] {
  const isGoing = node.deletedAt !== undefined || (claim !== undefined && isDeleting(claim));
  if (isGoing || node.taints.some((taint) => sameTaint(taint, DISRUPTED_TAINT))) return 'closed';
  if (!claim || hasInitializationTimedOut(claim)) return 'running';
  return isTrue(claim, 'Initialized') || node.labels[LABEL.initialized] === 'true' ? 'running' : 'booting';
}

function lastingTaints(node: Node, bootingClaim: NodeClaim | undefined): readonly Taint[] {
  // No node is bought to keep a pod off one that is only meant to empty.
  const own = node.taints.filter((taint) => !sameTaint(taint, EMPTYING_TAINT));
  const taints = node.cordoned ? [...own, CORDONED] : own;
  if (bootingClaim) {
    const { startupTaints = [] } = bootingClaim.spec;
    const isLifted = (taint: Taint) =>
      isBootTaint(taint) ||
      isUndeclared(taint, bootingClaim.spec) ||
      startupTaints.some((each) => sameTaint(each, taint));
    return taints.filter((taint) => !isLifted(taint));
  }
  const isDown = node.conditions.some(({ type, status }) => type === 'Ready' && status !== 'True');
  return isDown ? [...taints, NOT_READY] : taints;
}

/** A device plugin reports its resource some time after the node registers. */
const withExpected = (reported: Resources, expected: Resources): Resources => ({
  ...expected,
  ...Object.fromEntries(Object.entries(reported).filter(([, amount]) => amount > 0)),
});

/** Pods that can go elsewhere do not wait for a late claim, and none waits for an overdue one if it can have another. */
function failingOf(claim: NodeClaim | undefined, { market }: PoolCatalog): number | undefined {
  const late = claim && latenessOf(claim, market);
  return late && (late.isOverdue ? FAILING.overdue : FAILING.zone);
}

function ofNode(
  node: Node,
  known: { claim?: NodeClaim; usage: NodeUsage; volumeLimits?: Resources },
  { catalog, daemonsOn, mountsOf, nextId }: Context,
): StateNode {
  const { claim, usage } = known;
  const state = stateOf(node, claim);
  const booting = state === 'booting' ? claim : undefined;
  const type = booting && choicesOfClaim(catalog.market, booting)[0]?.type;
  const label = layeredLabels(booting ? [node.labels, booting.metadata.labels] : [node.labels], node.name);
  const taints = lastingTaints(node, booting);
  const allocatable = booting
    ? withExpected(node.allocatable, toResources(booting.status.allocatable))
    : node.allocatable;
  const daemons = daemonsOn({ label, taints }, booting ? usage.pods : usage.daemons, !booting);
  const volumeRoom = attachmentRoom({ ...type?.volumeLimits, ...known.volumeLimits });
  const attached = Object.entries(attachmentsUsed(usage.withVolumes.flatMap(mountsOf)));
  const used = sumResources([
    daemons.requests,
    Object.fromEntries(attached.filter(([resource]) => resource in volumeRoom)),
    usage.requests,
  ]);
  const free = subtractResources({ ...allocatable, ...volumeRoom }, used);
  return {
    id: nextId(),
    name: node.name,
    node,
    claim,
    state,
    failing: failingOf(booting, catalog),
    label,
    taints,
    allocatable,
    free,
    pods: usage.pods,
    daemons: daemons.shapes,
    devices: type?.devicesByPool?.get(label(LABEL.nodePool) ?? '') ?? node.devices,
  };
}

/** Until a claim has launched, it promises only what every machine that it allows would give. */
function ofClaim(claim: NodeClaim, possible: ClaimOutcomes, { catalog, daemonsOn, nextId }: Context): StateNode {
  const { metadata, status } = claim;
  const { machines, taints, room } = possible;
  const own = layeredLabels([metadata.labels], metadata.name);
  const label = (key: string) => own(key) ?? possible.label(key);
  const daemons = daemonsOn({ label, taints });
  const reported = status.allocatable && toResources(status.allocatable);
  return {
    id: nextId(),
    name: metadata.name,
    claim,
    state: 'booting',
    failing: failingOf(claim, catalog),
    label,
    taints,
    outcomes: isLaunched(claim) || machines.length === 0 ? undefined : machines,
    allocatable: reported ?? possible.allocatable,
    free: reported ? { ...room, ...subtractResources(reported, daemons.requests) } : room,
    pods: [],
    daemons: daemons.shapes,
    devices: machines[0]?.devices,
  };
}

export function stateNodesOf(view: ClusterView, context: Context): StateNode[] {
  const usage = usageByNode(view.pods);
  const volumeLimits = new Map(view.csiNodes.map((each) => [each.name, each.volumeLimits]));
  const unreadable = unreadableClaims(view);
  const isAwaited = (claim: NodeClaim) => view.takenAt < createdAtOf(claim) + UNREADABLE_WAIT_MS;
  const counted = [...view.claims, ...unreadable.filter(isAwaited)];
  const claims = new Map(counted.map((claim) => [claim.status.providerID, claim]));
  const stateNodes = view.nodes.map((node) => {
    const claim = node.providerId === undefined ? undefined : claims.get(node.providerId);
    const used = usage.get(node.name) ?? NO_USAGE;
    return ofNode(node, { claim, usage: used, volumeLimits: volumeLimits.get(node.name) }, context);
  });
  const withNodes = new Set(stateNodes.map(({ claim }) => claim));
  // The view's claims can be newer than its nodes, so even a Registered claim with no Node is still on its way.
  const onTheirWay = counted.filter((claim) => !withNodes.has(claim) && !isDeleting(claim));
  const outcomesOf = outcomesFinder(context.catalog);
  const stateNodeOf = (claim: NodeClaim) => ofClaim(claim, outcomesOf(claim), context);
  // These are no room, but may have a machine, which counts against limits.
  const stalled = unreadable
    .filter(
      (claim) =>
        !isAwaited(claim) && !view.nodes.some(({ providerId }) => providerId && providerId === claim.status.providerID),
    )
    .map((claim): StateNode => ({ ...stateNodeOf(claim), state: 'closed' }));
  return [...stateNodes, ...onTheirWay.map(stateNodeOf), ...stalled];
}
