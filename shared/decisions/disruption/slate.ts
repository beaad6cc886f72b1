import { memo } from '../../model/memo.ts';
import type { Settings } from '../../model/settings.ts';
import type { EpochMs } from '../../model/time.ts';
import type { Schedule } from '../../scheduling/schedule.ts';
import type { Allowance } from './allowance.ts';
import { poolBackoffHold } from './backoff.ts';
import { type Candidate, type Fleet, isCandidate, type Member } from './fleet.ts';
import type { Floor } from './floor.ts';
import type { Guards } from './guards.ts';
import type { Hold } from './kept.ts';
import type { Move } from './move.ts';
import type { MoveReason } from './records.ts';

export interface Surroundings {
  readonly fleet: Fleet;
  readonly guards: Guards;
  readonly allowance: Allowance;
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
  resting(pool: string): Hold | undefined;
  accept(move: Move, schedule?: Schedule): void;
}

export const NOTHING_TO_PLACE: Schedule = { launch: [], existing: [], unschedulable: [] };

export function createSlate(surroundings: Surroundings): Slate {
  const { fleet, allowance, floor, now } = surroundings;
  const resting = new Map<string, Hold | undefined>();
  const moves: Move[] = [];
  const moved = new Set<Member>();
  const holds = new Map<Member, Hold>();
  return {
    ...surroundings,
    moves,
    holds,
    isOpen: (member) => !moved.has(member) && !holds.has(member),
    keep: (member, hold) => void holds.set(member, hold),
    clash: (nodes, reason) =>
      allowance.objection(nodes, reason) ?? nodes.map((node) => floor().awaits(node)).find((hold) => hold),
    resting: (pool) => memo(resting, pool, () => poolBackoffHold(fleet, pool, now)),
    accept(move, schedule) {
      moves.push(move);
      for (const member of move.members) moved.add(member);
      allowance.take(move.members.filter(isCandidate));
      if (move.forced) floor().expect(move.members);
      else floor().vacate(move.members, schedule ?? NOTHING_TO_PLACE);
    },
  };
}
