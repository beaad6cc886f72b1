import { nextCapacityChange, sleepingPools } from '../../../shared/model/capacity/sleep.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import type { Problem } from '../../../shared/model/input-error.ts';
import { LABEL } from '../../../shared/model/labels.ts';
import type { Market } from '../../../shared/model/market.ts';
import { once } from '../../../shared/model/memo.ts';
import { type Pause, pauseOn } from '../../../shared/model/pauses.ts';
import { awaitsMove } from '../../../shared/model/records/claims.ts';
import type { Backoff } from '../../../shared/model/records/moves.ts';
import type { Moment } from '../../../shared/model/settings.ts';
import { type EpochMs, earliest } from '../../../shared/model/time.ts';
import { backoffHold, backoffOf, boughtBack } from './backoff.ts';
import { createBlockers } from './blockers.ts';
import { createBudgets, nextWindowEdge } from './budgets.ts';
import { settlingHold } from './consolidate-after.ts';
import { consolidate } from './consolidation/consolidate.ts';
import { removeEmpty } from './consolidation/empty.ts';
import { withOverpayments } from './consolidation/overpayment.ts';
import { type DemandHistory, trendOf, withDemandNow } from './demand-trend.ts';
import { createDisruptionPlan, type DisruptionPlan } from './disruption-plan.ts';
import { changeFinder, driftFinder } from './drift.ts';
import { type Emptying, nodesToEmpty } from './emptying.ts';
import { expiryNote, expiryOf, lastChanceOf } from './expiry.ts';
import { type ImageNote, imageNotes } from './failed-images.ts';
import { abandonsAt, removeForced } from './forced.ts';
import { measureFreeRoom } from './free-room.ts';
import { frozenGroupHold, minimumSizeHolds } from './group-holds.ts';
import { repairOf } from './health.ts';
import { type DisruptionHistory, NO_HISTORY } from './history.ts';
import { type Candidate, type Inventory, isCandidate, isLeaving, type Member, takeInventory } from './inventory.ts';
import type { Hold, Kept } from './kept.ts';
import type { Move } from './move.ts';
import { busyHold, shiftHold, unfitHold, unmanagedHold } from './node-holds.ts';
import { type ClaimNote, claimNote, type PoolNote, poolNote } from './notes.ts';
import { findOutdated, heldFromOf } from './outdated.ts';
import { policyWarnings } from './policy.ts';
import { startLookAt } from './recovery.ts';
import { earlyRepairAt } from './repair.ts';
import { type Outdated, replaceOutdated } from './replace.ts';
import { makeRoomForResizes, type Resize } from './resize.ts';
import { restoreShares } from './restore-share.ts';
import { type Resumed, resumeMoves } from './resume.ts';
import { type Rollouts, reviewRollouts } from './rollouts.ts';
import { type KnownWebhooks, removeAsleep } from './sleep.ts';
import { pauseHold } from './stand-down.ts';
import { isTainted } from './underway.ts';

export interface DisruptionMoment extends Moment {
  readonly history?: DisruptionHistory;
  /** Set while Joiner may remove no node of its own accord. */
  readonly standDown?: Hold;
  readonly webhooks?: KnownWebhooks;
  /** Those of one pool hold only its nodes. */
  readonly pauses?: readonly Pause[];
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
  readonly resizes: readonly Resize[];
  /** For `DisruptionHistory`. */
  readonly demand?: DemandHistory;
  /** The nodes that are helped to empty by themselves. */
  readonly emptying: ReadonlyMap<Member, Emptying>;
  readonly inventory: Inventory;
  /** For `DisruptionHistory`, when this pass made a long search in vain. */
  readonly nextSearchAt?: EpochMs;
  readonly lookAgainAt?: EpochMs;
}

