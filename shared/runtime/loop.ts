import type { Logger } from '@aws-lambda-powertools/logger';
import pMap from 'p-map';
import type { Report } from '../../events/report.ts';
import type { LoopName } from '../../events/wake.ts';
import type { ClusterConfig, Mode } from '../deployment/cluster-config.ts';
import type { Kube, ListOptions } from '../kube/kube.ts';
import type { NodeClaim } from '../model/api/node-claim.ts';
import type { ClusterView, ViewEntry } from '../model/cluster-view.ts';
import type { Kind } from '../model/kinds.ts';
import type { Pause } from '../model/pauses.ts';
import type { Moment, Settings } from '../model/settings.ts';
import type { EpochMs } from '../model/time.ts';
import { SECOND_MS } from '../model/time.ts';
import type { Clock } from '../platform/clock.ts';
import type { Providers } from '../providers/provider.ts';
import type { HeldLease } from '../state/leases.ts';
import type { Blobs, Store } from '../state/store.ts';
import type { ClusterSummary } from '../status/summary.ts';

/** One look at one cluster, whose identity has been checked. Every write fails once `deadline` has passed. */
export interface Pass {
  readonly cluster: ClusterConfig;
  readonly clusterUid: string;
  /** The configured mode, lowered to `observe` while another controller owns the cluster. */
  readonly mode: Mode;
  /** The whole cluster is paused. */
  readonly paused: boolean;
  /** Every pause that holds now, those of one pool or of disruption alone among them. */
  readonly pauses: readonly Pause[];
  readonly deadline: EpochMs;
  /** Nothing has changed in the cluster for an hour, no wake or timer asked for this pass, and it is not the hour's first. */
  readonly routine: boolean;
  /** A relay is watching the cluster, so a Node that comes will wake the loops that wait for it. */
  readonly relayed: boolean;
  /** When the table was last found empty. Hourly caps count as spent for an hour after a loss. */
  readonly storeLostAt?: EpochMs;
  /** Sends each kind to the API server that holds it. */
  readonly kube: Kube;
  readonly providers: Providers;
  readonly store: Store;
  readonly blobs: Blobs;
  readonly clock: Clock;
  readonly logger: Logger;
  /** Unique lower-case letters and digits. */
  newId(length: number): string;
  /** The latest snapshot, or lists when the relay is silent. Claims are always listed live. */
  view(): Promise<ClusterView>;
  /** Live, and only what a view keeps of each object. For lists too large to hold as the server sends them. */
  entries(kind: Kind, options?: ListOptions): Promise<ViewEntry[]>;
  /** Live, and without those that cannot be read. */
  claims(): Promise<NodeClaim[]>;
  wake(loop: LoopName, at?: EpochMs): Promise<void>;
  /** Sent at the end of the pass as an EventBridge event, a Kubernetes Event, a log line and a count. */
  report(report: Report): void;
  /** Runs `work` under a further lease, or gives `busy` without running it. */
  withLease<Result>(name: 'capacity', work: (lease: HeldLease) => Promise<Result>): Promise<Result | 'busy'>;
}

export interface NextLook {
  readonly lookAgainAt?: EpochMs;
}

/** Read, decide in a pure function, apply. The runner holds the loop's lease and keeps its one timer. */
export interface Loop<Input, Decision extends NextLook> {
  readonly loop: LoopName;
  read(pass: Pass): Promise<Input>;
  decide(input: Input, at: Moment): Decision;
  /** May ask for an earlier look than the decision did. Never called in `observe` mode. */
  apply(pass: Pass, decision: Decision, input: Input): Promise<NextLook | undefined>;
  /** Keeps Joiner's own books. It runs last, under the lease and in every mode, and must not throw. */
  record?(pass: Pass, decision: Decision, input: Input): Promise<void>;
  /** The figures that `joiner status` shows, from a loop that has them at hand. */
  summary?(input: Input, settings: Settings): ClusterSummary;
  /** What `observe` mode says in place of applying. */
  preview?(decision: Decision): readonly Report[];
}

const CONCURRENCY = 16;
/** Left at the end of a pass for calls in flight, reports and the timer. */
const RESERVE_MS = 5 * SECOND_MS;
const RETRY_MS = 3 * SECOND_MS;

export const hasTimeLeft = (pass: Pass): boolean => pass.clock.now() < pass.deadline - RESERVE_MS;

/**
 * Works through `items`, a few at a time and in order, so that one failure stalls only its own item.
 * Gives the time for another look if any item failed or the pass ran out of time.
 */
export async function eachAlone<Item>(
  pass: Pass,
  items: Iterable<Item>,
  work: (item: Item) => Promise<unknown>,
): Promise<EpochMs | undefined> {
  let failed = false;
  let skipped = false;
  const attempt = async (item: Item) => {
    if (!hasTimeLeft(pass)) {
      skipped = true;
      return;
    }
    try {
      await work(item);
    } catch (error) {
      failed = true;
      pass.logger.warn('A step failed and is left for the next pass.', { error });
    }
  };
  await pMap(items, attempt, { concurrency: CONCURRENCY });
  if (skipped) return pass.clock.now();
  return failed ? pass.clock.now() + RETRY_MS : undefined;
}
