import type { LoopMessage, LoopName } from '../../events/wake.ts';
import { type Clock, doze } from '../../shared/platform/clock.ts';
import { MAX_DELAY_MS, type Queues } from '../../shared/state/backends/backends.ts';
import type { Invoke } from './invoke.ts';

/** Queues in memory. A message that fails is not kept: the loop's next tick makes up for it. */
export class EmbeddedQueues implements Queues {
  readonly #clock: Clock;
  readonly #signal: AbortSignal;
  readonly #consumers = new Map<LoopName, Invoke>();
  readonly #waiting = new Map<LoopName, Set<string>>();
  readonly #running = new Map<LoopName, Promise<void>>();

  constructor(clock: Clock, signal: AbortSignal) {
    this.#clock = clock;
    this.#signal = signal;
  }

  consume(loop: LoopName, invoke: Invoke): void {
    this.#consumers.set(loop, invoke);
  }

  async send(loop: LoopName, message: LoopMessage, delayMs = 0): Promise<void> {
    // Even with no delay it waits its turn, so that loops which wake each other leave room for timers and sockets.
    void doze(this.#clock, Math.min(delayMs, MAX_DELAY_MS), this.#signal).then((due) => {
      if (!due) return;
      this.#waiting.set(loop, (this.#waiting.get(loop) ?? new Set<string>()).add(JSON.stringify(message)));
      this.#deliver(loop);
    });
  }

  /** Once the signal has aborted: when the passes under way have ended. */
  async drained(): Promise<void> {
    await Promise.all(this.#running.values());
  }

  #deliver(loop: LoopName): void {
    const [bodies, invoke] = [this.#waiting.get(loop), this.#consumers.get(loop)];
    if (!bodies || !invoke || this.#running.has(loop) || this.#signal.aborted) return;
    this.#waiting.delete(loop);
    const next = (): void => {
      this.#running.delete(loop);
      this.#deliver(loop);
    };
    this.#running.set(loop, invoke([...bodies]).then(next));
  }
}
