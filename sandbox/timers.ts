import { setMaxListeners } from 'node:events';
import type { Clock } from '../shared/platform/clock.ts';

/** One-shot timers on any clock, which can all be cancelled at once. */
export interface Timers {
  readonly signal: AbortSignal;
  after(delayMs: number, work: () => void): void;
  stop(): void;
}

export function createTimers(clock: Clock): Timers {
  const controller = new AbortController();
  const { signal } = controller;
  setMaxListeners(0, signal);
  return {
    signal,
    after: (delayMs, work) => void clock.sleep(delayMs, signal).then(work, () => {}),
    stop: () => controller.abort(),
  };
}
