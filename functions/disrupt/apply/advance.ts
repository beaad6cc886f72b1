import { hasStatus } from '../../../shared/kube/kube.ts';
import { REPAIR_DRAIN_MS } from '../../../shared/model/records/drain-deadline.ts';
import type { MoveRecord } from '../../../shared/model/records/moves.ts';
import type { EpochMs } from '../../../shared/model/time.ts';
import { removeClaim } from '../../../shared/nodeclaims/claim-writes.ts';
import type { Pass } from '../../../shared/runtime/loop.ts';
import { eachAlone } from '../../../shared/runtime/loop.ts';
import { createBlockers } from '../decide/blockers.ts';
import { createBudgets } from '../decide/budgets.ts';
import { changeFinder, driftFinder } from '../decide/drift.ts';
import { graceEndOf } from '../decide/expiry.ts';
import { readinessOf } from '../decide/health.ts';
import type { DisruptionHistory } from '../decide/history.ts';
import type { Inventory } from '../decide/inventory.ts';
import { isCandidate, type Member } from '../decide/inventory.ts';
import type { Move } from '../decide/move.ts';
import { departureOf } from '../decide/recovery.ts';
import { type ChangeOf, revisionOf } from '../decide/rollouts.ts';
import { movesUnderway, nextStep, secondLook, type Underway, undo } from '../decide/underway.ts';
import { launchReplacements } from './begin.ts';
import { recordDeparture, recordRound } from './history.ts';
import { type Reread, reread } from './live.ts';
import { terminatingReport } from './reports.ts';
import { type SurgeContext, surge } from './surge.ts';
import { undoMove } from './undo.ts';

export interface Tainted {
  readonly moves: readonly Underway[];
  /** By id, the plans of moves whose replacements have yet to be launched. */
  readonly toLaunch: ReadonlyMap<string, Move>;
}

/** Looks again at moves whose nodes are tainted, then launches their replacements, drains them or backs out. */
export async function advance(
  pass: Pass,
  before: Inventory,
  history: DisruptionHistory,
  { moves, toLaunch }: Tainted,
): Promise<void> {
  const { inventory, pods } = await reread(pass, before, moves);
  const now = pass.clock.now();
  const blockers = createBlockers(inventory, now);
  const budgets = createBudgets(inventory, history, now);
  const steps = movesUnderway(inventory)
    .filter(({ record }) => pods.has(record.id))
    .map((move) => {
      const step = toLaunch.has(move.record.id) ? undefined : nextStep(move, now);
      return { move, step: step && step.action !== 'proceed' ? step : secondLook(move, blockers, budgets) };
    });

  const clear: Underway[] = [];
  await eachAlone(pass, steps, async ({ move, step }) => {
    if (step.action === 'undo') return undoMove(pass, move, step);
    if (toLaunch.has(move.record.id) || step.action === 'wait') return;
    if (await surged(pass, move, { inventory, blockers, pods: pods.get(move.record.id) ?? [] })) clear.push(move);
  });
  if (clear.length > 0) await drain(pass, clear, before, { inventory, pods });

  const launching = steps.flatMap(({ move, step }) => {
    const plan = toLaunch.get(move.record.id);
    return plan && step.action !== 'undo' ? { underway: move, plan } : [];
  });
  await launchReplacements(pass, before, launching);
}

async function surged(pass: Pass, move: Underway, context: SurgeContext): Promise<boolean> {
  try {
    return await surge(pass, move.members, context);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    const why = 'Surge needs leave to patch pods: turn on surge in joiner.yaml, or remove joiner.sh/surge.';
    await undoMove(pass, move, undo(why, 'objection'));
    return false;
  }
}

/** A node that does not answer cannot stop its pods, and one that is not Ready may never. */
function deadlineOf(member: Member, { reason }: MoveRecord, now: EpochMs): EpochMs | undefined {
  const status = reason === 'Unhealthy' ? readinessOf(member)?.status : 'True';
  return status === 'True' ? graceEndOf(member, now) : status === 'False' ? now + REPAIR_DRAIN_MS : now;
}

/** Call it before the removals, so that no crash leaves moved pods unwatched. */
async function watchPods(
  pass: Pass,
  move: Underway,
  before: Inventory,
  { inventory }: Reread,
  changeOf: ChangeOf,
): Promise<void> {
  const { id, claims } = move.record;
  // The second look reads too little to tell a drift.
  const node = before.members.filter(isCandidate).find(({ claim }) => claim.metadata.name === claims[0]);
  const revision = node && revisionOf(before, node.policy);
  const value = departureOf(inventory, move, { now: pass.clock.now(), revision, change: node && changeOf(node) });
  if (value) await recordDeparture(pass, id, value);
}

async function drain(pass: Pass, moves: readonly Underway[], before: Inventory, seen: Reread): Promise<void> {
  await recordRound(pass, moves);
  const changeOf = changeFinder(driftFinder(before));
  await eachAlone(pass, moves, async (move) => {
    const { record, members } = move;
    await watchPods(pass, move, before, seen, changeOf);
    const why = (member: Member) => ({
      reason: record.reason,
      message: record.message,
      deadline: deadlineOf(member, record, pass.clock.now()),
    });
    const outcomes = await Promise.all(members.map((member) => removeClaim(pass, member.claim, why(member))));
    const removed = members.filter((_, index) => outcomes[index] === 'removed');
    if (removed.length > 0) pass.report(terminatingReport(record, removed));
  });
  await pass.wake('terminate');
}
