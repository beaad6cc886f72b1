import type { ClusterView } from '../../model/cluster-view.ts';
import type { Market } from '../../model/market.ts';
import { isDaemon, type Pod } from '../../model/pod.ts';
import type { Settings } from '../../model/settings.ts';
import { DAY_MS, type EpochMs, earliest, MINUTE_MS } from '../../model/time.ts';
import { createPlanner } from '../../scheduling/planner.ts';
import type { Unplaced } from '../../scheduling/schedule.ts';
import { type Disruption, decideDisruption } from '../disruption/decide.ts';
import { type Round, roundOf } from '../disruption/history.ts';
import type { Kept } from '../disruption/kept.ts';
import type { Move } from '../disruption/move.ts';
import { MOVE_ANNOTATION } from '../disruption/records.ts';
import { inEvictionOrder } from '../disruption/rehome.ts';
import { decideLaunches } from '../provision.ts';
import { withNothingUnderway, withoutNodes } from './departures.ts';
import { type Stage, withNewNodes } from './new-nodes.ts';

export interface Future {
  /** New nodes are named `<pool>-new-<number>`, and each pod is where kube-scheduler would have put it. */
  readonly view: ClusterView;
  /** In order. A later one may remove a node that an earlier one launched. */
  readonly moves: readonly Move[];
  readonly kept: readonly Kept[];
  readonly unschedulable: readonly Unplaced[];
  /** False if it was still changing when the passes ran out. */
  readonly atRest: boolean;
}

export interface Outset {
  readonly now: EpochMs;
  readonly settings: Settings;
  readonly maxPasses?: number;
  onPass?(pass: number, moves: number): void;
}

const DEFAULT_MAX_PASSES = 60;
/** Long enough to reach a weekly window. */
const HORIZON_MS = 7 * DAY_MS;
const PROVISION_PASSES = 6;
/** Seeds for the order in which kube-scheduler meets pods: a drain's, and that of a scale-up. */
const [AS_EVICTED, AS_CREATED] = [0, 1];

/** Runs provisioning and disruption in turn, with the workload held still, until neither has anything left to do. */
export function playForward(start: ClusterView, market: Market, outset: Outset): Future {
  const { settings, maxPasses = DEFAULT_MAX_PASSES } = outset;
  const moves: Move[] = [];
  const rounds: Round[] = [];
  const nameIn = namer(start);
  let now = outset.now;
  let { view, unschedulable } = provision(withNothingUnderway(start, market, now), { market, now, nameIn }, settings);

  for (let pass = 1; ; pass++) {
    const decision = decideDisruption(view, market, { now, settings, history: { rounds }, podsRecover: true });
    const { kept } = decision;
    outset.onPass?.(pass, moves.length);
    // A node that was bought back would only be bought back again.
    const nextAt =
      decision.moves.length > 0
        ? now
        : earliest(kept.map((each) => (each.code === 'BoughtBack' ? undefined : each.until)));
    const atRest = nextAt === undefined || nextAt > outset.now + HORIZON_MS;
    if (atRest || pass >= maxPasses) return { view, moves, kept, unschedulable, atRest };

    view = withNotes(view, decision);
    if (decision.moves.length > 0) {
      const stage = { market, now, nameIn };
      moves.push(...decision.moves);
      rounds.push(
        roundOf(
          decision.moves.filter(({ forced }) => !forced),
          now,
        ),
      );
      const replacements = decision.moves.flatMap((move) => move.replacements);
      view = withNewNodes(view, replacements, stage, { [MOVE_ANNOTATION.replacementFor]: 'finished' });
      view = withoutNodes(
        view,
        decision.moves.flatMap(({ members }) => members),
        now,
      );
      ({ view, unschedulable } = provision(view, stage, settings));
    }
    now = Math.max(nextAt, now + MINUTE_MS);
  }
}

function provision(start: ClusterView, stage: Stage, settings: Settings): Pick<Future, 'view' | 'unschedulable'> {
  let view = withPodsBound(start, stage, settings, AS_EVICTED);
  for (let pass = 1; ; pass++) {
    const { launch, unschedulable } = decideLaunches(view, stage.market, { now: stage.now, settings, untried: true });
    if (launch.length === 0 || pass > PROVISION_PASSES) return { view, unschedulable };
    view = withPodsBound(withNewNodes(view, launch, stage), stage, settings, AS_CREATED);
  }
}

const isWaiting = (pod: Pod): boolean => !pod.nodeName && pod.phase === 'Pending' && !pod.gated && !isDaemon(pod);

function withPodsBound(view: ClusterView, { market, now }: Stage, settings: Settings, seed: number): ClusterView {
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

function namer({ nodes, claims }: ClusterView): Stage['nameIn'] {
  const taken = new Set([...nodes, ...claims.map(({ metadata }) => metadata)].map(({ name }) => name));
  let count = 0;
  return (pool) => {
    while (taken.has(`${pool}-new-${++count}`));
    return `${pool}-new-${count}`;
  };
}
