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