/** Each stage takes the nodes that the ones before it left open, so their order is their priority. */
export function decideDisruption(view: ClusterView, market: Market, at: DisruptionMoment): Disruption {
  const { now, settings, history = NO_HISTORY, standDown, pauses = [] } = at;
  const inventory = takeInventory(view, market);
  const driftOf = driftFinder(inventory);
  const changeOf = changeFinder(driftOf);
  const rollouts = reviewRollouts(inventory, history, changeOf, at);
  const blockers = createBlockers(inventory, now);
  const budgets = createBudgets(inventory, history, now, rollouts.verdicts);
  const freeRoom = once(() => measureFreeRoom(inventory, { now, settings }));
  const changed = withDemandNow(history.demand, inventory, now);
  const demand = withOverpayments(changed, history.rounds, inventory, at);
  const trends = new Map(inventory.policies.map(({ name }) => [name, trendOf(demand, name, now)]));
  const plan = createDisruptionPlan({
    trendOf: (pool) => trends.get(pool),
    rounds: history.rounds,
    asleep: sleepingPools(view.pools, at),
    demand,
    inventory,
    now,
    settings,
    rollouts,
    blockers,
    budgets,
    freeRoom,
  });
  const open = (): Candidate[] => inventory.members.filter(plan.isOpen).filter(isCandidate);
  const pauseOf = ({ labels }: Member) => pauseHold(pauseOn(pauses, labels[LABEL.nodePool]));
  // A pool's deletion is a person's request, which even a cluster that only provisions carries out.
  const standDownOf = (member: Member) =>
    pauseOf(member) ?? (standDown?.code === 'ProvisionOnly' && awaitsMove(member.claim) ? undefined : standDown);

  const underway = resumeMoves(plan, { standDownOf, changeOf });
  const minimums = minimumSizeHolds(inventory, now);
  keepBusy(plan, standDownOf, minimums);
  removeForced(plan);
  removeAsleep(plan, at.webhooks);
  const { outdated, nextDueAt } = findOutdated(plan, open(), driftOf);
  const repairs = [...outdated.values()].filter(({ reason }) => reason === 'Unhealthy');
  replaceOutdated(plan, repairs);
  const resizes = makeRoomForResizes(
    plan,
    open().filter((node) => !outdated.has(node)),
  );
  const backoffs = keepWaiting(plan, history, outdated);
  for (const [member, hold] of minimums) if (plan.isOpen(member) && !outdated.has(member)) plan.keep(member, hold);
  removeEmpty(plan, open(), (node) => outdated.has(node));
  const stillOutdated = open().flatMap((node) => outdated.get(node) ?? []);
  replaceOutdated(plan, stillOutdated);
  restoreShares(plan, open());
  // A search that found nothing says nothing of other demand.
  const nextSearchAt = consolidate(plan, open(), {
    nextSearchAt: changed !== history.demand && [...trends.values()].some(Boolean) ? undefined : history.nextSearchAt,
    maxSteps: at.maxSteps,
  });

  const kept = [
    ...[...plan.holds].map(([{ name }, hold]) => keptAs(name, hold)),
    ...inventory.unmanaged.map((node) => keptAs(node.name, unmanagedHold(inventory, node))),
  ];
  const doubts = inventory.policies.map((policy) => ({ policy, warnings: policyWarnings(policy) }));
  const acting = new Set(underway.flatMap(({ move, step }) => (step.action === 'wait' ? [] : move.members)));
  return {
    moves: plan.moves,
    kept: kept.sort((a, b) => (a.node < b.node ? -1 : 1)),
    problems: doubts.flatMap(({ policy, warnings }) => [...policy.errors, ...warnings]),
    underway,
    strayTaints: inventory.members.filter((member) => isTainted(member) && isStray(member, plan)),
    claimNotes: [...plan.holds].flatMap(([node, hold]) => {
      if (!isCandidate(node) || isLeaving(node) || acting.has(node)) return [];
      const heldFrom = heldFromOf(outdated.get(node), hold, now);
      const expiry = standDown || pauseOf(node) ? undefined : expiryNote(node, now);
      return claimNote(node, { hold, heldFrom, expiry, drift: driftOf(node), backoff: backoffs.get(node) }, now) ?? [];
    }),
    poolNotes: doubts.flatMap(({ policy, warnings }) => poolNote(policy, warnings) ?? []),
    rollouts,
    imageNotes: standDown ? [] : imageNotes(inventory, rollouts.verdicts, at),
    resizes,
    demand,
    emptying: new Map(standDown ? [] : [...nodesToEmpty(plan, minimums)].filter(([node]) => !pauseOf(node))),
    inventory,
    nextSearchAt,
    lookAgainAt: earliest([
      nextLook(plan, kept, nextDueAt),
      nextCapacityChange(view.pools, at),
      ...resizes.map(({ lookAgainAt }) => lookAgainAt),
    ]),
  };
}

