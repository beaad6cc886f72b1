import { isBufferPod, reservesOf } from '../../../shared/demand/buffers.ts';
import { decideLaunches } from '../../../shared/demand/launch-plan.ts';
import { createTermsKeeper, type TermsKeeper } from '../../../shared/demand/pool-terms.ts';
import { withoutSpareCapacity } from '../../../shared/demand/spare-capacity.ts';
import { sleepingPools } from '../../../shared/model/capacity/sleep.ts';
import { memo, once } from '../../../shared/model/memo.ts';
import { type Pod, podKey } from '../../../shared/model/pod.ts';
import { awaitsMove } from '../../../shared/model/records/claims.ts';
import type { Moment } from '../../../shared/model/settings.ts';
import type { EpochMs } from '../../../shared/model/time.ts';
import { atTheMargin } from '../../../shared/scheduling/cost/margin.ts';
import { createPlanner, type Planner } from '../../../shared/scheduling/planner.ts';
import type { NodeAssignment, Schedule } from '../../../shared/scheduling/schedule.ts';
import { PROVISIONING } from '../../../shared/scheduling/tuning.ts';
import { podNamed } from '../../../shared/workloads/pod-rules.ts';
import { consolidateAfterHold } from './consolidate-after.ts';
import type { Candidate } from './inventory.ts';
import { type Inventory, isCandidate, isLeaving, type Member, namesOf, podsOf } from './inventory.ts';
import type { Hold } from './kept.ts';
import type { Departure } from './rehome.ts';

/** The cluster's room, less all that is spoken for: by waiting pods, by buffers, and by moves. */
export interface FreeRoom {
  readonly planner: Planner;
  readonly terms: TermsKeeper;
  /** Nodes inside their pool's `consolidateAfter`. They may be short-lived, so consolidation sends no pod there. */
  unsettled(): ReadonlySet<string>;
  /** Nodes that are waiting to go, with a pool that was deleted or is asleep. */
  readonly doomed: ReadonlySet<string>;
  /** Why a node must stay for pods that are on their way to it. */
  awaits(node: Member): Hold | undefined;
  /** What would need a place if these nodes went: their pods, and any that this pass has put there on paper. */
  departureOf(nodes: readonly Member[], canWait?: (pod: Pod) => boolean): Departure;
  /** For nodes that are going already. Those that will take their pods must stay. */
  expect(nodes: readonly Member[], schedule?: Schedule): void;
  /** For a move of this pass. A node that would take its pods may still go, if they have somewhere else. */
  vacate(nodes: readonly Member[], schedule: Schedule): void;
  /** A planner for the room as it is now, which later moves leave alone. It is built when it is first needed. */
  freeze(): () => Planner;
}

/** No scheduler has so much as tried it in all this time, so room that is kept for it would stay empty. */
const isIgnored = ({ nodeName, unschedulableSince, createdAt }: Pod, now: EpochMs): boolean =>
  !nodeName && unschedulableSince === undefined && createdAt > 0 && now - createdAt >= PROVISIONING.refusedAfterMs;

export function measureFreeRoom(inventory: Inventory, at: Moment): FreeRoom {
  const { view } = inventory;
  const market = atTheMargin(inventory.market, view);
  const planner = createPlanner(view, market, at.settings, at.now);
  const awaited = new Map<string, Pod>();
  const incoming = new Map<string, Pod[]>();

  const commits: (readonly [Schedule, readonly string[]])[] = [];

  function commit(schedule: Schedule, leaving: readonly string[]): void {
    planner.commit(schedule, leaving);
    commits.push([schedule, leaving]);
  }

  function promise(existing: readonly NodeAssignment[], leaving: readonly string[] = []): void {
    commit({ existing, launch: [], unschedulable: [] }, leaving);
    for (const { node, pods } of existing) if (pods[0]) awaited.set(node, pods[0]);
  }

  function vacate(nodes: readonly Member[], schedule: Schedule): void {
    commit(schedule, namesOf(nodes));
    for (const { node, pods } of schedule.existing) memo(incoming, node, () => []).push(...pods);
  }

  const unbound = view.pods.some(({ nodeName, phase }) => !nodeName && phase === 'Pending');
  if (unbound || inventory.members.some(isLeaving)) {
    const pods = unbound ? view.pods.filter((pod) => !isIgnored(pod, at.now)) : view.pods;
    promise(
      decideLaunches(withoutSpareCapacity({ ...view, pods }), inventory.market, { ...at, untried: true, maxSteps: 0 })
        .existing,
    );
  }
  const reserved = reservesOf(view).flatMap(({ pods }) => pods);
  if (reserved.length > 0) vacate([], planner.place({ pods: reserved, launch: false }));

  const asleep = sleepingPools(view.pools, at);
  const isUnsettled = (node: Candidate) => consolidateAfterHold(node, at.now)?.code === 'ConsolidateAfter';
  return {
    planner,
    vacate,
    unsettled: once(() => new Set(namesOf(inventory.members.filter(isCandidate).filter(isUnsettled)))),
    terms: createTermsKeeper(planner, view, market, at),
    doomed: new Set(
      namesOf(inventory.members.filter(({ claim, policy }) => awaitsMove(claim) || asleep.has(policy?.name ?? ''))),
    ),
    freeze() {
      const made = [...commits];
      return once(() => {
        const frozen = createPlanner(view, market, at.settings, at.now);
        for (const [schedule, leaving] of made) frozen.commit(schedule, leaving);
        return frozen;
      });
    },
    awaits({ name }) {
      const pod = awaited.get(name);
      return pod && awaitingHold(pod);
    },
    departureOf(nodes, canWait) {
      const extra = nodes.flatMap(({ name }) => incoming.get(name) ?? []);
      // Another move's pods may be evicted at once, so they cannot wait for a node to be launched.
      const evicted = extra.find((pod) => !isBufferPod(pod) && !canWait?.(pod));
      const crowded = evicted && awaitingHold(evicted);
      return { pods: [...podsOf(nodes), ...extra], leaving: namesOf(nodes), launch: !evicted, crowded };
    },
    expect(nodes, schedule) {
      const [pods, leaving] = [podsOf(nodes), namesOf(nodes)];
      const placed = schedule ?? (pods.length > 0 ? planner.place({ pods, leaving, launch: false }) : undefined);
      promise(placed?.existing ?? [], leaving);
    },
  };
}

const awaitingHold = (pod: Pod): Hold => ({
  code: 'AwaitingPods',
  passing: true,
  reason: `Its room is needed for pod ${podKey(pod)}.`,
  holder: podNamed(pod),
});
