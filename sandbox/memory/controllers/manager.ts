import type { Stored } from '../kube/objects.ts';
import type { ObjectStore } from '../kube/store.ts';
import type { Table } from '../kube/table.ts';

/** About what a watch event and a write cost a real controller. */
const REACTION_MS = 20;

export type Enqueue<Key> = (key: Key, afterMs?: number) => void;

/** Runs one cluster's controllers. Each acts on changes only, so a quiet cluster costs nothing. */
export class Manager {
  readonly store: ObjectStore;
  #work = new Map<(key: never) => void, Set<unknown>>();
  #paused = false;
  #scheduled = false;

  constructor(store: ObjectStore) {
    this.store = store;
  }

  get isIdle(): boolean {
    return this.#work.size === 0;
  }

  /** Controllers can do nothing while the API server is down. */
  set paused(paused: boolean) {
    this.#paused = paused;
    this.#schedule();
  }

  /** A key that is added many times before its turn is reconciled once. */
  queue<Key>(reconcile: (key: Key) => void): Enqueue<Key> {
    const enqueue: Enqueue<Key> = (key, afterMs) => {
      if (afterMs !== undefined) return void this.store.clock.after(afterMs, () => enqueue(key));
      this.#work.set(reconcile, (this.#work.get(reconcile) ?? new Set()).add(key));
      this.#schedule();
    };
    return enqueue;
  }

  /** Reconciles each object of a table when it changes, and gives a way to ask for one by UID. */
  control<Item extends Stored<unknown>>(table: Table<Item>, reconcile: (item: Item) => void): Enqueue<string> {
    const byUid = table.indexBy(({ metadata }) => [metadata.uid]);
    const enqueue = this.queue((uid: string) => byUid(uid).forEach(reconcile));
    table.onChange(({ object }) => enqueue(object.metadata.uid));
    return enqueue;
  }

  /** Asks for an owner of `kind` whenever one of its dependents in `table` changes. */
  followDependents<Item extends Stored<unknown>>(table: Table<Item>, kind: string, enqueue: Enqueue<string>): void {
    table.onChange(({ object }) => {
      for (const owner of object.metadata.ownerReferences ?? []) if (owner.kind === kind) enqueue(owner.uid);
    });
  }

  #schedule(): void {
    if (this.#scheduled || this.#paused || this.isIdle) return;
    this.#scheduled = true;
    this.store.clock.after(REACTION_MS, () => {
      this.#scheduled = false;
      if (this.#paused) return;
      const work = this.#work;
      this.#work = new Map();
      for (const [reconcile, keys] of work) for (const key of keys) reconcile(key as never);
    });
  }
}
