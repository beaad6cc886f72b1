import { apiVersionOf } from '../../../shared/model/kinds.ts';
import { MINUTE_MS, SECOND_MS } from '../../../shared/model/time.ts';
import type { Timer } from '../virtual-clock.ts';
import { ApiError } from './api-error.ts';
import type { Stored } from './objects.ts';
import type { ObjectStore } from './store.ts';
import type { Change, Table } from './table.ts';

const HISTORY_MS = 5 * MINUTE_MS;
const BOOKMARK_EVERY_MS = MINUTE_MS;
const LAST_BOOKMARK_BEFORE_END_MS = 2 * SECOND_MS;
const DEFAULT_TIMEOUT_SECONDS = 1800;

const texts = new WeakMap<Stored, string>();

/** Stored objects never change, so each is written out once however often it is read. */
export function toJson(object: Stored): string {
  const text = texts.get(object) ?? JSON.stringify(object);
  texts.set(object, text);
  return text;
}

const line = (type: string, objectJson: string): string => `{"type":"${type}","object":${objectJson}}\n`;

/** Text that one side writes and the other reads as it comes. */
class Stream {
  #text = '';
  #ended: { readonly error?: unknown } | undefined;
  #wake: (() => void) | undefined;

  write(text: string): void {
    this.#text += text;
    this.#wake?.();
  }

  end(error?: unknown): void {
    this.#ended ??= { error };
    this.#wake?.();
  }

  async *read(onStop: () => void): AsyncGenerator<string> {
    try {
      while (!this.#ended || this.#text) {
        if (this.#text) {
          const text = this.#text;
          this.#text = '';
          yield text;
        } else {
          await new Promise<void>((resolve) => {
            this.#wake = resolve;
          });
        }
      }
      if (this.#ended.error) throw this.#ended.error;
    } finally {
      onStop();
    }
  }
}

function eventFor({ type, object, before }: Change, wanted: (object: Stored) => boolean): string {
  const was = before !== undefined && wanted(before);
  const is = type !== 'DELETED' && wanted(object);
  if (is) return line(was ? 'MODIFIED' : 'ADDED', toJson(object));
  if (!was) return '';
  const { resourceVersion } = object.metadata;
  return line('DELETED', JSON.stringify({ ...before, metadata: { ...before.metadata, resourceVersion } }));
}

/** The open watches of one server, and the recent changes from which a watch can resume. */
export class Watches {
  readonly #store: ObjectStore;
  readonly #histories = new Map<Table, { changes: Change[]; forgottenUpTo: number }>();
  readonly #open = new Set<(error?: unknown) => void>();
  #compactedUpTo = 0;

  constructor(store: ObjectStore) {
    this.#store = store;
    store.onChange((table, change) => this.#historyOf(table, change.revision - 1).changes.push(change));
  }

  /** From now on, a watch on this table can resume. */
  remember(table: Table): void {
    this.#historyOf(table);
  }

  /** Forgets all history, as a server that restarts does. */
  compact(): void {
    this.#compactedUpTo = this.#store.revision;
  }

  closeAll(error: Error): void {
    for (const close of this.#open) close(error);
  }

  open(
    table: Table,
    query: URLSearchParams,
    wanted: (object: Stored) => boolean,
    signal?: AbortSignal,
  ): AsyncIterable<string> {
    const { clock } = this.#store;
    const stream = new Stream();
    const timers: Timer[] = [];
    let nextBookmark: Timer | undefined;
    const abort = () => close(signal?.reason);
    const stopListening = table.onChange((change) => stream.write(eventFor(change, wanted)));
    const close = (error?: unknown) => {
      stopListening();
      for (const timer of [...timers, nextBookmark]) timer?.cancel();
      signal?.removeEventListener('abort', abort);
      this.#open.delete(close);
      stream.end(error);
    };
    this.#open.add(close);
    signal?.addEventListener('abort', abort);

    const lastsMs = Number(query.get('timeoutSeconds') ?? DEFAULT_TIMEOUT_SECONDS) * SECOND_MS;
    timers.push(clock.after(lastsMs, close));
    if (query.get('allowWatchBookmarks') === 'true') {
      const mark = () => stream.write(this.#bookmark(table));
      const markEveryMinute = (): Timer =>
        clock.after(BOOKMARK_EVERY_MS, () => {
          mark();
          nextBookmark = markEveryMinute();
        });
      nextBookmark = markEveryMinute();
      timers.push(clock.after(lastsMs - LAST_BOOKMARK_BEFORE_END_MS, mark));
    }
    if (!this.#catchUp(stream, table, Number(query.get('resourceVersion')), wanted)) close();
    return stream.read(close);
  }

  #catchUp(stream: Stream, table: Table, from: number, wanted: (object: Stored) => boolean): boolean {
    if (from === 0) {
      for (const object of table.list().filter(wanted)) stream.write(line('ADDED', toJson(object)));
      return true;
    }
    const { changes, forgottenUpTo } = this.#historyOf(table);
    if (from < Math.max(forgottenUpTo, this.#compactedUpTo)) {
      stream.write(line('ERROR', JSON.stringify(new ApiError('Expired', `too old resource version: ${from}`).status)));
      return false;
    }
    for (const change of changes) if (change.revision > from) stream.write(eventFor(change, wanted));
    return true;
  }

  #bookmark({ resource }: Table): string {
    const metadata = { resourceVersion: String(this.#store.revision) };
    return line('BOOKMARK', JSON.stringify({ kind: resource.kind, apiVersion: apiVersionOf(resource), metadata }));
  }

  /** A kind's history begins when the server first has to do with it. */
  #historyOf(table: Table, beginsAt = this.#store.revision): { changes: Change[]; forgottenUpTo: number } {
    const history = this.#histories.get(table) ?? { changes: [], forgottenUpTo: beginsAt };
    this.#histories.set(table, history);
    const oldest = this.#store.clock.now() - HISTORY_MS;
    while (history.changes[0] && history.changes[0].at < oldest) {
      history.forgottenUpTo = history.changes.shift()?.revision ?? 0;
    }
    return history;
  }
}
