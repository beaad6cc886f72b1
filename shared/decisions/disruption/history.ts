import { z } from 'zod';
import type { EpochMs } from '../../model/time.ts';
import { MOVE_REASONS } from './records.ts';

export const removal = z.object({
  at: z.number(),
  pool: z.string(),
  reason: z.enum(MOVE_REASONS),
  /** The shapes of the pods that consolidation evicted from it. */
  shapes: z.array(z.string()),
});
export type Removal = z.infer<typeof removal>;

/** Nodes that voluntary moves removed in the last hour. Their claims are gone, so only the store knows. */
export interface History {
  readonly removals: readonly Removal[];
  /** When the store was last found emptied. */
  readonly lostAt?: EpochMs;
}

export const NO_HISTORY: History = { removals: [] };
