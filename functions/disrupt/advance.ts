import { removeClaim } from '../../shared/claims/remove-claim.ts';
import { hasStatus } from '../../shared/cluster/kube-error.ts';
import { createAllowance } from '../../shared/decisions/disruption/allowance.ts';
import type { Fleet } from '../../shared/decisions/disruption/fleet.ts';
import { createGuards } from '../../shared/decisions/disruption/guards.ts';
import type { History } from '../../shared/decisions/disruption/history.ts';
import type { Move } from '../../shared/decisions/disruption/move.ts';
import {
  movesUnderway,
  nextStep,
  secondLook,
  type Underway,
  undo,
} from '../../shared/decisions/disruption/underway.ts';
import { eachAlone } from '../../shared/runtime/each-alone.ts';
import type { Pass } from '../../shared/runtime/loop.ts';
import { launchReplacements } from './begin.ts';
import { recordRound } from './history.ts';
import { reread } from './live.ts';
import { terminatingReport } from './reports.ts';
import { type Surroundings, surge } from './surge.ts';
import { undoMove } from './undo.ts';

export interface Tainted {
  readonly moves: readonly Underway[];
  /** By id, the plans of moves whose replacements have yet to be launched. */
  readonly toLaunch: ReadonlyMap<string, Move>;
}

/** Looks again at moves whose nodes are tainted, then launches their replacements, drains them or backs out. */
export async function advance(
  pass: Pass,
  before: Fleet,
  history: History,
  { moves, toLaunch }: Tainted,
): Promise<void> {
  const { fleet, pods } = await reread(pass, before, moves);
  const now = pass.clock.now();
  const guards = createGuards(fleet, now);
  const allowance = createAllowance(fleet, history, now);
  const steps = movesUnderway(fleet)
    .filter(({ record }) => pods.has(record.id))
    .map((move) => {
      const step = toLaunch.has(move.record.id) ? undefined : nextStep(move, now);
      return { move, step: step && step.action !== 'proceed' ? step : secondLook(move, guards, allowance) };
    });

  const clear: Underway[] = [];
  await eachAlone(pass, steps, async ({ move, step }) => {
    if (step.action === 'undo') return undoMove(pass, move, step);
    if (toLaunch.has(move.record.id) || step.action === 'wait') return;
    if (await surged(pass, move, { fleet, guards, pods: pods.get(move.record.id) ?? [] })) clear.push(move);
  });
  if (clear.length > 0) await drain(pass, clear);

  const launching = steps.flatMap(({ move, step }) => {
    const plan = toLaunch.get(move.record.id);
    return plan && step.action !== 'undo' ? { underway: move, plan } : [];
  });
  await launchReplacements(pass, before, launching);
}

async function surged(pass: Pass, move: Underway, surroundings: Surroundings): Promise<boolean> {
  try {
    return await surge(pass, move.members, surroundings);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    const why = "Surge needs leave to patch pods: turn on surge in the cluster's RBAC, or remove joiner.sh/surge.";
    await undoMove(pass, move, undo(why, 'objection'));
    return false;
  }
}

async function drain(pass: Pass, moves: readonly Underway[]): Promise<void> {
  await recordRound(pass, moves);
  await eachAlone(pass, moves, async ({ record, members }) => {
    const why = { reason: record.reason, message: record.message };
    const outcomes = await Promise.all(members.map(({ claim }) => removeClaim(pass, claim, why)));
    const removed = members.filter((_, index) => outcomes[index] === 'removed');
    if (removed.length > 0) pass.report(terminatingReport(record, removed));
  });
  await pass.wake('terminate');
}
