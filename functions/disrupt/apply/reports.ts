import type { Regarding, Report } from '../../../events/report.ts';
import { concerning } from '../../../shared/history/concerning.ts';
import type { MoveRecord } from '../../../shared/model/records/moves.ts';
import { regardingClaim, regardingNode } from '../../../shared/nodeclaims/claim-writes.ts';
import type { Stall } from '../../../shared/status/stalls.ts';
import { type Candidate, type Member, namesOf, podsOf } from '../decide/inventory.ts';
import type { Hold, KeptCode } from '../decide/kept.ts';
import type { Move } from '../decide/move.ts';

type Intent = Pick<MoveRecord, 'reason' | 'savingPerHour'>;

const regarding = (members: readonly Member[]): Regarding[] =>
  members.flatMap(({ claim, node }) => [regardingClaim(claim), ...(node ? [regardingNode(node)] : [])]);

const factsOf = ({ reason, savingPerHour }: Intent, members: readonly Member[]) => ({
  reason,
  nodes: namesOf(members),
  nodePools: [...new Set(members.flatMap(({ policy }) => policy?.name ?? []))],
  savingPerHour,
  evictions: podsOf(members).length,
});

export function plannedReport(reason: 'DisruptionProposed' | 'DisruptionLaunching', move: Move): Report {
  const replacements = move.replacements.map(({ instanceType, capacityType, pricePerHour }) => ({
    instanceType,
    capacityType,
    pricePerHour,
  }));
  const facts = { ...factsOf(move, move.members), replacements };
  return {
    reason,
    message: move.message,
    regarding: regarding(move.members),
    facts,
    concerns: concerning(podsOf(move.members)),
  };
}

export const terminatingReport = (intent: Intent & { message: string }, members: readonly Member[]): Report => ({
  reason: 'DisruptionTerminating',
  message: intent.message,
  concerns: concerning(podsOf(members)),
  regarding: regarding(members),
  facts: factsOf(intent, members),
});

export const undoneReport = (intent: Intent, members: readonly Member[], why: string): Report => ({
  reason: 'DisruptionUndone',
  concerns: concerning(podsOf(members)),
  message: `The removal of ${namesOf(members).join(', ')} (${intent.reason}) was undone. ${why}`,
  regarding: regarding(members),
  facts: factsOf(intent, members),
});

/** Every node passes through these, so they are left to its condition. */
const ROUTINE: readonly KeptCode[] = [
  'Moving',
  'Replacement',
  'AwaitingMove',
  'AwaitingPods',
  'AwaitingRecovery',
  'Settling',
  'ConsolidateAfter',
  'SearchLimit',
];

const PROTECTED: readonly KeptCode[] = [
  'Unreadable',
  'Paused',
  'ProvisionOnly',
  'InvalidPolicy',
  'NodeDoNotDisrupt',
  'DoNotDisrupt',
  'PodDisruptionBudget',
  'OverlappingBudgets',
  'DoNotRepair',
  'NoController',
  'SharedVolume',
  'LastReadyPod',
  'SpreadBlocksDrain',
  'RolloutStopped',
  'Budget',
  'OutsideWindow',
  'HourlyCap',
  'BackingOff',
];

export function keptReport(node: Candidate, { code, reason: message }: Hold): Report | undefined {
  if (ROUTINE.includes(code)) return undefined;
  const blocked = PROTECTED.includes(code) ? 'DisruptionBlocked' : 'Unconsolidatable';
  const facts = { node: node.name, nodePool: node.policy.name, code };
  const reason = code === 'RepairBraked' ? 'NodeRepairBlocked' : blocked;
  return { reason, message, regarding: regarding([node]), facts };
}

export const stalledReport = ({ subject, message, regarding }: Stall): Report => ({
  reason: 'Stalled',
  message,
  regarding,
  facts: { subject, objects: regarding.length },
});
