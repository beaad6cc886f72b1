import { sumBy } from '../../../shared/model/ranking.ts';
import type { MoveReason } from '../../../shared/model/records/moves.ts';
import { listPriceOf, offeringOf } from '../../../shared/scheduling/cost/offering-cost.ts';
import type { Launch } from '../../../shared/scheduling/schedule.ts';
import { type Member, namesOf, podsOf } from './inventory.ts';

/** Nodes to remove, and what to launch first. */
export interface Move {
  readonly reason: MoveReason;
  /** A sentence. */
  readonly message: string;
  readonly members: readonly Member[];
  readonly nodes: readonly string[];
  readonly replacements: readonly Launch[];
  /** Below zero when a drifted node's replacement is dearer. */
  readonly savingPerHour: number;
  readonly evictions: number;
  /** For consolidation: the most that the replacements may turn out to cost together. */
  readonly maxPricePerHour?: number;
  /** For a deleted pool: the shapes of the pods that no other pool could ever take. */
  readonly abandoned?: readonly string[];
  /** The claim is deleted at once, outside every budget. Only the drain looks after its pods. */
  readonly forced?: boolean;
}

/** At AWS's prices. An overlay steers a move, and saves nothing. */
export function listSaving(members: readonly Member[], replacements: readonly Launch[]): number {
  const before = sumBy(members, ({ type, labels }) => {
    const offering = type && offeringOf(type, labels);
    return offering ? listPriceOf(offering) : 0;
  });
  return (
    Math.round((before - sumBy(replacements, ({ listPrice, pricePerHour }) => listPrice ?? pricePerHour)) * 1e6) / 1e6
  );
}

export function moveOf(
  reason: MoveReason,
  members: readonly Member[],
  message: string,
  replacements: readonly Launch[] = [],
): Move {
  const savingPerHour = listSaving(members, replacements);
  const evictions = podsOf(members).length;
  return { reason, message, members, nodes: namesOf(members), replacements, savingPerHour, evictions };
}

export const dollars = (amount: number): string => `$${amount.toFixed(amount < 10 ? 4 : 2)}`;

export const percent = (share: number): string => `${Number((share * 100).toFixed(1))}%`;
