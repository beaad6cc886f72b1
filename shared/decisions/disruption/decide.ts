import { awaitsMove } from '../../model/claim-records.ts';
import type { ClusterView } from '../../model/cluster-view.ts';
import type { Problem } from '../../model/input-error.ts';
import type { Market } from '../../model/market.ts';
import { once } from '../../model/memo.ts';
import type { Settings } from '../../model/settings.ts';
import { type EpochMs, earliest } from '../../model/time.ts';
import { createAllowance, nextWindowEdge } from './allowance.ts';
import { backoffHold, backoffOf, boughtBack } from './backoff.ts';
import { consolidate } from './consolidation/consolidate.ts';
import { removeEmpty } from './consolidation/empty.ts';
import { changeFinder, driftFinder } from './drift.ts';
import { expiryNote, expiryOf, lastChanceOf } from './expiry.ts';
import { type ImageNote, imageNotes } from './failed-images.ts';
import { type Candidate, type Fleet, isCandidate, isLeaving, type Member, surveyFleet } from './fleet.ts';
import { surveyFloor } from './floor.ts';
import { abandonsAt, removeForced } from './forced.ts';
import { createGuards } from './guards.ts';
import { repairOf } from './health.ts';
import { type History, NO_HISTORY } from './history.ts';
import type { Hold, Kept } from './kept.ts';
import type { Move } from './move.ts';
import { type ClaimNote, claimNote, type PoolNote, poolNote } from './notes.ts';
import { findOutdated, heldFromOf } from './outdated.ts';
import { policyWarnings } from './policy.ts';
import { settlingHold } from './quiet.ts';
import type { Backoff } from './records.ts';
import { earlyRepairAt } from './repair.ts';
import { type Outdated, replaceOutdated } from './replace.ts';
import { type Resumed, resumeMoves } from './resume.ts';
import { type Rollouts, surveyRollouts } from './rollouts.ts';
import { createSlate, type Slate } from './slate.ts';
import { busyHold, shiftHold, strangerHold, unfitHold } from './standing.ts';
import { isTainted } from './underway.ts';

export interface DisruptionMoment {
  readonly now: EpochMs;
  readonly settings: Settings;
  readonly history?: History;
  /** Set while Joiner may remove no node of its own accord. */
  readonly standDown?: Hold;
  /** For a look ahead: moved pods are taken to be Ready at once, so a rollout need not begin with one node. */
  readonly podsRecover?: boolean;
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
  readonly rollouts: Rollouts;
  readonly imageNotes: readonly ImageNote[];
  readonly fleet: Fleet;
  /** For `History`, when this pass made a long search in vain. */
  readonly nextSearchAt?: EpochMs;
  readonly lookAgainAt?: EpochMs;
}

