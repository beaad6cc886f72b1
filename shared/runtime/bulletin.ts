import { z } from 'zod';
import { type Vitals, vitals } from '../decisions/vitals.ts';
import { MODES } from './cluster-config.ts';
import type { OpenPass } from './pass.ts';
import type { RecordType, Store } from './store.ts';

const bulletin = vitals.extend({
  at: z.number(),
  mode: z.enum(MODES),
  paused: z.boolean(),
  /** Why `mode` is lower than the configured one. */
  note: z.string().optional(),
});
export type Bulletin = z.infer<typeof bulletin>;

/** What the last pass saw, so that `joiner status` needs no way into any cluster. */
export const BULLETIN: RecordType<Bulletin> = { name: 'bulletin', version: 1, schema: bulletin };
const KEY = 'latest';

export const readBulletin = (store: Store): Promise<Bulletin | undefined> => store.get(BULLETIN, KEY);

/** It never throws: no decision rests on it. */
export async function postBulletin(
  { store, clock, logger, mode, paused, rival }: OpenPass,
  seen: Vitals,
): Promise<void> {
  await store
    .put(BULLETIN, KEY, { ...seen, at: clock.now(), mode, paused, note: rival?.message })
    .catch((error: unknown) => logger.warn('Could not post the bulletin', { error }));
}
