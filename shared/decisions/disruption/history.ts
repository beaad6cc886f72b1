import { z } from 'zod';
import type { EpochMs } from '../../model/time.ts';

/** What one pass removed by choice. */
export const round = z.object({
  at: z.number(),
  /** The pool of each node. */
  pools: z.array(z.string()),
  /** The shapes of the pods that consolidation evicted. */
  shapes: z.array(z.string()),
});
export type Round = z.infer<typeof round>;

/** The last hour's removals. Their claims are gone, so only the store knows of them. */
export interface History {
  readonly rounds: readonly Round[];
  /** When the store was last found emptied. */
  readonly lostAt?: EpochMs;
}

export const NO_HISTORY: History = { rounds: [] };
