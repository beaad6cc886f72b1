import pMap from 'p-map';
import { type EpochMs, SECOND_MS } from '../model/time.ts';
import type { Pass } from './loop.ts';

const CONCURRENCY = 16;
/** Left at the end of a pass for calls in flight, reports and the timer. */
const RESERVE_MS = 5 * SECOND_MS;
const RETRY_MS = 3 * SECOND_MS;

export const hasTimeLeft = (pass: Pass): boolean => pass.clock.now() < pass.deadline - RESERVE_MS;

/**
 * Works through `items`, a few at a time and in order, so that one failure stalls only its own item.
 * Gives the time for another look if any item failed or the pass ran out of time.
 */
export async function eachAlone<Item>(
  pass: Pass,
  items: Iterable<Item>,
  work: (item: Item) => Promise<unknown>,
): Promise<EpochMs | undefined> {
  let failed = false;
  let skipped = false;
  const attempt = async (item: Item) => {
    if (!hasTimeLeft(pass)) {
      skipped = true;
      return;
    }
    try {
      await work(item);
    } catch (error) {
      failed = true;
      pass.logger.warn('A step failed and is left for the next pass.', { error });
    }
  };
  await pMap(items, attempt, { concurrency: CONCURRENCY });
  if (skipped) return pass.clock.now();
  return failed ? pass.clock.now() + RETRY_MS : undefined;
}