const keptAs = (node: string, { code, reason, holder, until }: Hold): Kept => ({ node, code, reason, holder, until });

const isStray = (member: Member, { holds }: DisruptionPlan): boolean =>
  holds.has(member) && !member.move && !isLeaving(member);

function keepBusy(
  { inventory, rollouts, now, keep }: DisruptionPlan,
  standDownOf: (member: Member) => Hold | undefined,
  minimums: ReadonlyMap<Member, Hold>,
): void {
  const liveMoves = new Set(inventory.members.map(({ move }) => move?.id));
  for (const member of inventory.members) {
    const isDead = now >= (earlyRepairAt(member) ?? repairOf(member)?.at ?? Infinity);
    const isBroken = isCandidate(member) && (isDead || rollouts.rollbackOf(member) !== undefined);
    const { pool } = member.policy ?? {};
    const isSurplus =
      pool?.spec.replicas !== undefined && inventory.inPool(pool.metadata.name).length > pool.spec.replicas;
    const hold =
      busyHold(member, liveMoves, isBroken) ??
      standDownOf(member) ??
      frozenGroupHold(member) ??
      (isSurplus ? minimums.get(member) : undefined);
    if (hold) keep(member, hold);
  }
}

/** Gives the back-offs that are new, to be written on their claims. */
function keepWaiting(
  { inventory, now, isOpen, keep }: DisruptionPlan,
  history: DisruptionHistory,
  outdated: ReadonlyMap<Member, Outdated>,
): Map<Member, Backoff> {
  const backoffs = new Map<Member, Backoff>();
  function holdOf(member: Member): Hold | undefined {
    if (!isCandidate(member)) return unfitHold(inventory, member);
    const settling = settlingHold(member, now);
    const shift = shiftHold(inventory, member);
    if (shift || outdated.has(member)) return shift ?? settling;
    if (member.policy.isMissing) return unfitHold(inventory, member);
    const backoff = settling ? undefined : boughtBack(member, history, now);
    if (backoff) backoffs.set(member, backoff);
    return backoffHold(member, now, backoff ?? backoffOf(member, 'Underutilized')) ?? settling;
  }
  for (const member of inventory.members.filter(isOpen)) {
    const hold = holdOf(member);
    if (hold) keep(member, hold);
  }
  return backoffs;
}

function nextLook(
  { inventory, rollouts, now, trendOf }: DisruptionPlan,
  kept: readonly Kept[],
  nextDueAt: EpochMs | undefined,
): EpochMs | undefined {
  const times = [
    nextDueAt,
    ...kept.map(({ until }) => until),
    ...rollouts.verdicts.map(({ lookAgainAt }) => lookAgainAt),
    ...inventory.members.flatMap((member) => [
      member.move?.deadline,
      expiryOf(member)?.at,
      lastChanceOf(member, now)?.at,
      abandonsAt(member),
      startLookAt(member, now),
    ]),
    ...inventory.policies.flatMap((policy) => [nextWindowEdge(policy, now), trendOf(policy.name)?.steadyAt]),
  ];
  return earliest(times.filter((time) => time !== undefined && time > now));
}
