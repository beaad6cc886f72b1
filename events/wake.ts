import { z } from 'zod';

export const LOOPS = ['relay', 'provision', 'launch', 'disrupt', 'terminate', 'resolve', 'collect'] as const;
export type LoopName = (typeof LOOPS)[number];

/** Asks a loop to look at one cluster. It carries no facts, so losing or repeating one costs only time. */
export const wake = z.object({ version: z.literal(1), type: z.literal('wake'), cluster: z.string() });

/** What a schedule sends: look at every cluster. */
export const tick = z.object({ version: z.literal(1), type: z.literal('tick') });

export const loopMessage = z.discriminatedUnion('type', [wake, tick]);
export type LoopMessage = z.infer<typeof loopMessage>;
