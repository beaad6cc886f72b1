import { z } from 'zod';
import { MOVE_REASONS } from '../../../events/reasons/disrupt.ts';
import { type ClaimRecord, claimRecord, recordedTime } from './claims.ts';

export type MoveReason = (typeof MOVE_REASONS)[number];

export const isConsolidation = (reason: string | undefined): boolean =>
  reason === 'Empty' || reason === 'Underutilized';

export const MOVE_ANNOTATION = {
  move: 'joiner.sh/move',
  backoff: 'joiner.sh/move-backoff',
  podsSeen: 'joiner.sh/pods-seen',
  /** On a replacement: the id of the move that launched it. */
  replacementFor: 'joiner.sh/replacement-for',
} as const;

const move = z.object({
  id: z.string(),
  reason: z.enum(MOVE_REASONS),
  message: z.string(),
  /** Every claim that leaves. Each carries this same record. */
  claims: z.array(z.string()),
  replacements: z.int(),
  deadline: recordedTime,
  savingPerHour: z.number(),
  /** For consolidation: what the pods that it planned for ask in all. */
  requests: z.record(z.string(), z.number()).optional(),
  /** For consolidation: the most that the replacements may cost together. */
  maxPricePerHour: z.number().optional(),
  /** For a repair: its Node is healthy, and its pods fail on a change that has been taken back. */
  rollback: z.boolean().optional(),
  /** For a deleted pool: the shapes of the pods that no other pool could ever take. */
  abandoned: z.array(z.string()).readonly().optional(),
});
export type MoveRecord = z.output<typeof move>;

const backoff = z.object({
  attempts: z.int(),
  until: recordedTime,
  /** `launch` when the replacements were at fault; `bought-back` when this node took pods that a move stranded. */
  cause: z.enum(['launch', 'objection', 'bought-back']),
  message: z.string(),
  /** What the failed move was for. Without it, the wait holds back only consolidation. */
  reason: z.enum(MOVE_REASONS).optional(),
  /** The wait ends early once the node's pods no longer have this digest. */
  pods: z.string().optional(),
});
export type Backoff = z.output<typeof backoff>;

/** A pod that has gone leaves no trace, so a change of digest is how a pass learns that one went. */
const podsSeen = z.object({ pods: z.string(), since: recordedTime });
export type PodsSeen = z.output<typeof podsSeen>;

export const MOVE: ClaimRecord<MoveRecord> = claimRecord(MOVE_ANNOTATION.move, move);
export const BACKOFF: ClaimRecord<Backoff> = claimRecord(MOVE_ANNOTATION.backoff, backoff);
export const PODS_SEEN: ClaimRecord<PodsSeen> = claimRecord(MOVE_ANNOTATION.podsSeen, podsSeen);
