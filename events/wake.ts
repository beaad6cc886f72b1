import { z } from 'zod';

export const LOOPS = ['relay', 'provision', 'launch', 'disrupt', 'terminate', 'resolve', 'collect'] as const;
export type LoopName = (typeof LOOPS)[number];

/** Asks a loop to look at one cluster. It carries no facts, so losing or repeating one costs only time. */
export const wake = z.object({ version: z.literal(1), type: z.literal('wake'), cluster: z.string() });

/** A loop's delayed message to itself. It is dropped if the loop has since set its timer for another time. */
export const timer = z.object({ version: z.literal(1), type: z.literal('timer'), cluster: z.string(), at: z.number() });

/** What a schedule sends: look at every cluster. */
export const tick = z.object({ version: z.literal(1), type: z.literal('tick') });

export const loopMessage = z.discriminatedUnion('type', [wake, timer, tick]);
export type LoopMessage = z.infer<typeof loopMessage>;
