import { AsyncLocalStorage } from 'node:async_hooks';
import { setMaxListeners } from 'node:events';
import type { FunctionName } from '../../shared/deployment/functions.ts';
import type { Clock } from '../../shared/platform/clock.ts';
import type { Random } from './random.ts';
import type { Timer, VirtualClock } from './virtual-clock.ts';

const current = new AsyncLocalStorage<Container>();

class ContainerTimer {
  readonly cancel: () => void;
  readonly ref = (): this => this;
  readonly unref = (): this => this;

  constructor({ cancel }: Timer) {
    this.cancel = cancel;
  }
}

/** The AWS SDK backs off by the global timer and dice. Inside a container those are the world's; elsewhere, as ever. */
function virtualizeGlobals(): void {
  const real = { setTimeout, clearTimeout, now: Date.now, random: Math.random };
  const virtualSetTimeout = (fire: (...args: unknown[]) => void, durationMs = 0, ...args: unknown[]) => {
    const container = current.getStore();
    if (!container) return real.setTimeout(fire, durationMs, ...args);
    return new ContainerTimer(container.after(durationMs, () => container.enter(() => fire(...args))));
  };
  Object.assign(globalThis, {
    setTimeout: Object.defineProperties(virtualSetTimeout, Object.getOwnPropertyDescriptors(real.setTimeout)),
    clearTimeout: (timer?: NodeJS.Timeout) =>
      timer instanceof ContainerTimer ? timer.cancel() : real.clearTimeout(timer),
  });
  Date.now = () => current.getStore()?.clock.now() ?? real.now();
  Math.random = () => current.getStore()?.random.next() ?? real.random();
}

virtualizeGlobals();

/** One Lambda execution environment. It hears nothing while it is frozen, and nothing ever again once it is killed. */
export class Container {
  readonly functionName: FunctionName;
  readonly random: Random;
  readonly clock: Clock;
  readonly #time: VirtualClock;
  readonly #lifetime = new AbortController();
  #isDead = false;
  #missed: (() => void)[] | undefined;

  constructor(functionName: FunctionName, time: VirtualClock, random: Random) {
    this.functionName = functionName;
    this.random = random;
    this.#time = time;
    setMaxListeners(0, this.#lifetime.signal);
    this.clock = {
      now: time.now,
      sleep: (durationMs, signal) => this.wait((resolve) => time.after(durationMs, resolve), signal),
    };
  }

  get killed(): AbortSignal {
    return this.#lifetime.signal;
  }

  get isDead(): boolean {
    return this.#isDead;
  }

  enter<Result>(work: () => Result): Result {
    return current.run(this, work);
  }

  after(durationMs: number, fire: () => void): Timer {
    return this.#time.after(durationMs, () => this.#deliver(fire));
  }

  /** A promise that settles only while the container is running. */
  wait<Value = void>(
    start: (resolve: (value: Value) => void, reject: (error: unknown) => void) => Timer | undefined,
    signal?: AbortSignal,
  ): Promise<Value> {
    return new Promise((resolve, reject) => {
      if (signal?.aborted) return reject(signal.reason);
      const settle = (finish: () => void) => {
        signal?.removeEventListener('abort', abort);
        this.#deliver(finish);
      };
      const abort = () => {
        timer?.cancel();
        reject(signal?.reason);
      };
      const timer = start(
        (value) => settle(() => resolve(value)),
        (error) => settle(() => reject(error)),
      );
      signal?.addEventListener('abort', abort, { once: true });
    });
  }

  freeze(): void {
    this.#missed = [];
  }

  thaw(): void {
    const missed = this.#missed ?? [];
    this.#missed = undefined;
    for (const deliver of missed) deliver();
  }

  kill(): void {
    this.#isDead = true;
    this.#lifetime.abort('killed');
  }

  #deliver(news: () => void): void {
    if (this.isDead) return;
    if (this.#missed) this.#missed.push(news);
    else news();
  }
}
