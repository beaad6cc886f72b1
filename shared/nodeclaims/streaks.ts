import { type EpochMs, HOUR_MS } from '../model/time.ts';
import type { Pass } from '../runtime/loop.ts';
import { eachAlone } from '../runtime/loop.ts';
import { recordType } from '../state/store.ts';
import { type Streak, type Strike, streak, withStrike } from './decide/brake.ts';

export const STREAK = recordType('streak', streak);

/** Longer than the slowest probe takes to fail. */
const KEEP_MS = 3 * HOUR_MS;

export function recordStrikes(pass: Pass, strikes: readonly Strike[]): Promise<EpochMs | undefined> {
  const now = pass.clock.now();
  return eachAlone(
    pass,
    Map.groupBy(strikes, ({ key }) => key),
    async ([key, [first, ...rest]]) => {
      if (!first) return;
      const strikeAll = (before: Streak | undefined) =>
        rest.reduce((sofar, strike) => withStrike(sofar, strike, now), withStrike(before, first, now));
      await pass.store.update(STREAK, key, strikeAll, now + KEEP_MS);
    },
  );
}
