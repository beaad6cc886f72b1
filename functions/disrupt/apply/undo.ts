import { readPod } from '../../../shared/model/kubernetes/pod.ts';
import { isWorkloadPod } from '../../../shared/model/pod.ts';
import { BACKOFF, MOVE_ANNOTATION } from '../../../shared/model/records/moves.ts';
import { patchClaim, removeClaim } from '../../../shared/nodeclaims/claim-writes.ts';
import type { Pass } from '../../../shared/runtime/loop.ts';
import { nextBackoff } from '../decide/backoff.ts';
import type { Member } from '../decide/inventory.ts';
import type { Underway, Undo } from '../decide/underway.ts';
import { liveClaim, podsOn } from './live.ts';
import { undoneReport } from './reports.ts';
import { returnSurged } from './surge.ts';
import { taint, untaint } from './taint.ts';

const MAX_RACES = 3;

/** The record goes last, so a pass that dies here leaves the rest to the next. */
export async function undoMove(pass: Pass, underway: Underway, { why, backOff }: Undo): Promise<void> {
  const { record, members, replacements } = underway;
  await Promise.all(members.map((member) => untaint(pass, member)));
  for (const member of members) if (member.node) await returnSurged(pass, await podsOn(pass, member));
  // If one of its nodes is draining already, those pods need the replacements.
  if (members.length === record.claims.length) {
    for (const replacement of replacements) await discard(pass, replacement, why);
  }
  for (const member of members) {
    const claim = await liveClaim(pass, member);
    const backoff =
      backOff &&
      BACKOFF.write(nextBackoff(member, { cause: backOff, reason: record.reason, message: why }, pass.clock.now()));
    if (claim) await patchClaim(pass, claim, { annotations: { ...backoff, [MOVE_ANNOTATION.move]: null } });
  }
  if (members.length > 0) pass.report(undoneReport(record, members, why));
}

/** Removes a replacement, unless pods have found it. Then it is a node like any other. */
async function discard(pass: Pass, replacement: Member, why: string): Promise<void> {
  const message = `The move that launched it was undone. ${why}`;
  // Launch is still writing to a new claim, so a race is likely.
  for (let races = 0; races < MAX_RACES; races++) {
    const claim = await liveClaim(pass, replacement);
    if (!claim) return;
    const { nodeName } = claim.status;
    if (nodeName !== undefined) {
      const member = { ...replacement, claim, name: nodeName };
      await taint(pass, member);
      if ((await podsOn(pass, member)).some((pod) => isWorkloadPod(readPod(pod)))) return untaint(pass, member);
    }
    if ((await removeClaim(pass, claim, { reason: 'DisruptionUndone', message })) !== 'conflict')
      return pass.wake('terminate');
  }
  throw new Error(`NodeClaim ${replacement.claim.metadata.name} keeps changing while it is being discarded.`);
}
