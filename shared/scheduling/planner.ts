import { findByName } from '../model/api/metadata.ts';
import { termsOf } from '../model/capacity/terms.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { leastFailing } from '../model/failing-places.ts';
import type { Market } from '../model/market.ts';
import type { Pod } from '../model/pod.ts';
import type { Settings } from '../model/settings.ts';
import type { Launch, NodeAssignment, Schedule } from './schedule.ts';
import { type Offer, poolNameOf } from './snapshot/offers.ts';
import { Snapshot } from './snapshot/snapshot.ts';
import type { StateNode } from './snapshot/state-nodes.ts';
import { explain } from './solver/explain.ts';
import { replay } from './solver/kube-scheduler.ts';
import { launchesOf, launchOf, limitCheck } from './solver/launches.ts';
import { type Effort, search } from './solver/packing/search.ts';
import type { Bin, Placement } from './solver/placement.ts';
import { noteRefusals, type PastPasses, placePlannedPods } from './solver/planned-pods.ts';
import type { PodGroup } from './solver/pod-groups.ts';
import { PackingProblem, SolverCache, type WhatIf } from './solver/problem.ts';
import { SOLVER } from './tuning.ts';

export type PlaceRequest = WhatIf & PastPasses & Partial<Effort>;

export interface ReplayRequest extends Pick<WhatIf, 'pods' | 'leaving' | 'initializedOnly'> {
  /** Nodes that will be there, and empty. */
  readonly launch?: readonly Launch[];
  /** Zero, the default, takes the workloads in the order of `pods`. Any other shuffles them. */
  readonly seed?: number;
}

export interface Replay {
  readonly existing: readonly NodeAssignment[];
  /** For each launch, the pods that land on it. */
  readonly launched: readonly (readonly Pod[])[];
  readonly stranded: readonly Pod[];
}

export interface Planner {
  /** Every node, and every claim that has none yet. */
  readonly stateNodes: readonly StateNode[];
  /** Where these pods fit, and what to buy for the rest. Changes nothing, so it serves for what-ifs. */
  place(request: PlaceRequest): Schedule;
  /** Where kube-scheduler, which spreads pods and takes them in its own order, is likely to put them. */
  replay(request: ReplayRequest): Replay;
  /** Makes later answers take a schedule as done. */
  commit(schedule: Schedule, leaving?: Iterable<string>): void;
  /** Cheapest first, unavailable ones included. */
  offersOf(poolName: string): readonly Offer[];
  /** The cheapest node of a pool that holds its daemons, within the pool's limits. None while the pool is asleep. */
  emptyLaunch(poolName: string, narrowed?: Pick<WhatIf, 'allow' | 'leaving'>): Launch | undefined;
}

/** Hands out each group's pods in order. */
function podSupply(): (group: PodGroup, count: number) => Pod[] {
  const taken = new Map<PodGroup, number>();
  return (group, count) => {
    const from = taken.get(group) ?? 0;
    taken.set(group, from + count);
    return group.pods.slice(from, from + count);
  };
}

function outcomeOf(placement: Placement) {
  const takePods = podSupply();
  const podsOf = ({ demands }: Bin) => demands.flatMap(({ group }) => takePods(group, 1));
  const existing = placement.standing
    .filter(({ demands }) => demands.length > 0)
    .map((bin) => ({ node: bin.name, pods: podsOf(bin) }));
  return { takePods, podsOf, existing };
}

function place(problem: PackingProblem, request: PlaceRequest): Schedule {
  const isAwaited = (stateNode: StateNode) =>
    stateNode.claim !== undefined && (stateNode.state === 'booting' || request.awaits !== undefined);
  const start = problem.start(isAwaited);
  noteRefusals(problem, start, request);
  placePlannedPods(problem, start, isAwaited, request);
  const placement = search(problem, start, { ...request, maxSteps: request.maxSteps ?? SOLVER.maxSteps });
  const { takePods, podsOf, existing } = outcomeOf(placement);
  const launch = launchesOf(problem, placement, podsOf);
  const waiting = [...placement.waiting].flatMap(([demand, count]) => {
    const refusal = explain(problem, placement, demand);
    return takePods(demand.group, count).map((pod) => ({ pod, ...refusal }));
  });
  return { launch, existing, unschedulable: [...problem.unplaceable, ...waiting] };
}

function replayOn(problem: PackingProblem, { launch = [], seed = 0 }: ReplayRequest): Replay {
  const placement = problem.start();
  const bins = launch.map((each) => {
    const offer = problem.snapshot.offerOf(each);
    const footprint = { pool: each.nodePool, choices: [] };
    return (
      offer && placement.open({ offer, room: problem.axes.ofRoom(offer.room), cost: each.pricePerHour, footprint })
    );
  });
  replay(problem, placement, { seed });
  const { takePods, podsOf, existing } = outcomeOf(placement);
  const launched = bins.map((bin) => (bin ? podsOf(bin) : []));
  const waiting = [...placement.waiting].flatMap(([demand, count]) => takePods(demand.group, count));
  return { existing, launched, stranded: [...problem.unplaceable.map(({ pod }) => pod), ...waiting] };
}

function poolOffers({ view, catalog }: Snapshot, poolName: string) {
  const pool = findByName(view.pools, poolName);
  return (pool && catalog.templatesOf(pool)[0]?.offers) ?? [];
}

function emptyLaunch(
  snapshot: Snapshot,
  poolName: string,
  { allow = () => true, leaving = [] }: Pick<WhatIf, 'allow' | 'leaving'> = {},
): Launch | undefined {
  if (snapshot.asleep.has(poolName)) return undefined;
  const headroom = snapshot.headroomWithout(snapshot.stateNodesNamed(leaving));
  const offers = poolOffers(snapshot, poolName);
  const roomy = leastFailing(
    offers.filter(({ room, offering }) => !offering.unavailable && Object.values(room).every((left) => left >= 0)),
  ).filter(({ template, type, offering }) => allow(template.pool, type, offering));
  const first = roomy.find(
    (offer) =>
      headroom.inStock(offer.offering) && !headroom.limitPassedBy({ pool: poolNameOf(offer), choices: [offer] }),
  );
  if (!first) return undefined;
  const footprint = { pool: poolName, choices: [first] };
  headroom.charge(footprint);
  const { pool } = first.template;
  const sharers = pool.spec.replicas ?? Math.max(1, ...termsOf(pool).minNodes.map(({ nodes }) => nodes));
  const good = new Set(roomy.filter(limitCheck(headroom, footprint, sharers)));
  const bad = offers.filter((offer) => !good.has(offer) && !offer.offering.unavailable);
  return launchOf(first, { good: [...good], bad });
}

/** Indexes the view once. Neither the view nor the market is ever changed. */
export function createPlanner(view: ClusterView, market: Market, settings: Settings, now = view.takenAt): Planner {
  const snapshot = new Snapshot(view, market, { now, settings });
  const cache = new SolverCache();
  return {
    stateNodes: snapshot.stateNodes,
    place: (request) => place(new PackingProblem(snapshot, cache, request), request),
    replay: (request) => replayOn(new PackingProblem(snapshot, cache, { ...request, launch: false }), request),
    commit: (schedule, leaving = []) => snapshot.commit(schedule, leaving),
    offersOf: (poolName) => poolOffers(snapshot, poolName),
    emptyLaunch: (poolName, narrowed) => emptyLaunch(snapshot, poolName, narrowed),
  };
}
