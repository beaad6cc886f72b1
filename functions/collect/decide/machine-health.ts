import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import { DO_NOT_DISRUPT } from '../../../shared/model/labels.ts';
import type { Machine, MachineFault } from '../../../shared/model/machine.ts';
import { isReady, type Node } from '../../../shared/model/node.ts';
import type { Pod } from '../../../shared/model/pod.ts';
import { MAINTENANCE } from '../../../shared/model/records/claims.ts';
import { type EpochMs, MINUTE_MS } from '../../../shared/model/time.ts';
import { endingIn, type Interruption, maintenanceAt } from '../../../shared/nodeclaims/decide/interruption.ts';
import { doNotDisruptBlocker } from '../../../shared/workloads/pod-rules.ts';

const FAILING_FOR_MS = 2 * MINUTE_MS;

export interface ClaimedMachine {
  readonly claim: NodeClaim;
  readonly machine?: Machine;
  readonly faults: readonly MachineFault[];
  readonly node?: Node;
  /** Asked only for a node with maintenance ahead. */
  readonly pods: () => readonly Pod[];
}

function maintenanceStep(
  { claim, faults, node, pods }: ClaimedMachine,
  now: EpochMs,
): Interruption | 'hold' | undefined {
  const noted = MAINTENANCE.read(claim);
  const polled = faults.filter(({ kind }) => kind === 'maintenance').map(({ at }) => Math.ceil(at / 1000) * 1000);
  const startsAt = polled.length > 0 ? Math.min(...polled) : noted?.startsAt;
  if (startsAt === undefined) return undefined;
  const maintenance = maintenanceAt(startsAt, now);
  if (maintenance.startsAt === undefined || startsAt !== noted?.startsAt) return maintenance;
  if (!node) return undefined;
  const held = node.annotations[DO_NOT_DISRUPT] === 'true' || pods().some((pod) => doNotDisruptBlocker(pod, now));
  if (held === noted.held) return undefined;
  // Lifting do-not-disrupt after the notice is how the node's owner says that now is a good time.
  return held ? 'hold' : { reason: maintenance.reason, message: maintenance.message, deadline: startsAt };
}

/**
 * What polling says of one claim's machine. Notices are best effort, so this finds what they missed as well as what
 * they never tell. `hold` means: note that do-not-disrupt protects it from maintenance that is still far off.
 */
export function healthActionOf(claimed: ClaimedMachine, now: EpochMs): Interruption | 'hold' | undefined {
  const { machine, faults, node } = claimed;
  const ending = machine && endingIn(machine.state);
  if (ending) return ending;
  const failing = faults.find(({ kind, at }) => kind === 'failing-checks' && now >= at + FAILING_FOR_MS);
  if (!failing) return maintenanceStep(claimed, now);
  // While its kubelet still answers the machine is not dead, and PDBs stand.
  return { reason: 'InstanceUnhealthy', message: failing.message, deadline: node && isReady(node) ? undefined : now };
}
