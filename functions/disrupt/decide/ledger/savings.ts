import { z } from 'zod';
import { DAY_MS, type EpochMs } from '../../../../shared/model/time.ts';
import type { PaidMachine } from './reading.ts';

/** What one consolidation takes off the bill. It is below zero while the replacements run beside the old nodes. */
export const moveCredit = z.object({ move: z.string(), pool: z.string(), perHour: z.number(), until: z.number() });
export type MoveCredit = z.infer<typeof moveCredit>;

/** Nothing shows for how long a node would have stayed, so a move gets no more credit than this. */
const CREDITED_FOR_MS = DAY_MS;

/** A machine started, or ended. */
export interface MachineChange {
  readonly at: EpochMs;
  readonly started: boolean;
  readonly machine: PaidMachine;
}

/** A node that is bought for pods may hold what the removed ones would have held, so it cancels as much of the latest savings. */
function lessPurchase(credits: readonly MoveCredit[], pricePerHour: number): MoveCredit[] {
  let left = pricePerHour;
  return credits
    .toReversed()
    .map((credit) => {
      const taken = Math.min(left, Math.max(0, credit.perHour));
      left -= taken;
      return { ...credit, perHour: credit.perHour - taken };
    })
    .reverse();
}

function withChange(
  credits: readonly MoveCredit[],
  move: string,
  perHour: number,
  { at, machine }: MachineChange,
): MoveCredit[] {
  const before = credits.find((credit) => credit.move === move);
  const after = {
    move,
    pool: before?.pool ?? machine.pool,
    perHour: (before?.perHour ?? 0) + perHour,
    until: at + CREDITED_FOR_MS,
  };
  return [...credits.filter((credit) => credit !== before), after];
}

function changed(credits: readonly MoveCredit[], change: MachineChange): readonly MoveCredit[] {
  // A node with no price may cost anything.
  const { pricePerHour, replaces, leavesIn } = change.machine;
  if (change.started) {
    if (!replaces || pricePerHour === undefined) return lessPurchase(credits, pricePerHour ?? Infinity);
    return replaces.consolidates ? withChange(credits, replaces.move, -pricePerHour, change) : credits;
  }
  // The replacement of a move that was undone costs nothing more.
  const rest = credits.map((credit) =>
    credit.move === replaces?.move && credit.perHour < 0
      ? { ...credit, perHour: Math.min(0, credit.perHour + (pricePerHour ?? 0)) }
      : credit,
  );
  return leavesIn ? withChange(rest, leavesIn.move, leavesIn.perHour, change) : rest;
}

export const creditsAfter = (credits: readonly MoveCredit[], change: MachineChange): MoveCredit[] =>
  changed(
    credits.filter(({ until }) => until > change.at),
    change,
  ).filter(({ perHour }) => Math.abs(perHour) > 1e-9);
