import { z } from 'zod';
import type { NodeClaim } from '../../model/api/node-claim.ts';

export const MOVE_REASONS = ['Empty', 'Underutilized', 'Drifted', 'Expired', 'Unhealthy'] as const;
export type MoveReason = (typeof MOVE_REASONS)[number];

/** On a replacement: the id of the move that launched it. */
export const REPLACEMENT_FOR = 'joiner.sh/replacement-for';

/** One JSON annotation on a claim. Text that this release cannot read counts as no record. */
function claimRecord<Value>(key: string, schema: z.ZodType<Value>) {
  return {
    key,
    read({ metadata }: NodeClaim): Value | undefined {
      const text = metadata.annotations[key];
      try {
        return text === undefined ? undefined : schema.safeParse(JSON.parse(text)).data;
      } catch {
        return undefined;
      }
    },
    /** Annotations for a merge patch. Undefined removes the record. */
    write: (value: Value | undefined): Record<string, string | null> => ({
      [key]: value === undefined ? null : JSON.stringify(value),
    }),
  };
}

const move = z.object({
  version: z.literal(1),
  id: z.string(),
  reason: z.enum(MOVE_REASONS),
  message: z.string(),
  /** Every claim that leaves. Each carries this same record. */
  claims: z.array(z.string()),
  replacements: z.int(),
  deadline: z.iso.datetime(),
  savingPerHour: z.number(),
  /** For consolidation: what the pods that it planned for ask in all. */
  requests: z.record(z.string(), z.number()).optional(),
  /** For consolidation: the most that the replacements may cost together. */
  maxPricePerHour: z.number().optional(),
});
export type MoveRecord = z.infer<typeof move>;
export const MOVE = claimRecord('joiner.sh/move', move);

const backoff = z.object({
  version: z.literal(1),
  attempts: z.int(),
  until: z.iso.datetime(),
  /** `launch` when the replacements were at fault; `bought-back` when consolidation stranded this node's pods. */
  cause: z.enum(['launch', 'objection', 'bought-back']),
  message: z.string(),
  /** The wait ends early once the node's pods no longer have this digest. */
  pods: z.string().optional(),
});
export type Backoff = z.infer<typeof backoff>;
export const BACKOFF = claimRecord('joiner.sh/move-backoff', backoff);

/** A pod that has gone leaves no trace, so a change of digest is how a pass learns that one went. */
const podsSeen = z.object({ version: z.literal(1), pods: z.string(), since: z.iso.datetime() });
export type PodsSeen = z.infer<typeof podsSeen>;
export const PODS_SEEN = claimRecord('joiner.sh/pods-seen', podsSeen);
