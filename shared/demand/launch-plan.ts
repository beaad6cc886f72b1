import { findByName } from '../model/api/metadata.ts';
import { nextCapacityChange } from '../model/capacity/sleep.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { conditionOf, REGISTRATION_CONDITION, trueSince } from '../model/conditions.ts';
import { gangKeyOf } from '../model/kubernetes/pod-group.ts';
import { LABEL } from '../model/labels.ts';
import type { Market } from '../model/market.ts';
import type { Pod } from '../model/pod.ts';
import { createdAtOf } from '../model/records/claims.ts';
import { plannedPodsOf, SAME_SCALE_UP_MS } from '../model/records/planned-pods.ts';
import type { Moment } from '../model/settings.ts';
import { type EpochMs, earliest, MINUTE_MS, SECOND_MS } from '../model/time.ts';
import { atTheMargin } from '../scheduling/cost/margin.ts';
import { createPlanner, type Planner } from '../scheduling/planner.ts';
import type { NodeAssignment, Schedule } from '../scheduling/schedule.ts';
import type { StateNode } from '../scheduling/snapshot/state-nodes.ts';
import { PROVISIONING } from '../scheduling/tuning.ts';
import { inEachDomain } from './gangs/domains.ts';
import { isAssembling, waitingGangs } from './gangs/waiting.ts';
import { placeWholeGangs } from './gangs/whole.ts';
import { displacedPods, unboundPods } from './pending-pods.ts';
import { createTermsKeeper, lastingClaims } from './pool-terms.ts';
import { type BufferUpdate, decideSpareCapacity } from './spare-capacity.ts';
import { type StandbyStock, splitForStandby } from './standby-split.ts';
import { withinCommitments } from './within-commitments.ts';

export interface ProvisionMoment extends Moment {
  readonly maxSteps?: number;
  /** Also plan for unbound pods that kube-scheduler has not turned down yet, as a plan from files must. */
  readonly untried?: boolean;
  /** The stopped instances that no claim has spoken for. */
  readonly standby?: readonly StandbyStock[];
}

export interface LaunchPlan extends Schedule {
  readonly bufferUpdates?: readonly BufferUpdate[];
  readonly lookAgainAt?: EpochMs;
}

const STAND_IN_MS = 10 * MINUTE_MS;
const LANDING_LOOK_MS = 2 * SECOND_MS;
const WAITING_LOOK_MS = 30 * SECOND_MS;

/** When it could first take pods. Zero where nothing says. */
function startedAt({ node, claim }: StateNode): EpochMs {
  const ready = node?.conditions.find(({ type }) => type === 'Ready')?.since;
  return Math.max(ready ?? 0, (claim && trueSince(claim, 'Initialized')) ?? 0);
}

/** While a pool is braked, a node that it bought for other pods is as good a try as a probe, and costs nothing more. */
function standsInForProbe({ shape }: Pod, stateNode: StateNode, view: ClusterView, now: EpochMs): boolean {
  if (!stateNode.claim || now >= startedAt(stateNode) + STAND_IN_MS || plannedPodsOf(stateNode.claim).has(shape.id))
    return false;
  const pool = findByName(view.pools, stateNode.label(LABEL.nodePool));
  return pool !== undefined && conditionOf(pool, REGISTRATION_CONDITION)?.status === 'False';
}

function isRefused(pod: Pod, stateNode: StateNode, now: EpochMs): boolean {
  if (stateNode.state !== 'running' || pod.unschedulableSince === undefined) return false;
  // A pod that has just left may have made the room, and the scheduler has not had its turn.
  const lastPodEventAt = Date.parse(stateNode.claim?.status.lastPodEventTime ?? '') || 0;
  const longAgo = now - PROVISIONING.refusedAfterMs;
  if (Math.max(pod.unschedulableSince, startedAt(stateNode), lastPodEventAt) > longAgo) return false;
  // At 50 bindings a second, a large scale-up takes minutes, and a node that is still taking its pods refuses none.
  return !stateNode.pods.some(
    (other) => other.createdAt <= pod.createdAt + MINUTE_MS && (other.startedAt ?? 0) > longAgo,
  );
}

/**
 * Started nodes of a scale-up that is still under way: another of its nodes is booting, or the scheduler is still
 * filling them. Which pods it will strand is not known until then, and a guess would buy small nodes in dribbles.
 */
