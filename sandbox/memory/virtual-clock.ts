import type { EpochMs } from '../../shared/model/time.ts';
import type { Clock } from '../../shared/platform/clock.ts';

/** Node drains all promises between two immediates, so many steps can share one turn of its loop, and its system calls. */
const MOST_STEPS_A_TURN = 64;

export interface Timer {
  cancel(): void;
}

interface Due {
  readonly at: EpochMs;
  fire: (() => void) | undefined;
}

/** Time that moves only when everything else is waiting for it. Timers due together fire in the order they were set. */
export class VirtualClock implements Clock {
  #now: EpochMs;
  /** Latest first, so the next timer comes off the end. */
  readonly #due: Due[] = [];

  constructor(startAt: EpochMs) {
    this.#now = startAt;
  }

  readonly now = (): EpochMs => this.#now;

  readonly sleep = (durationMs: number, signal?: AbortSignal): Promise<void> =>
    new Promise((resolve, reject) => {
      if (signal?.aborted) return reject(signal.reason);
      const abort = () => {
        timer.cancel();
        reject(signal?.reason);
      };
      const timer = this.after(durationMs, () => {
        signal?.removeEventListener('abort', abort);
        resolve();
      });
      signal?.addEventListener('abort', abort, { once: true });
    });

  after(durationMs: number, fire: () => void): Timer {
    const due: Due = { at: this.#now + Math.max(0, Math.ceil(durationMs)), fire };
    let [low, high] = [0, this.#due.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#due[middle]?.at ?? 0) > due.at) low = middle + 1;
      else high = middle;
    }
    this.#due.splice(low, 0, due);
    return {
      cancel: () => {
        due.fire = undefined;
      },
    };
  }

  /**
   * Fires timers until `limit`, or until `stop` says so. `stop` is asked after every step, which is one timer and all
   * the promises that it set off. Says whether it stopped early.
   */
  runUntil(limit: EpochMs, stop: () => boolean = () => false): Promise<boolean> {
    return new Promise((resolve, reject) => {
      let [queued, batch, isOver] = [1, 1, false];
      const step = (): void => {
        if (isOver) return;
        try {
          const isStopped = stop();
          isOver = isStopped || !this.#fireNext(limit);
          if (isOver && !isStopped) this.#now = Math.max(this.#now, limit);
          if (isOver) resolve(isStopped);
        } catch (error) {
          isOver = true;
          reject(error);
        }
        if (isOver || --queued > 0) return;
        batch = Math.min(2 * batch, MOST_STEPS_A_TURN);
        for (; queued < batch; queued++) setImmediate(step);
      };
      setImmediate(step);
    });
  }

  #fireNext(limit: EpochMs): boolean {
    for (let due = this.#due.at(-1); due && due.at <= limit; due = this.#due.at(-1)) {
      this.#due.pop();
      if (!due.fire) continue;
      this.#now = due.at;
      due.fire();
      return true;
    }
    return false;
  }
}
