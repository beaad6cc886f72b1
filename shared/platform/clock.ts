import { setTimeout } from 'node:timers/promises';
import type { EpochMs } from '../model/time.ts';

export interface Clock {
  now(): EpochMs;
  /** Rejects if the signal aborts first. */
  sleep(durationMs: number, signal?: AbortSignal): Promise<void>;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (durationMs, signal) => setTimeout(durationMs, undefined, { signal }),
};

/** Sleeps until the time is up or the signal aborts, and says whether it slept in full. */
export const doze = (clock: Clock, durationMs: number, signal: AbortSignal): Promise<boolean> =>
  clock.sleep(Math.max(0, durationMs), signal).then(
    () => true,
    (error) => (signal.aborted ? false : Promise.reject(error)),
  );

/** Rejects when the time is up or `outer` aborts, whether or not `work` heeds its signal. */
export function withTimeout<Result>(
  clock: Clock,
  timeoutMs: number,
  work: (signal: AbortSignal) => Promise<Result>,
  outer?: AbortSignal,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const working = new AbortController();
    const timing = new AbortController();
    const finish = (): void => {
      outer?.removeEventListener('abort', cancel);
      timing.abort('finished');
    };
    const giveUp = (why: string): void => {
      finish();
      const error = new Error(why);
      reject(error);
      working.abort(error);
    };
    const cancel = (): void => giveUp('it was cancelled');
    if (outer?.aborted) return cancel();
    outer?.addEventListener('abort', cancel);
    doze(clock, timeoutMs, timing.signal).then((late) => late && giveUp('no answer in time'), cancel);
    work(working.signal).finally(finish).then(resolve, reject);
  });
}
