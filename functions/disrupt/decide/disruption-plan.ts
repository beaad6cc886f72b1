import type { Sleep } from '../../../shared/model/capacity/sleep.ts';
import { memo } from '../../../shared/model/memo.ts';
import type { Pod } from '../../../shared/model/pod.ts';
import type { MoveReason } from '../../../shared/model/records/moves.ts';
import type { Settings } from '../../../shared/model/settings.ts';
import type { EpochMs } from '../../../shared/model/time.ts';
import type { Schedule } from '../../../shared/scheduling/schedule.ts';
import { poolBackoffHold } from './backoff.ts';
import type { Blockers } from './blockers.ts';
import type { DisruptionBudgets } from './budgets.ts';
import type { DemandHistory, Trend } from './demand-trend.ts';
import type { FreeRoom } from './free-room.ts';
import type { Round } from './history.ts';
import { type Candidate, type Inventory, isCandidate, type Member, podsOf } from './inventory.ts';
import type { Hold } from './kept.ts';
import type { Move } from './move.ts';
import type { Rollouts } from './rollouts.ts';

export interface DisruptionContext {
  readonly inventory: Inventory;
  readonly blockers: Blockers;
  readonly budgets: DisruptionBudgets;
  readonly rollouts: Rollouts;
  readonly settings: Settings;
  readonly now: EpochMs;
  /** Undefined for a pool whose demand is steady. */
  trendOf(pool: string): Trend | undefined;
  readonly rounds: readonly Round[];
  /** By pool name. */
  readonly asleep: ReadonlyMap<string, Sleep>;
  readonly demand: DemandHistory | undefined;
  /** Measured on first use, since a pass with nothing to move has no need of it. */
  readonly freeRoom: () => FreeRoom;
}

/** One pass's verdicts so far. Each node ends in one move, or with one hold. */
export interface DisruptionPlan extends DisruptionContext {
  readonly moves: readonly Move[];
  readonly holds: ReadonlyMap<Member, Hold>;
  isOpen(member: Member): boolean;
  keep(member: Member, hold: Hold): void;
  /** Why these nodes may not go on top of the moves already chosen. */
  conflict(nodes: readonly Candidate[], reason: MoveReason): Hold | undefined;
  /** Why a pool launches no replacements just now. */
  poolBackoff(pool: string, reason: MoveReason): Hold | undefined;
  /** The move of this pass that evicts the pod. */
  moveOf(pod: Pod): Move | undefined;
  /** `absorbs` are moves of this pass that become part of this one. */
  accept(move: Move, schedule?: Schedule, absorbs?: readonly Move[]): void;
}

export const NOTHING_TO_PLACE: Schedule = { launch: [], existing: [], unschedulable: [] };

export function createDisruptionPlan(context: DisruptionContext): DisruptionPlan {
  const { inventory, budgets, rollouts, freeRoom, now } = context;
  const poolBackoff = new Map<string, Hold | undefined>();
  const moves: Move[] = [];
  const moved = new Set<Member>();
  const evictedBy = new Map<Pod, Move>();
  const holds = new Map<Member, Hold>();
  return {
    ...context,
    moves,
    holds,
    isOpen: (member) => !moved.has(member) && !holds.has(member),
    keep: (member, hold) => void holds.set(member, hold),
    conflict: (nodes, reason) =>
      rollouts.stopOn(nodes, reason) ??
      budgets.blockerOf(nodes, reason) ??
      rollouts.paceOn(nodes, reason) ??
      (reason === 'Unhealthy' ? undefined : nodes.map((node) => freeRoom().awaits(node)).find((hold) => hold)),
    poolBackoff: (pool, reason) =>
      memo(poolBackoff, `${pool} ${reason}`, () => poolBackoffHold(inventory, pool, reason, now)),
    moveOf: (pod) => evictedBy.get(pod),
    accept(move, schedule = NOTHING_TO_PLACE, absorbs = []) {
      const added = move.members.filter((member) => !moved.has(member));
      for (const earlier of absorbs) moves.splice(moves.indexOf(earlier), 1);
      moves.push(move);
      for (const member of added) moved.add(member);
      for (const pod of podsOf(move.members)) evictedBy.set(pod, move);
      budgets.take(added.filter(isCandidate), move.reason);
      rollouts.take(added.filter(isCandidate));
      if (move.forced) freeRoom().expect(added);
      else freeRoom().vacate(added, schedule);
    },
  };
}
