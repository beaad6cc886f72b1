import type { NodePool } from '../model/api/node-pool.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { leastFailing } from '../model/failing-places.ts';
import type { Market } from '../model/market.ts';
import type { Pod } from '../model/pod.ts';
import type { Settings } from '../model/settings.ts';
import type { Choice } from './claim-choices.ts';
import { Cluster } from './cluster/cluster.ts';
import { poolNameOf } from './cluster/offers.ts';
import type { Site } from './cluster/sites.ts';
import { explain } from './explain.ts';
import { replay } from './kube-scheduler.ts';
import { launchesOf, launchOf, limitCheck } from './launches.ts';
import { type Effort, search } from './packing/search.ts';
import type { Board, Host } from './problem/board.ts';
import type { Group } from './problem/groups.ts';
import { Notes, Problem, type WhatIf } from './problem/problem.ts';
import { type History, keepPromises, noteRefusals } from './promises.ts';
import type { Launch, Placement, Schedule } from './schedule.ts';

/** A step is about one comparison of a pod with a node. */
const DEFAULT_MAX_STEPS = 20_000_000;

export type PlaceRequest = WhatIf & History & Partial<Effort>;

export interface ReplayRequest extends Pick<WhatIf, 'pods' | 'leaving' | 'initializedOnly'> {
  /** Nodes that will be there, and empty. */
  readonly launch?: readonly Launch[];
  /** Zero, the default, takes the workloads in the order of `pods`. Any other shuffles them. */
  readonly seed?: number;
}

export interface Replay {
  readonly existing: readonly Placement[];
  /** For each launch, the pods that land on it. */
  readonly launched: readonly (readonly Pod[])[];
  readonly stranded: readonly Pod[];
}

export interface Planner {
  /** Every node, and every claim that has none yet. */
  readonly sites: readonly Site[];
  /** Where these pods fit, and what to buy for the rest. Changes nothing, so it serves for what-ifs. */
  place(request: PlaceRequest): Schedule;
  /** Where kube-scheduler, which spreads pods and takes them in its own order, is likely to put them. */
  replay(request: ReplayRequest): Replay;
  /** Makes later answers take a schedule as done. */
  commit(schedule: Schedule, leaving?: Iterable<string>): void;
  /** Cheapest first, unavailable ones included. */
  offersOf(poolName: string): readonly (Choice & { readonly pool: NodePool })[];
  /** The cheapest node of a pool that holds its daemons, within the pool's limits. */
  emptyLaunch(poolName: string): Launch | undefined;
}

/** Hands out each group's pods in order. */
function podDealer(): (group: Group, count: number) => Pod[] {
  const dealt = new Map<Group, number>();
  return (group, count) => {
    const from = dealt.get(group) ?? 0;
    dealt.set(group, from + count);
    return group.pods.slice(from, from + count);
  };
}

function outcomeOf(board: Board) {
  const deal = podDealer();
  const podsOf = ({ needs }: Host) => needs.flatMap(({ group }) => deal(group, 1));
  const existing = board.standing
    .filter(({ needs }) => needs.length > 0)
    .map((host) => ({ node: host.name, pods: podsOf(host) }));
  return { deal, podsOf, existing };
}

function place(problem: Problem, request: PlaceRequest): Schedule {
  const isAwaited = (site: Site) =>
    site.claim !== undefined && (site.state === 'booting' || request.awaits !== undefined);
  const start = problem.start(isAwaited);
  noteRefusals(problem, start, request);
  keepPromises(problem, start, isAwaited, request);
  const board = search(problem, start, { ...request, maxSteps: request.maxSteps ?? DEFAULT_MAX_STEPS });
  const { deal, podsOf, existing } = outcomeOf(board);
  const launch = launchesOf(problem, board, podsOf);
  const waiting = [...board.waiting].flatMap(([need, count]) => {
    const refusal = explain(problem, board, need);
    return deal(need.group, count).map((pod) => ({ pod, ...refusal }));
  });
  return { launch, existing, unschedulable: [...problem.hopeless, ...waiting] };
}

function replayOn(problem: Problem, { launch = [], seed = 0 }: ReplayRequest): Replay {
  const board = problem.start();
  const hosts = launch.map((each) => {
    const offer = problem.cluster.offerOf(each);
    const footprint = { pool: each.nodePool, choices: [] };
    return offer && board.open({ offer, room: problem.axes.ofRoom(offer.room), cost: each.pricePerHour, footprint });
  });
  replay(problem, board, { seed });
  const { deal, podsOf, existing } = outcomeOf(board);
  const launched = hosts.map((host) => (host ? podsOf(host) : []));
  const waiting = [...board.waiting].flatMap(([need, count]) => deal(need.group, count));
  return { existing, launched, stranded: [...problem.hopeless.map(({ pod }) => pod), ...waiting] };
}

function poolOffers({ view, shop }: Cluster, poolName: string) {
  const pool = view.pools.find(({ metadata }) => metadata.name === poolName);
  return (pool && shop.templatesOf(pool)[0]?.offers) ?? [];
}

function emptyLaunch(cluster: Cluster, poolName: string): Launch | undefined {
  const allowance = cluster.allowanceWithout([]);
  const offers = poolOffers(cluster, poolName);
  const roomy = leastFailing(
    offers.filter(({ room, offering }) => !offering.unavailable && Object.values(room).every((left) => left >= 0)),
  );
  const first = roomy.find(
    (offer) =>
      allowance.inStock(offer.offering) && !allowance.limitPassedBy({ pool: poolNameOf(offer), choices: [offer] }),
  );
  if (!first) return undefined;
  const footprint = { pool: poolName, choices: [first] };
  allowance.charge(footprint);
  const good = new Set(roomy.filter(limitCheck(allowance, footprint, first.template.pool.spec.replicas ?? 1)));
  const bad = offers.filter((offer) => !good.has(offer) && !offer.offering.unavailable);
  return launchOf(first, { good: [...good], bad });
}

/** Indexes the view once. Neither the view nor the market is ever changed. */
export function createPlanner(view: ClusterView, market: Market, settings: Settings): Planner {
  const cluster = new Cluster(view, market, settings);
  const notes = new Notes();
  return {
    sites: cluster.sites,
    place: (request) => place(new Problem(cluster, notes, request), request),
    replay: (request) => replayOn(new Problem(cluster, notes, { ...request, launch: false }), request),
    commit: (schedule, leaving = []) => cluster.commit(schedule, leaving),
    offersOf: (poolName) =>
      poolOffers(cluster, poolName).map(({ template, type, offering }) => ({ pool: template.pool, type, offering })),
    emptyLaunch: (poolName) => emptyLaunch(cluster, poolName),
  };
}
