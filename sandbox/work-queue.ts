import { KubeError } from '../shared/kube/kube.ts';
import type { Timers } from './timers.ts';

const WORKERS = 8;
const RETRY_MS = 1000;

/** Gives a function that asks for a key to be reconciled: never twice at once, and again if the API server fails. */
export function workQueue(timers: Timers, reconcile: (key: string) => Promise<void>): (key: string) => void {
  const waiting = new Set<string>();
  const active = new Set<string>();
  const advance = (): void => {
    for (const key of waiting) {
      if (active.size >= WORKERS || timers.signal.aborted) return;
      if (active.has(key)) continue;
      waiting.delete(key);
      active.add(key);
      void work(key);
    }
  };
  const add = (key: string): void => {
    waiting.add(key);
    advance();
  };
  const work = async (key: string): Promise<void> => {
    try {
      await reconcile(key);
    } catch (error) {
      if (!(error instanceof KubeError)) throw error;
      timers.after(RETRY_MS, () => add(key));
    }
    active.delete(key);
    advance();
  };
  return add;
}
