import type { NodeClaim } from '../model/api/node-claim.ts';
import { isDeleting, MACHINE, MAINTENANCE } from '../model/records/claims.ts';
import { type EpochMs, MINUTE_MS, toTimestamp } from '../model/time.ts';
import type { Pass } from '../runtime/loop.ts';
import { factsOfClaim, patchClaim, regardingClaim, removeClaim } from './claim-writes.ts';
import type { Interruption } from './decide/interruption.ts';

export function reportInterruption(
  pass: Pass,
  claim: NodeClaim,
  { reason, message, deadline }: Interruption,
  removed: boolean,
): void {
  const { nodeName } = claim.status;
  pass.report({
    reason,
    message: `NodeClaim ${claim.metadata.name}: ${message}${removed ? ' It is being replaced and drained.' : ''}`,
    regarding: [regardingClaim(claim), ...(nodeName ? [{ kind: 'Node', name: nodeName }] : [])],
    facts: { ...factsOfClaim(claim), removed, deadline: deadline === undefined ? undefined : toTimestamp(deadline) },
  });
}

/** How late a notice or a read can be. Collect sees a machine that is still stopped after this. */
const STALE_STOP_MS = 5 * MINUTE_MS;

/** A standby instance was stopped until a moment ago, and word of that may only now be arriving. */
function mayBeEarlierStop(claim: NodeClaim, { reason }: Interruption, now: EpochMs): boolean {
  const machine = MACHINE.read(claim);
  return reason === 'InstanceStopping' && machine?.standby === true && now < machine.launchedAt + STALE_STOP_MS;
}

/** Removes the claim, or notes distant maintenance on it for collect to act on. The caller wakes the loops. */
export async function interruptClaim(
  pass: Pass,
  claim: NodeClaim,
  interruption: Interruption,
): Promise<'going' | 'noted' | 'conflict'> {
  const { reason, message, deadline, startsAt } = interruption;
  if (mayBeEarlierStop(claim, interruption, pass.clock.now())) return 'noted';
  if (startsAt === undefined) {
    const outcome = await removeClaim(pass, claim, { reason, message, deadline });
    if (outcome === 'removed') reportInterruption(pass, claim, interruption, true);
    return outcome === 'conflict' ? outcome : 'going';
  }
  const noted = MAINTENANCE.read(claim);
  if (isDeleting(claim) || noted?.startsAt === startsAt) return 'noted';
  if (!(await patchClaim(pass, claim, { annotations: MAINTENANCE.write({ held: false, ...noted, startsAt }) })))
    return 'conflict';
  reportInterruption(pass, claim, { ...interruption, message: `${message} It will be replaced a day before.` }, false);
  return 'noted';
}
