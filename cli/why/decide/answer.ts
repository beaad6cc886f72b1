import type { Regarding } from '../../../events/report.ts';
import type { EpochMs } from '../../../shared/model/time.ts';

/** Why a pod or a node is as it is. */
export interface Answer {
  readonly code: string;
  /** The cause, in a sentence or two. */
  readonly reason: string;
  /** The object that holds it. */
  readonly holder?: Regarding;
  /** What would change it. */
  readonly change?: string;
}

/** One of Joiner's reports, from its Kubernetes Event or from the history. */
export interface Recorded {
  readonly at: EpochMs;
  readonly reason: string;
  readonly message: string;
  /** The `code` among its facts, if it has one. */
  readonly code?: string;
  /** The node that it is about. Only the history knows. */
  readonly node?: string;
}
