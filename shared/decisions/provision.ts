import { createdAtOf } from '../model/claim-records.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { conditionOf, trueSince } from '../model/conditions.ts';
import { groupBy } from '../model/group-by.ts';
import { LABEL } from '../model/labels.ts';
import type { Market } from '../model/market.ts';
import { plannedPodsOf, SAME_SCALE_UP_MS } from '../model/planned-pods.ts';
import type { Pod } from '../model/pod.ts';
import type { Settings } from '../model/settings.ts';
import { type EpochMs, earliest, MINUTE_MS, SECOND_MS } from '../model/time.ts';
import type { Site } from '../scheduling/cluster/sites.ts';
import { createPlanner, type Planner } from '../scheduling/planner.ts';
import type { Placement, Schedule } from '../scheduling/schedule.ts';
import { REGISTRATION_CONDITION } from './brake.ts';
import { displacedPods, unboundPods } from './provision-demand.ts';
import { type BufferUpdate, decideSpareCapacity } from './spare-capacity.ts';

export interface ProvisionMoment {
  readonly now: EpochMs;
  readonly settings: Settings;
  readonly maxSteps?: number;
  /** Also plan for unbound pods that kube-scheduler has not turned down yet, as a plan from files must. */
  readonly untried?: boolean;
}

export interface LaunchPlan extends Schedule {
  readonly bufferUpdates?: readonly BufferUpdate[];
  readonly lookAgainAt?: EpochMs;
}

/** A node that has had room for a pod this long, with the pod still unbound, is no room for it. */
export const REFUSED_AFTER_MS = 2 * MINUTE_MS;
/** The longest that pods wait, after the node bought for them has started, for the rest of their scale-up to land. */
export const LANDING_MS = MINUTE_MS;
const STAND_IN_MS = 10 * MINUTE_MS;
const LANDING_LOOK_MS = 2 * SECOND_MS;
const WAITING_LOOK_MS = 30 * SECOND_MS;

/** When it could first take pods. Zero where nothing says. */
function startedAt({ node, claim }: Site): EpochMs {
  const ready = node?.conditions.find(({ type }) => type === 'Ready')?.since;
  return Math.max(ready ?? 0, (claim && trueSince(claim, 'Initialized')) ?? 0);
}

/** While a pool is braked, a node that it bought for other pods is as good a try as a probe, and costs nothing more. */
function standsInForProbe({ shape }: Pod, site: Site, view: ClusterView, now: EpochMs): boolean {
  if (!site.claim || now >= startedAt(site) + STAND_IN_MS || plannedPodsOf(site.claim).has(shape.id)) return false;
  const pool = view.pools.find(({ metadata }) => metadata.name === site.label(LABEL.nodePool));
  return pool !== undefined && conditionOf(pool, REGISTRATION_CONDITION)?.status === 'False';
}

function isRefused(pod: Pod, site: Site, now: EpochMs): boolean {
  if (site.state !== 'running' || pod.unschedulableSince === undefined) return false;
  // A pod that has just left may have made the room, and the scheduler has not had its turn.
  const lastPodEventAt = Date.parse(site.claim?.status.lastPodEventTime ?? '') || 0;
  const longAgo = now - REFUSED_AFTER_MS;
  if (Math.max(pod.unschedulableSince, startedAt(site), lastPodEventAt) > longAgo) return false;
  // At 50 bindings a second, a large scale-up takes minutes, and a node that is still taking its pods refuses none.
  return !site.pods.some((other) => other.createdAt <= pod.createdAt + MINUTE_MS && (other.startedAt ?? 0) > longAgo);
}

/**
 * Started nodes of a scale-up that is still under way: another of its nodes is booting, or the scheduler is still
 * filling them. Which pods it will strand is not known until then, and a guess would buy small nodes in dribbles.
 */
function landingSites(planner: Planner, pods: readonly Pod[], now: EpochMs): Set<Site> {
  const boughtAt = ({ claim }: Site) => (claim ? createdAtOf(claim) : 0);
  const fresh = planner.sites.filter(
    (site) => site.claim && site.state === 'running' && now - startedAt(site) < LANDING_MS,
  );
  if (fresh.length === 0) return new Set();
  const booting = planner.sites.filter(({ state }) => state === 'booting');
  const lastBoughtAt = Math.max(...fresh.map(boughtAt));
  const awaited = pods.filter((pod) => pod.nodeName === undefined && wasWaitingAt(pod, lastBoughtAt));
  const { existing } = planner.replay({ pods: awaited, initializedOnly: true });
  const filling = new Set(existing.map(({ node }) => node));
  const busyAt = [...new Set([...booting, ...fresh.filter(({ name }) => filling.has(name))].map(boughtAt))];
  return new Set(fresh.filter((site) => busyAt.some((at) => Math.abs(at - boughtAt(site)) <= SAME_SCALE_UP_MS)));
}

/** Creation times are in whole seconds. */
const wasWaitingAt = (pod: Pod, at: EpochMs): boolean => pod.createdAt <= at + SECOND_MS;

/** A pod that has preempted another is already counted on the node that it was promised. */
function withNominated(existing: readonly Placement[], nominated: readonly Pod[]): Placement[] {
  const all = [...existing, ...nominated.map((pod) => ({ node: pod.nominatedNodeName ?? '', pods: [pod] }))];
  return [...groupBy(all, ({ node }) => node)].map(([node, parts]) => ({
    node,
    pods: parts.flatMap(({ pods }) => pods),
  }));
}

/** Which pods need a place, where they fit, and what to buy for the rest. Equal input gives an equal answer. */
export function decideLaunches(view: ClusterView, market: Market, at: ProvisionMoment): LaunchPlan {
  const { now, settings, maxSteps, untried = false } = at;
  const planner = createPlanner(view, market, settings);
  const open = new Set(planner.sites.filter(({ state }) => state !== 'closed').map(({ name }) => name));
  const unbound = groupBy(unboundPods(view, untried), (pod) => open.has(pod.nominatedNodeName ?? ''));
  const displaced = displacedPods(view, planner.sites, { now, untried });
  const pods = [...(unbound.get(false) ?? []).sort((a, b) => a.createdAt - b.createdAt), ...displaced.pods];
  const landing = pods.length > 0 ? landingSites(planner, pods, now) : new Set<Site>();
  const schedule = planner.place({
    pods,
    maxSteps,
    hedge: true,
    isRefused: (pod, site) => isRefused(pod, site, now) && !standsInForProbe(pod, site, view, now),
    ...(landing.size > 0 && {
      awaits: (pod, site) => landing.has(site) && !!site.claim && wasWaitingAt(pod, createdAtOf(site.claim)),
    }),
  });
  const isWaiting =
    schedule.existing.length > 0 || schedule.unschedulable.some(({ code }) => code === 'CapacityUnavailable');
  const nextLookMs = landing.size > 0 ? LANDING_LOOK_MS : isWaiting ? WAITING_LOOK_MS : Number.POSITIVE_INFINITY;
  const spare = decideSpareCapacity(planner, view, schedule, now);
  return {
    ...schedule,
    launch: [...schedule.launch, ...spare.launch],
    bufferUpdates: spare.bufferUpdates,
    existing: withNominated(schedule.existing, unbound.get(true) ?? []),
    lookAgainAt: earliest([now + nextLookMs, displaced.nextFreedAt, spare.lookAgainAt]),
  };
}
