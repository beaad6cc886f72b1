import type { ClusterView } from '../../model/cluster-view.ts';
import type { Problem } from '../../model/input-error.ts';
import type { Market } from '../../model/market.ts';
import { memo, once } from '../../model/memo.ts';
import type { Settings } from '../../model/settings.ts';
import { type EpochMs, earliest } from '../../model/time.ts';
import { createAllowance, nextWindowEdge } from './allowance.ts';
import { backoffHold, boughtBack } from './backoff.ts';
import { consolidate } from './consolidation/consolidate.ts';
import { removeEmpty } from './consolidation/empty.ts';
import { type Drift, driftFinder } from './drift.ts';
import { type Candidate, type Fleet, isCandidate, isLeaving, type Member, surveyFleet } from './fleet.ts';
import { surveyFloor } from './floor.ts';
import { expiryOf, removeForced, repairOf } from './forced.ts';
import { createGuards } from './guards.ts';
import { type History, NO_HISTORY } from './history.ts';
import type { Hold, Kept } from './kept.ts';
import type { Move } from './move.ts';
import { type ClaimNote, claimNote, type PoolNote, poolNote } from './notes.ts';
import { policyWarnings } from './policy.ts';
import { settlingHold } from './quiet.ts';
import type { Backoff } from './records.ts';
import { type Outdated, replaceOutdated } from './replace.ts';
import { type Resumed, resumeMoves } from './resume.ts';
import { createSlate, type Slate } from './slate.ts';
import { busyHold, strangerHold, unfitHold } from './standing.ts';
import { isTainted } from './underway.ts';

export interface DisruptionMoment {
  readonly now: EpochMs;
  readonly settings: Settings;
  readonly history?: History;
  /** Set while Joiner may remove no node of its own accord. */
  readonly standDown?: Hold;
  /** Bounds the search for consolidations. A step is about one pod in one what-if. */
  readonly maxSteps?: number;
}

export interface Disruption {
  /** All that would start now, within budgets. */
  readonly moves: readonly Move[];
  /** Why each other node stays. */
  readonly kept: readonly Kept[];
  /** Errors and doubts about the pools' disruption settings. */
  readonly problems: readonly Problem[];
  readonly underway: readonly Resumed[];
  /** Nodes that are tainted for a move that no longer exists. */
  readonly strayTaints: readonly Member[];
  readonly claimNotes: readonly ClaimNote[];
  readonly poolNotes: readonly PoolNote[];
  readonly fleet: Fleet;
  /** For `History`, when this pass made a long search in vain. */
  readonly nextSearchAt?: EpochMs;
  readonly lookAgainAt?: EpochMs;
}

type DriftOf = (node: Candidate) => Drift | undefined;

/** Each stage takes the nodes that the ones before it left open, so their order is their priority. */
export function decideDisruption(view: ClusterView, market: Market, at: DisruptionMoment): Disruption {
  const { now, settings, history = NO_HISTORY, standDown } = at;
  const fleet = surveyFleet(view, market);
  const slate = createSlate({
    fleet,
    now,
    settings,
    guards: createGuards(fleet, now),
    allowance: createAllowance(fleet, history, now),
    floor: once(() => surveyFloor(fleet, { now, settings })),
  });
  const [findDrift, drifts] = [driftFinder(fleet), new Map<Candidate, Drift | undefined>()];
  const driftOf: DriftOf = (node) => memo(drifts, node, () => findDrift(node));
  const open = (): Candidate[] => fleet.members.filter(slate.isOpen).filter(isCandidate);

  const underway = resumeMoves(slate, { standDown, driftOf });
  keepBusy(slate, standDown);
  removeForced(slate);
  const backoffs = keepWaiting(slate, history);
  removeEmpty(slate, open(), (node) => outdated(node, driftOf, now) !== undefined);
  replaceOutdated(
    slate,
    open().flatMap((node) => outdated(node, driftOf, now) ?? []),
  );
  const nextSearchAt = consolidate(slate, open(), { ...history, maxSteps: at.maxSteps });

  const kept = [
    ...[...slate.holds].map(([{ name }, hold]) => keptAs(name, hold)),
    ...fleet.strangers.map((node) => keptAs(node.name, strangerHold(fleet, node))),
  ];
  const doubts = fleet.policies.map((policy) => ({ policy, warnings: policyWarnings(policy, now) }));
  const acting = new Set(underway.flatMap(({ move, step }) => (step.action === 'wait' ? [] : move.members)));
  return {
    moves: slate.moves,
    kept: kept.sort((a, b) => (a.node < b.node ? -1 : 1)),
    problems: doubts.flatMap(({ policy, warnings }) => [...policy.errors, ...warnings]),
    underway,
    strayTaints: fleet.members.filter((member) => isTainted(member) && isStray(member, slate)),
    claimNotes: [...slate.holds].flatMap(([node, hold]) => {
      if (!isCandidate(node) || isLeaving(node) || acting.has(node)) return [];
      return claimNote(node, { hold, drift: driftOf(node), backoff: backoffs.get(node) }, now) ?? [];
    }),
    poolNotes: doubts.flatMap(({ policy, warnings }) => poolNote(policy, warnings) ?? []),
    fleet,
    nextSearchAt,
    lookAgainAt: nextLook(slate, kept),
  };
}

const keptAs = (node: string, { code, reason, holder, until }: Hold): Kept => ({ node, code, reason, holder, until });

const isStray = (member: Member, { holds }: Slate): boolean => holds.has(member) && !member.move && !isLeaving(member);

function keepBusy({ fleet, keep }: Slate, standDown: Hold | undefined): void {
  const liveMoves = new Set(fleet.members.map(({ move }) => move?.id));
  for (const member of fleet.members) {
    const hold = busyHold(member, liveMoves) ?? standDown;
    if (hold) keep(member, hold);
  }
}

/** Gives the back-offs that are new, to be written on their claims. */
function keepWaiting({ fleet, now, isOpen, keep }: Slate, history: History): Map<Member, Backoff> {
  const backoffs = new Map<Member, Backoff>();
  function holdOf(member: Member): Hold | undefined {
    if (!isCandidate(member)) return unfitHold(fleet, member);
    const settling = settlingHold(member, now);
    const backoff = settling ? undefined : boughtBack(member, history, now);
    if (backoff) backoffs.set(member, backoff);
    return backoffHold(member, now, backoff) ?? settling;
  }
  for (const member of fleet.members.filter(isOpen)) {
    const hold = holdOf(member);
    if (hold) keep(member, hold);
  }
  return backoffs;
}

function outdated(node: Candidate, driftOf: DriftOf, now: EpochMs): Outdated | undefined {
  const expiry = expiryOf(node);
  if (expiry && expiry.at <= now) return { node, reason: 'Expired', message: expiry.message };
  const drift = driftOf(node);
  return drift && { node, reason: 'Drifted', message: drift.message };
}

function nextLook({ fleet, now, settings }: Slate, kept: readonly Kept[]): EpochMs | undefined {
  const times = [
    ...kept.map(({ until }) => until),
    ...fleet.members.map((member) => member.move?.deadline),
    ...fleet.members.map((member) => expiryOf(member)?.at),
    ...(settings.nodeRepair ? fleet.members.map((member) => repairOf(member)?.at) : []),
    ...fleet.policies.map((policy) => nextWindowEdge(policy, now)),
  ];
  return earliest(times.filter((time) => time !== undefined && time > now));
}
