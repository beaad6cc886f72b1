import { memo } from '../../model/memo.ts';
import type { Pod } from '../../model/pod.ts';
import type { Settings } from '../../model/settings.ts';
import type { EpochMs } from '../../model/time.ts';
import type { Schedule } from '../../scheduling/schedule.ts';
import type { Allowance } from './allowance.ts';
import { poolBackoffHold } from './backoff.ts';
import { type Candidate, type Fleet, isCandidate, type Member, podsOf } from './fleet.ts';
import type { Floor } from './floor.ts';
import type { Guards } from './guards.ts';
import type { Hold } from './kept.ts';
import type { Move } from './move.ts';
import type { MoveReason } from './records.ts';
import type { Rollouts } from './rollouts.ts';

export interface Surroundings {
  readonly fleet: Fleet;
  readonly guards: Guards;
  readonly allowance: Allowance;
  readonly rollouts: Rollouts;
  readonly settings: Settings;
  readonly now: EpochMs;
  /** Surveyed on first use, since a pass with nothing to move has no need of it. */
  readonly floor: () => Floor;
}

/** One pass's verdicts so far. Each node ends in one move, or with one hold. */
export interface Slate extends Surroundings {
  readonly moves: readonly Move[];
  readonly holds: ReadonlyMap<Member, Hold>;
  isOpen(member: Member): boolean;
  keep(member: Member, hold: Hold): void;
  /** Why these nodes may not go on top of the moves already chosen. */
  clash(nodes: readonly Candidate[], reason: MoveReason): Hold | undefined;
  /** Why a pool launches no replacements just now. */
  resting(pool: string, reason: MoveReason): Hold | undefined;
  /** The move of this pass that evicts the pod. */
  moveOf(pod: Pod): Move | undefined;
  /** `absorbs` are moves of this pass that become part of this one. */
  accept(move: Move, schedule?: Schedule, absorbs?: readonly Move[]): void;
}

export const NOTHING_TO_PLACE: Schedule = { launch: [], existing: [], unschedulable: [] };

export function createSlate(surroundings: Surroundings): Slate {
  const { fleet, allowance, rollouts, floor, now } = surroundings;
  const resting = new Map<string, Hold | undefined>();
  const moves: Move[] = [];
  const moved = new Set<Member>();
  const evictedBy = new Map<Pod, Move>();
  const holds = new Map<Member, Hold>();
  return {
    ...surroundings,
    moves,
    holds,
    isOpen: (member) => !moved.has(member) && !holds.has(member),
    keep: (member, hold) => void holds.set(member, hold),
    clash: (nodes, reason) =>
      rollouts.stopOn(nodes, reason) ??
      allowance.objection(nodes, reason) ??
      rollouts.paceOn(nodes, reason) ??
      (reason === 'Unhealthy' ? undefined : nodes.map((node) => floor().awaits(node)).find((hold) => hold)),
    resting: (pool, reason) => memo(resting, `${pool} ${reason}`, () => poolBackoffHold(fleet, pool, reason, now)),
    moveOf: (pod) => evictedBy.get(pod),
    accept(move, schedule = NOTHING_TO_PLACE, absorbs = []) {
      const added = move.members.filter((member) => !moved.has(member));
      for (const earlier of absorbs) moves.splice(moves.indexOf(earlier), 1);
      moves.push(move);
      for (const member of added) moved.add(member);
      for (const pod of podsOf(move.members)) evictedBy.set(pod, move);
      allowance.take(added.filter(isCandidate), move.reason);
      rollouts.take(added.filter(isCandidate));
      if (move.forced) floor().expect(added);
      else floor().vacate(added, schedule);
    },
  };
}
