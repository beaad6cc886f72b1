import type { ClusterSummary } from '../../shared/status/summary.ts';

/** One row of `joiner status`. Scripts rely on these fields. The figures are absent until a pass has seen the cluster. */
export interface ClusterStatus extends Partial<Omit<ClusterSummary, 'stalls'>> {
  readonly cluster: string;
  readonly mode: string;
  /** The whole cluster is. */
  readonly paused: boolean;
  /** A sentence for each pause, those of one pool or of disruption alone among them. */
  readonly pauses?: readonly string[];
  /** Since the relay's mirror was last known to be current. Absent with no relay to ask. */
  readonly relayAgeSeconds?: number;
  /** How old the figures are. */
  readonly ageSeconds?: number;
  /** Sentences on whatever keeps Joiner from acting. */
  readonly problems: readonly string[];
}
