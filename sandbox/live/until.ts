import { setTimeout } from 'node:timers/promises';

export interface Patience {
  readonly withinMs?: number;
  readonly everyMs?: number;
  readonly signal?: AbortSignal;
}

/** Polls in real time until `check` gives something truthy. `what` completes "Gave up waiting for". */
export async function until<Value>(
  what: string,
  check: () => Promise<Value> | Value,
  { withinMs = 120_000, everyMs = 100, signal }: Patience = {},
): Promise<NonNullable<Exclude<Value, false>>> {
  const deadline = Date.now() + withinMs;
  for (;;) {
    const value = await check();
    if (value) return value as NonNullable<Exclude<Value, false>>;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what} after ${withinMs / 1000} s.`);
    await setTimeout(everyMs, undefined, { signal });
  }
}