function landingNodes(planner: Planner, pods: readonly Pod[], now: EpochMs): Set<StateNode> {
  const boughtAt = ({ claim }: StateNode) => (claim ? createdAtOf(claim) : 0);
  const fresh = planner.stateNodes.filter(
    (stateNode) =>
      stateNode.claim && stateNode.state === 'running' && now - startedAt(stateNode) < PROVISIONING.landingMs,
  );
  if (fresh.length === 0) return new Set();
  const booting = planner.stateNodes.filter(({ state }) => state === 'booting');
  const lastBoughtAt = Math.max(...fresh.map(boughtAt));
  const awaited = pods.filter((pod) => pod.nodeName === undefined && wasWaitingAt(pod, lastBoughtAt));
  const { existing } = planner.replay({ pods: awaited, initializedOnly: true });
  const filling = new Set(existing.map(({ node }) => node));
  const busyAt = [...new Set([...booting, ...fresh.filter(({ name }) => filling.has(name))].map(boughtAt))];
  return new Set(
    fresh.filter((stateNode) => busyAt.some((at) => Math.abs(at - boughtAt(stateNode)) <= SAME_SCALE_UP_MS)),
  );
}

/** Creation times are in whole seconds. */
const wasWaitingAt = (pod: Pod, at: EpochMs): boolean => pod.createdAt <= at + SECOND_MS;

/** Whether a pod's nominated node will soon be free for it. A victim may have hours to end, or be stuck. */
function nominationHolds(pod: Pod, stateNode: StateNode | undefined, now: EpochMs): boolean {
  if (!stateNode || stateNode.state === 'closed') return false;
  const hasWaited = now - (pod.unschedulableSince ?? now) > PROVISIONING.refusedAfterMs;
  const isSlowToEnd = ({ deletedAt = now }: Pod) => Math.abs(deletedAt - now) > PROVISIONING.leadMs;
  return !(hasWaited && stateNode.pods.some(isSlowToEnd));
}

/** A pod that has preempted another is already counted on the node that it was promised. */
function withNominated(existing: readonly NodeAssignment[], nominated: readonly Pod[]): NodeAssignment[] {
  const all = [...existing, ...nominated.map((pod) => ({ node: pod.nominatedNodeName ?? '', pods: [pod] }))];
  const byNode = Map.groupBy(all, ({ node }) => node);
  return [...byNode].map(([node, parts]) => ({
    node,
    pods: parts.flatMap(({ pods }) => pods),
  }));
}

/** Which pods need a place, where they fit, and what to buy for the rest. Equal input gives an equal answer. */
export function decideLaunches(view: ClusterView, market: Market, at: ProvisionMoment): LaunchPlan {
  const { now, settings, maxSteps, untried = false } = at;
  const priced = atTheMargin(market, view);
  const planner = createPlanner(view, priced, settings, now);
  const terms = createTermsKeeper(planner, view, priced, at);
  const byName = new Map<string | undefined, StateNode>(planner.stateNodes.map((each) => [each.name, each]));
  const unbound = Map.groupBy(unboundPods(view, untried), (pod) =>
    nominationHolds(pod, byName.get(pod.nominatedNodeName), now),
  );
  const displaced = displacedPods(view, planner.stateNodes, { now, untried });
  const pods = [...(unbound.get(false) ?? []).sort((a, b) => a.createdAt - b.createdAt), ...displaced.pods];
  const landing = pods.length > 0 ? landingNodes(planner, pods, now) : new Set<StateNode>();
  const gangs = waitingGangs(pods, view);
  const assembling = new Set(gangs.filter((gang) => isAssembling(gang, now)).map(({ key }) => key));
  const place = (some: readonly Pod[]) =>
    planner.place({
      pods: some,
      maxSteps,
      hedge: true,
      isRefused: (pod, stateNode) =>
        isRefused(pod, stateNode, now) &&
        !assembling.has(gangKeyOf(pod)) &&
        !standsInForProbe(pod, stateNode, view, now),
      ...(landing.size > 0 && {
        awaits: (pod, stateNode) =>
          landing.has(stateNode) && !!stateNode.claim && wasWaitingAt(pod, createdAtOf(stateNode.claim)),
      }),
    });
  const cheapest = placeWholeGangs(pods, gangs, {
    now,
    place: (some) => withinCommitments(place(some), view, market, at),
    inEachDomain: (gang) => inEachDomain(gang, planner, view),
  });
  const planned = splitForStandby(cheapest, at.standby ?? [], () => createPlanner(view, priced, settings, now));
  const schedule = { ...planned, launch: terms.steer(terms.count(lastingClaims(view)), planned.launch) };
  const isWaiting =
    schedule.existing.length > 0 ||
    unbound.has(true) ||
    schedule.unschedulable.some(({ code }) => code === 'CapacityUnavailable' || code === 'GangIncomplete');
  const nextLookMs = landing.size > 0 ? LANDING_LOOK_MS : isWaiting ? WAITING_LOOK_MS : Infinity;
  const spare = decideSpareCapacity({ planner, terms }, view, schedule, at);
  const launch = [...schedule.launch, ...spare.launch];
  const existing = withNominated(schedule.existing, unbound.get(true) ?? []);
  const lookAgainAt = earliest([
    now + nextLookMs,
    displaced.nextFreedAt,
    spare.lookAgainAt,
    nextCapacityChange(view.pools, at),
  ]);
  return { ...schedule, launch, bufferUpdates: spare.bufferUpdates, existing, lookAgainAt };
}
