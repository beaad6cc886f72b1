import { type Disruption, decideDisruption } from '../../../functions/disrupt/decide/decide.ts';
import { type Round, roundOf } from '../../../functions/disrupt/decide/history.ts';
import type { Kept } from '../../../functions/disrupt/decide/kept.ts';
import type { Move } from '../../../functions/disrupt/decide/move.ts';
import { decideLaunches } from '../../../shared/demand/launch-plan.ts';
import { SLEEP_ORDER, type Sleep, sleepingPools } from '../../../shared/model/capacity/sleep.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import type { Market } from '../../../shared/model/market.ts';
import { isDaemon, type Pod } from '../../../shared/model/pod.ts';
import { MOVE_ANNOTATION } from '../../../shared/model/records/moves.ts';
import type { Moment, Settings } from '../../../shared/model/settings.ts';
import { DAY_MS, type EpochMs, earliest, MINUTE_MS } from '../../../shared/model/time.ts';
import { createPlanner } from '../../../shared/scheduling/planner.ts';
import type { Unplaced } from '../../../shared/scheduling/schedule.ts';
import { inEvictionOrder } from '../../../shared/workloads/eviction-order.ts';
import { withNothingUnderway, withoutNodes } from './departures.ts';
import { type Simulation, withNewNodes } from './new-nodes.ts';

export interface LookAhead {
  /** New nodes are named `<pool>-new-<number>`, and each pod is where kube-scheduler would have put it. */
  readonly view: ClusterView;
  /** In order. A later one may remove a node that an earlier one launched. */
  readonly moves: readonly Move[];
  readonly kept: readonly Kept[];
  readonly unschedulable: readonly Unplaced[];
  /** False if it was still changing when the passes ran out. */
  readonly atRest: boolean;
}

export interface LookAheadOptions extends Moment {
  readonly maxPasses?: number;
  onPass?(pass: number, moves: number): void;
}

const DEFAULT_MAX_PASSES = 60;
/** Long enough to reach a weekly window. */
const HORIZON_MS = 7 * DAY_MS;
const PROVISION_PASSES = 6;
/** Seeds for the order in which kube-scheduler meets pods: a drain's, and that of a scale-up. */
const [AS_EVICTED, AS_CREATED] = [0, 1];

/** The cluster with these pools asleep and the rest awake, for as far as a look ahead goes. */
export function withSleepFixed(view: ClusterView, asleep: ReadonlyMap<string, Sleep>, now: EpochMs): ClusterView {
  const pools = view.pools.map((pool) => {
    const sleep = asleep.get(pool.metadata.name);
    const order = sleep ? { sleep: { graceMs: sleep.graceMs } } : { wake: { at: now, until: now + 2 * HORIZON_MS } };
    return {
      ...pool,
      metadata: { ...pool.metadata, annotations: { ...pool.metadata.annotations, ...SLEEP_ORDER.write(order) } },
    };
  });
  return { ...view, pools };
}

/** Runs provisioning and disruption in turn, with the workload held still, until neither has anything left to do. */
export function lookAhead(start: ClusterView, market: Market, options: LookAheadOptions): LookAhead {
  const { settings, maxPasses = DEFAULT_MAX_PASSES } = options;
  const moves: Move[] = [];
  const rounds: Round[] = [];
  const nameIn = namer(start);
  let now = options.now;
  const still = withSleepFixed(start, sleepingPools(start.pools, options), now);
  let { view, unschedulable } = provision(withNothingUnderway(still, market, now), { market, now, nameIn }, settings);

  for (let pass = 1; ; pass++) {
    const decision = decideDisruption(view, market, { now, settings, history: { rounds }, podsRecover: true });
    const { kept } = decision;
    options.onPass?.(pass, moves.length);
    // A node that was bought back would only be bought back again.
    const nextAt =
      decision.moves.length > 0
        ? now
        : earliest(kept.map((each) => (each.code === 'BoughtBack' ? undefined : each.until)));
    const atRest = nextAt === undefined || nextAt > options.now + HORIZON_MS;
    if (atRest || pass >= maxPasses) return { view, moves, kept, unschedulable, atRest };

    view = withNotes(view, decision);
    if (decision.moves.length > 0) {
      const simulation = { market, now, nameIn };
      moves.push(...decision.moves);
      const chosen = decision.moves.filter(({ forced }) => !forced);
      rounds.push(roundOf(chosen, now));
      const replacements = decision.moves.flatMap((move) => move.replacements);
      view = withNewNodes(view, replacements, simulation, { [MOVE_ANNOTATION.replacementFor]: 'finished' });
      const removed = decision.moves.flatMap(({ members }) => members);
      view = withoutNodes(view, removed, now);
      ({ view, unschedulable } = provision(view, simulation, settings));
    }
    now = Math.max(nextAt, now + MINUTE_MS);
  }
}

function provision(
  start: ClusterView,
  simulation: Simulation,
  settings: Settings,
): Pick<LookAhead, 'view' | 'unschedulable'> {
  let view = withPodsBound(start, simulation, settings, AS_EVICTED);
  for (let pass = 1; ; pass++) {
    const { launch, unschedulable } = decideLaunches(view, simulation.market, {
      now: simulation.now,
      settings,
      untried: true,
    });
    if (launch.length === 0 || pass > PROVISION_PASSES) return { view, unschedulable };
    view = withPodsBound(withNewNodes(view, launch, simulation), simulation, settings, AS_CREATED);
  }
}

const isWaiting = (pod: Pod): boolean => !pod.nodeName && pod.phase === 'Pending' && !pod.gated && !isDaemon(pod);

function withPodsBound(view: ClusterView, { market, now }: Simulation, settings: Settings, seed: number): ClusterView {
  const waiting = view.pods.filter(isWaiting);
  if (waiting.length === 0) return view;
  const { existing } = createPlanner(view, market, settings).replay({ pods: inEvictionOrder(waiting), seed });
  const nodeOf = new Map(existing.flatMap(({ node, pods }) => pods.map((pod) => [pod, node] as const)));
  const running = { phase: 'Running', ready: true, startedAt: now, unschedulableSince: undefined } as const;
  const pods = view.pods.map((pod) => (nodeOf.has(pod) ? { ...pod, ...running, nodeName: nodeOf.get(pod) } : pod));
  return { ...view, pods };
}

function withNotes(view: ClusterView, { claimNotes }: Disruption): ClusterView {
  const noted = new Map(claimNotes.map(({ node, annotations }) => [node.claim, annotations]));
  const claims = view.claims.map((claim) => {
    const annotations = { ...claim.metadata.annotations, ...noted.get(claim) };
    return noted.get(claim) ? { ...claim, metadata: { ...claim.metadata, annotations } } : claim;
  });
  return { ...view, claims };
}

function namer({ nodes, claims }: ClusterView): Simulation['nameIn'] {
  const taken = new Set([...nodes, ...claims.map(({ metadata }) => metadata)].map(({ name }) => name));
  let count = 0;
  return (pool) => {
    while (taken.has(`${pool}-new-${++count}`));
    return `${pool}-new-${count}`;
  };
}
