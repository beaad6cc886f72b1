import { z } from 'zod';
import { REASONS, type Reason } from './report.ts';

/** The `source` of every event that Joiner puts on EventBridge. The `detail-type` is the reason. */
export const EVENT_SOURCE = 'joiner';

/** An event's `detail`. `outgoingOf` narrows the facts to one reason's. */
export const outgoing = z.object({
  version: z.literal(1),
  time: z.iso.datetime(),
  deployment: z.string(),
  cluster: z.string(),
  /** The function that decided. */
  function: z.string(),
  /** True when Joiner only says what it would do. */
  observing: z.boolean(),
  reason: z.string(),
  severity: z.enum(['Normal', 'Warning']),
  message: z.string(),
  regarding: z.array(
    z.object({ kind: z.string(), name: z.string(), namespace: z.string().optional(), uid: z.string().optional() }),
  ),
  facts: z.unknown(),
});
export type Outgoing = z.infer<typeof outgoing>;

export const outgoingOf = (reason: Reason): z.ZodType<Outgoing> =>
  outgoing.extend({ reason: z.literal(reason), facts: REASONS[reason].facts });

export const sampleOf = (reason: Reason): Outgoing => ({
  version: 1,
  time: '2026-07-20T09:30:00.000Z',
  deployment: 'joiner',
  cluster: 'prod',
  function: 'provision',
  observing: false,
  reason,
  severity: REASONS[reason].severity,
  message: REASONS[reason].meaning,
  regarding: [],
  facts: REASONS[reason].sample,
});
