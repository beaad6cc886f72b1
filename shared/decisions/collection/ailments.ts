import type { NodeClaim } from '../../model/api/node-claim.ts';
import { MAINTENANCE } from '../../model/claim-records.ts';
import { DO_NOT_DISRUPT } from '../../model/labels.ts';
import type { Machine, MachineFault } from '../../model/machine.ts';
import { isReady, type Node } from '../../model/node.ts';
import type { Pod } from '../../model/pod.ts';
import { type EpochMs, MINUTE_MS } from '../../model/time.ts';
import { doNotDisruptBlocker } from '../blockers.ts';
import { endingIn, type Interruption, maintenanceAt } from '../interruption.ts';

const FAILING_FOR_MS = 2 * MINUTE_MS;

export interface Patient {
  readonly claim: NodeClaim;
  readonly machine?: Machine;
  readonly faults: readonly MachineFault[];
  readonly node?: Node;
  /** Asked only for a node with maintenance ahead. */
  readonly pods: () => readonly Pod[];
}

function maintenanceStep({ claim, faults, node, pods }: Patient, now: EpochMs): Interruption | 'hold' | undefined {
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
export function ailmentOf(patient: Patient, now: EpochMs): Interruption | 'hold' | undefined {
  const { machine, faults, node } = patient;
  const ending = machine && endingIn(machine.state);
  if (ending) return ending;
  const failing = faults.find(({ kind, at }) => kind === 'failing-checks' && now >= at + FAILING_FOR_MS);
  if (!failing) return maintenanceStep(patient, now);
  // While its kubelet still answers the machine is not dead, and PDBs stand.
  return { reason: 'InstanceUnhealthy', message: failing.message, deadline: node && isReady(node) ? undefined : now };
}
