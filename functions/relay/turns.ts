import { SECOND_MS } from '../../shared/model/time.ts';
import type { Clock } from '../../shared/platform/clock.ts';
import { doze } from '../../shared/platform/clock.ts';

/** Runs `work` when its turn comes. */
export type InTurn = <Result>(work: () => Promise<Result>) => Promise<Result>;

/** After this long it is the server that is slow, and waiting for it costs neither CPU nor memory. */
const LONGEST_TURN_MS = 3 * SECOND_MS;

/** Lets only so many pieces of work run at once, in the order of their coming. */
export function createTurns(clock: Clock, atOnce: number): InTurn {
  const waiting: (() => void)[] = [];
  let free = atOnce;

  function passOn(): void {
    const next = waiting.shift();
    if (next) next();
    else free++;
  }

  return async (work) => {
    if (free > 0) free--;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    const done = new AbortController();
    void doze(clock, LONGEST_TURN_MS, done.signal).then(passOn);
    try {
      return await work();
    } finally {
      done.abort('done');
    }
  };
}
