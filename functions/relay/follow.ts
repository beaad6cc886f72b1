import type { Logger } from '@aws-lambda-powertools/logger';
import { createExchange, type Exchange } from '../../shared/kube/exchange.ts';
import type { KubeTransport, ListOptions } from '../../shared/kube/kube.ts';
import { hasStatus, KubeError, messageOf } from '../../shared/kube/kube.ts';
import { listPages } from '../../shared/kube/pages.ts';
import { type WatchEvent, watch } from '../../shared/kube/watch.ts';
import { KIND, type Kind, type KubeObject } from '../../shared/model/kinds.ts';
import { type EpochMs, MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import { type Clock, doze, withTimeout } from '../../shared/platform/clock.ts';
import { mayBeForbidden, OPTIONAL_KINDS } from '../../shared/view/reader.ts';
import type { InTurn } from './turns.ts';

/** Stands in for a version while a kind's CRD is not installed. */
const NOT_SERVED = 'none';
const MAX_BACK_OFF_MS = 8 * SECOND_MS;
const OVERDUE_MS = 10 * SECOND_MS;

/** A dead connection and a quiet one look alike. Asking the server to end each watch soon tells them apart. */
const watchSeconds = (kind: Kind): number => ([KIND.pod, KIND.node, KIND.nodeClaim].includes(kind) ? 30 : 120);

/** Where one kind's list and watch have got to. `follow` keeps it up to date. */
export interface Progress {
  /** Everything up to this version has been delivered. Absent until a list is whole. */
  version?: string;
  /** False until the first watch opens, and from any failure until the next one does. */
  healthy: boolean;
  /** Set between one connection and the next. */
  closedAt?: EpochMs;
}

export interface Following {
  readonly kind: Kind;
  readonly selection: ListOptions;
  readonly transport: KubeTransport;
  readonly progress: Progress;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly signal: AbortSignal;
  /** Each page of a list is fetched through it. */
  readonly inTurn: InTurn;
  /** Throws if the server is not the cluster's own. */
  checkServer(): Promise<unknown>;
  put(object: KubeObject): void;
  remove(object: KubeObject): void;
  /** Called before a list. What it returns is called once the list is whole, to drop what was not `put` since. */
  beginList(): () => void;
  onHealthy(afterFailure: boolean): void;
}

async function list(following: Following): Promise<void> {
  const { kind, transport, selection, progress, put } = following;
  const endList = following.beginList();
  let version: string | undefined;
  const exchange = createExchange(transport, following);
  const fetchPage: Exchange = (request) => following.inTurn(() => exchange(request));
  for await (const { items, resourceVersion } of listPages(fetchPage, kind, selection)) {
    // Emptied, or each list that waits for its turn would hold on to its last page.
    for (const object of items.splice(0)) put(object);
    version = resourceVersion;
  }
  endList();
  progress.version = version;
}

async function watchOnce(following: Following, resourceVersion: string, onOpen: () => void): Promise<void> {
  const { kind, transport, selection, progress, clock } = following;
  const timeoutSeconds = watchSeconds(kind);
  function onEvent({ type, object }: WatchEvent): void {
    if (type === 'DELETED') following.remove(object);
    else if (type !== 'BOOKMARK') following.put(object);
    progress.version = object.metadata.resourceVersion;
  }
  const open = (signal: AbortSignal) =>
    watch(transport, kind, { ...selection, resourceVersion, timeoutSeconds, signal, onOpen, onEvent });
  await withTimeout(clock, timeoutSeconds * SECOND_MS + OVERDUE_MS, open, following.signal);
}

/** Too old for the server's cache, or (after etcd was restored) newer than anything it has. */
const isVersionLost = (error: unknown): boolean =>
  hasStatus(error, 410) || (hasStatus(error, 504) && /too large resource version/i.test(messageOf(error)));

/** Lists one kind unless it has a version to start from, then watches it until the signal aborts. */
export async function follow(following: Following): Promise<void> {
  const { kind, progress, clock, signal, logger } = following;
  let failures = 0;
  function markHealthy(): void {
    progress.closedAt = undefined;
    if (progress.healthy) return;
    progress.healthy = true;
    following.onHealthy(failures > 0);
    failures = 0;
  }

  /** One connection. Gives how long to wait before the next. */
  async function attempt(): Promise<number> {
    const startedAt = clock.now();
    await following.checkServer();
    if (progress.version === undefined) await list(following);
    await watchOnce(following, progress.version ?? '', markHealthy);
    progress.closedAt = clock.now();
    return startedAt + SECOND_MS - clock.now();
  }

  function recover(error: unknown): number {
    if ((hasStatus(error, 404) && OPTIONAL_KINDS.includes(kind)) || (hasStatus(error, 403) && mayBeForbidden(kind))) {
      following.beginList()();
      progress.version = NOT_SERVED;
      return 0;
    }
    progress.healthy = false;
    if (isVersionLost(error) && progress.version !== undefined) {
      progress.version = undefined;
      return 0;
    }
    if (failures++ === 0) logger.warn(`Lost the watch on ${kind.plural}. ${messageOf(error)}`);
    const askedMs = error instanceof KubeError ? error.retryAfterMs : undefined;
    return askedMs ?? Math.min(250 * 2 ** failures, MAX_BACK_OFF_MS);
  }

  while (!signal.aborted) {
    if (progress.version === NOT_SERVED) {
      markHealthy();
      if (!(await doze(clock, MINUTE_MS, signal))) return;
      progress.version = undefined;
    }
    const waitMs = await attempt().catch((error) => (signal.aborted ? 0 : recover(error)));
    if (waitMs > 0) await doze(clock, waitMs, signal);
  }
}
