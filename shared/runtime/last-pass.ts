import { z } from 'zod';
import { MODES } from '../deployment/cluster-config.ts';
import { describePause } from '../model/pauses.ts';
import type { Store } from '../state/store.ts';
import { recordType } from '../state/store.ts';
import { type ClusterSummary, summary } from '../status/summary.ts';
import type { OpenPass } from './pass.ts';

const lastPass = summary.extend({
  at: z.number(),
  mode: z.enum(MODES),
  paused: z.boolean(),
  /** A sentence for each pause that held. */
  pauses: z.array(z.string()).optional(),
  /** Why `mode` is lower than the configured one. */
  note: z.string().optional(),
});
export type LastPass = z.infer<typeof lastPass>;

/** What the last pass saw, so that `joiner status` needs no way into any cluster. */
export const LAST_PASS = recordType('bulletin', lastPass);
const KEY = 'latest';

export const readLastPass = (store: Store): Promise<LastPass | undefined> => store.get(LAST_PASS, KEY);

/** It never throws: no decision rests on it. */
export async function recordLastPass(
  { store, clock, logger, mode, paused, pauses, otherController }: OpenPass,
  seen: ClusterSummary,
): Promise<void> {
  await store
    .put(LAST_PASS, KEY, {
      ...seen,
      at: clock.now(),
      mode,
      paused,
      pauses: pauses.map(describePause),
      note: otherController?.message,
    })
    .catch((error: unknown) => logger.warn('Could not post the bulletin', { error }));
}
