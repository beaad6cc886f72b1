import { isDisrupted, isReady } from '../../../shared/model/node.ts';
import { MOVE_ANNOTATION, type MoveRecord } from '../../../shared/model/records/moves.ts';
import { fitsIn, sumResources } from '../../../shared/model/resources.ts';
import { DISRUPTED_TAINT } from '../../../shared/model/taints.ts';
import { type EpochMs, toTimestamp } from '../../../shared/model/time.ts';
import type { Blockers } from './blockers.ts';
import type { DisruptionBudgets } from './budgets.ts';
import { isUnhealthy } from './health.ts';
import { type Inventory, isCandidate, isInitialized, isLeaving, type Member, podsOf, totalPrice } from './inventory.ts';
import { dollars } from './move.ts';

/** A move that has begun, as its claims tell it. */
export interface Underway {
  readonly record: MoveRecord;
  /** Its nodes that have not begun to drain. */
  readonly members: readonly Member[];
  readonly replacements: readonly Member[];
}

export interface Undo {
  readonly action: 'undo';
  /** A sentence. */
  readonly why: string;
  /** Whose fault it was, if the nodes should wait before another try. */
  readonly backOff?: 'launch' | 'objection';
}
export type MoveStep = Undo | { readonly action: 'wait'; readonly why: string } | { readonly action: 'proceed' };

export const undo = (why: string, backOff?: Undo['backOff']): Undo => ({ action: 'undo', why, backOff });

export const replacesMove = ({ claim }: Member): string | undefined =>
  claim.metadata.annotations[MOVE_ANNOTATION.replacementFor];

export const isTainted = ({ node }: Member): boolean => node !== undefined && isDisrupted(node);

export function movesUnderway({ members }: Inventory): Underway[] {
  const staying = members.filter((member) => !isLeaving(member));
  const replacements = Map.groupBy(staying, replacesMove);
  return [...Map.groupBy(staying, ({ move }) => move?.id).values()].flatMap((inMove) => {
    const record = inMove[0]?.move;
    return record ? { record, members: inMove, replacements: replacements.get(record.id) ?? [] } : [];
  });
}

/** What a move should do next, going by its replacements and its deadline. */
export function nextStep({ record, replacements }: Underway, now: EpochMs): MoveStep {
  if (replacements.length < record.replacements) return undo('A replacement could not be launched.', 'launch');
  const price = totalPrice(replacements);
  if (price > (record.maxPricePerHour ?? price) + 1e-9) {
    return undo(`Its replacements came to ${dollars(price)} an hour, too dear to keep the saving.`, 'launch');
  }
  const starting = replacements.find((each) => !isInitialized(each) || !(each.node && isReady(each.node)));
  if (now >= record.deadline) {
    const by = toTimestamp(record.deadline);
    return starting
      ? undo(`Replacement ${starting.claim.metadata.name} was not Initialized by ${by}.`, 'launch')
      : undo(`Its pods were not free to move by ${by}.`, 'objection');
  }
  return starting ? { action: 'wait', why: 'Its replacements are starting.' } : { action: 'proceed' };
}

/** The second look, at objects read after the taint. `proceed` takes the nodes from the budgets. */
export function secondLook({ record, members }: Underway, blockers: Blockers, budgets: DisruptionBudgets): MoveStep {
  if (!members.every(isCandidate)) return undo('One of its nodes has lost its Node or its NodePool.');
  if (!members.every(isTainted)) return undo(`One of its nodes does not have the ${DISRUPTED_TAINT.key} taint.`);

  const isCured = record.reason === 'Unhealthy' && !record.rollback && !members.every(isUnhealthy);
  if (isCured) return undo('The node is healthy again.');

  const holds = members.flatMap((node) => blockers.blockerOf(node, record.reason, record.abandoned) ?? []);
  const lasting = holds.find(({ passing }) => !passing) ?? budgets.blockerOf(members, record.reason);
  const worthWaiting = record.replacements > 0 || members.some(({ policy }) => policy.surge);
  const blocker = lasting ?? (worthWaiting ? undefined : holds[0]);
  if (blocker) return undo(blocker.reason, record.replacements > 0 ? 'objection' : undefined);

  const requests = sumResources(podsOf(members).map(({ shape }) => shape.requests));
  if (record.requests && !fitsIn(requests, record.requests)) return undo('More pods arrived before the taint.');
  if (holds[0]) return { action: 'wait', why: holds[0].reason };
  budgets.take(members, record.reason);
  return { action: 'proceed' };
}