/** Each stage takes the nodes that the ones before it left open, so their order is their priority. */
export function decideDisruption(view: ClusterView, market: Market, at: DisruptionMoment): Disruption {
  const { now, settings, history = NO_HISTORY, standDown } = at;
  const fleet = surveyFleet(view, market);
  const driftOf = driftFinder(fleet);
  const changeOf = changeFinder(driftOf);
  const rollouts = surveyRollouts(fleet, history, changeOf, at);
  const slate = createSlate({
    fleet,
    now,
    settings,
    rollouts,
    guards: createGuards(fleet, now),
    allowance: createAllowance(fleet, history, now, rollouts.verdicts),
    floor: once(() => surveyFloor(fleet, { now, settings })),
  });
  const open = (): Candidate[] => fleet.members.filter(slate.isOpen).filter(isCandidate);
  // A pool's deletion is a person's request, which even a cluster that only provisions carries out.
  const standDownOf = ({ claim }: Member) =>
    standDown?.code === 'ProvisionOnly' && awaitsMove(claim) ? undefined : standDown;

  const underway = resumeMoves(slate, { standDownOf, driftOf });
  keepBusy(slate, standDownOf);
  removeForced(slate);
  const { outdated, nextDueAt } = findOutdated(slate, open(), driftOf);
  replaceOutdated(
    slate,
    [...outdated.values()].filter(({ reason }) => reason === 'Unhealthy'),
  );
  const backoffs = keepWaiting(slate, history, outdated);
  removeEmpty(slate, open(), (node) => outdated.has(node));
  replaceOutdated(
    slate,
    open().flatMap((node) => outdated.get(node) ?? []),
  );
  const nextSearchAt = consolidate(slate, open(), { ...history, maxSteps: at.maxSteps });

  const kept = [
    ...[...slate.holds].map(([{ name }, hold]) => keptAs(name, hold)),
    ...fleet.strangers.map((node) => keptAs(node.name, strangerHold(fleet, node))),
  ];
  const doubts = fleet.policies.map((policy) => ({ policy, warnings: policyWarnings(policy) }));
  const acting = new Set(underway.flatMap(({ move, step }) => (step.action === 'wait' ? [] : move.members)));
  return {
    moves: slate.moves,
    kept: kept.sort((a, b) => (a.node < b.node ? -1 : 1)),
    problems: doubts.flatMap(({ policy, warnings }) => [...policy.errors, ...warnings]),
    underway,
    strayTaints: fleet.members.filter((member) => isTainted(member) && isStray(member, slate)),
    claimNotes: [...slate.holds].flatMap(([node, hold]) => {
      if (!isCandidate(node) || isLeaving(node) || acting.has(node)) return [];
      const heldFrom = heldFromOf(outdated.get(node), hold, now);
      const expiry = standDown ? undefined : expiryNote(node, now);
      return claimNote(node, { hold, heldFrom, expiry, drift: driftOf(node), backoff: backoffs.get(node) }, now) ?? [];
    }),
    poolNotes: doubts.flatMap(({ policy, warnings }) => poolNote(policy, warnings) ?? []),
    rollouts,
    imageNotes: standDown ? [] : imageNotes(fleet, rollouts.verdicts, at),
    fleet,
    nextSearchAt,
    lookAgainAt: nextLook(slate, kept, nextDueAt),
  };
}

const keptAs = (node: string, { code, reason, holder, until }: Hold): Kept => ({ node, code, reason, holder, until });

const isStray = (member: Member, { holds }: Slate): boolean => holds.has(member) && !member.move && !isLeaving(member);

function keepBusy({ fleet, rollouts, now, keep }: Slate, standDownOf: (member: Member) => Hold | undefined): void {
  const liveMoves = new Set(fleet.members.map(({ move }) => move?.id));
  for (const member of fleet.members) {
    const isDead = now >= (earlyRepairAt(member) ?? repairOf(member)?.at ?? Number.POSITIVE_INFINITY);
    const isBroken = isCandidate(member) && (isDead || rollouts.rollbackOf(member) !== undefined);
    const hold = busyHold(member, liveMoves, isBroken) ?? standDownOf(member);
    if (hold) keep(member, hold);
  }
}

/** Gives the back-offs that are new, to be written on their claims. */
function keepWaiting(
  { fleet, now, isOpen, keep }: Slate,
  history: History,
  outdated: ReadonlyMap<Member, Outdated>,
): Map<Member, Backoff> {
  const backoffs = new Map<Member, Backoff>();
  function holdOf(member: Member): Hold | undefined {
    if (!isCandidate(member)) return unfitHold(fleet, member);
    const settling = settlingHold(member, now);
    const shift = shiftHold(fleet, member);
    if (shift || outdated.has(member)) return shift ?? settling;
    if (member.policy.isMissing) return unfitHold(fleet, member);
    const backoff = settling ? undefined : boughtBack(member, history, now);
    if (backoff) backoffs.set(member, backoff);
    return backoffHold(member, now, backoff ?? backoffOf(member, 'Underutilized')) ?? settling;
  }
  for (const member of fleet.members.filter(isOpen)) {
    const hold = holdOf(member);
    if (hold) keep(member, hold);
  }
  return backoffs;
}

function nextLook(
  { fleet, rollouts, now }: Slate,
  kept: readonly Kept[],
  nextDueAt: EpochMs | undefined,
): EpochMs | undefined {
  const times = [
    nextDueAt,
    ...kept.map(({ until }) => until),
    ...rollouts.verdicts.map(({ lookAgainAt }) => lookAgainAt),
    ...fleet.members.flatMap((member) => [
      member.move?.deadline,
      expiryOf(member)?.at,
      lastChanceOf(member, now)?.at,
      abandonsAt(member),
    ]),
    ...fleet.policies.map((policy) => nextWindowEdge(policy, now)),
  ];
  return earliest(times.filter((time) => time !== undefined && time > now));
}
