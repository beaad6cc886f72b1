import { isConsolidation } from '../../../shared/model/records/moves.ts';
import { type EpochMs, earliest, SECOND_MS } from '../../../shared/model/time.ts';
import { removeClaim } from '../../../shared/nodeclaims/claim-writes.ts';
import type { NextLook, Pass } from '../../../shared/runtime/loop.ts';
import { eachAlone } from '../../../shared/runtime/loop.ts';
import { stallsOf } from '../../../shared/status/stalls.ts';
import type { Disruption } from '../decide/decide.ts';
import { graceEndOf } from '../decide/expiry.ts';
import type { DisruptionHistory } from '../decide/history.ts';
import type { Move } from '../decide/move.ts';
import type { Underway } from '../decide/underway.ts';
import { advance } from './advance.ts';
import { beginMove } from './begin.ts';
import { markEmptying } from './emptying.ts';
import { DEMAND, recordNextSearch, recordVerdict } from './history.ts';
import { writeClaimNote, writeImageNote, writePoolNote, writeRolloutNote } from './notes.ts';
import { stalledReport, terminatingReport } from './reports.ts';
import { stepResize } from './resize.ts';
import { untaint } from './taint.ts';
import { undoMove } from './undo.ts';

/** kube-scheduler may have chosen the node just before the taint. This lets such a binding land before the second look. */
const BINDING_MS = 2 * SECOND_MS;
const FOLLOW_UP_MS = 5 * SECOND_MS;
/** For when the relay is off. With it on, a replacement that is Initialized wakes this loop. */
const WAITING_LOOK_MS = 30 * SECOND_MS;

/** What one pass takes on, so that it ends well within its deadline. The next does the rest. */
const PER_PASS = { removals: 200, launches: 25, notes: 200 };

export async function applyDisruption(pass: Pass, decision: Disruption, history: DisruptionHistory): Promise<NextLook> {
  const { moves, underway, strayTaints, claimNotes, poolNotes, rollouts, nextSearchAt } = decision;
  const retries = [
    await eachAlone(pass, decision.imageNotes, (note) => writeImageNote(pass, note)),
    await eachAlone(pass, rollouts.notes, (note) => writeRolloutNote(pass, note)),
    await eachAlone(pass, rollouts.verdicts, (verdict) => recordVerdict(pass, verdict, history)),
    await eachAlone(pass, underway, async ({ move, step }) => step.action === 'undo' && undoMove(pass, move, step)),
    await eachAlone(pass, strayTaints, (member) => untaint(pass, member)),
    await removeForced(pass, moves.filter(({ forced }) => forced).slice(0, PER_PASS.removals)),
    await carryOut(pass, decision, history),
    await eachAlone(pass, decision.resizes, (resize) => stepResize(pass, resize, decision.inventory)),
    await markEmptying(pass, decision),
    await eachAlone(pass, poolNotes, (note) => writePoolNote(pass, note)),
    await eachAlone(pass, claimNotes.slice(0, PER_PASS.notes), (note) => writeClaimNote(pass, note)),
  ];
  for (const stall of stallsOf(decision.inventory.view, pass.clock.now())) pass.report(stalledReport(stall));
  if (decision.demand && decision.demand !== history.demand) await pass.store.put(DEMAND, 'pools', decision.demand);
  if (nextSearchAt !== undefined) await recordNextSearch(pass, nextSearchAt);
  const acted = moves.length > 0 || underway.some(({ step }) => step.action !== 'wait');
  const followUpMs =
    acted || claimNotes.length > PER_PASS.notes ? FOLLOW_UP_MS : underway.length > 0 && WAITING_LOOK_MS;
  return { lookAgainAt: earliest([...retries, followUpMs ? pass.clock.now() + followUpMs : undefined]) };
}

async function removeForced(pass: Pass, moves: readonly Move[]): Promise<EpochMs | undefined> {
  const retryAt = await eachAlone(pass, moves, async (move) => {
    const { message } = move;
    const reason = isConsolidation(move.reason) ? 'ScaledIn' : move.reason;
    for (const member of move.members) {
      const deadline = graceEndOf(member, pass.clock.now());
      const outcome = await removeClaim(pass, member.claim, { reason, message, deadline });
      if (outcome === 'removed') pass.report(terminatingReport(move, [member]));
    }
  });
  if (moves.length > 0) await Promise.all([pass.wake('terminate'), pass.wake('provision')]);
  return retryAt;
}

async function carryOut(pass: Pass, decision: Disruption, history: DisruptionHistory): Promise<EpochMs | undefined> {
  const voluntary = decision.moves.filter(({ forced }) => !forced);
  const starting = [
    ...voluntary.filter(({ replacements }) => replacements.length === 0).slice(0, PER_PASS.removals),
    ...voluntary.filter(({ replacements }) => replacements.length > 0).slice(0, PER_PASS.launches),
  ];
  const begun: Underway[] = [];
  const toLaunch = new Map<string, Move>();
  const retryAt = await eachAlone(pass, starting, async (move) => {
    const underway = await beginMove(pass, move);
    if (underway) begun.push(underway);
    if (underway && move.replacements.length > 0) toLaunch.set(underway.record.id, move);
  });
  if (begun.length > 0) await pass.clock.sleep(BINDING_MS);

  const ready = decision.underway.filter(({ step }) => step.action === 'proceed').map(({ move }) => move);
  const moves = [...ready, ...begun];
  if (moves.length > 0) await advance(pass, decision.inventory, history, { moves, toLaunch });
  return retryAt;
}
