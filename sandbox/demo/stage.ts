import type { Outgoing } from '../../events/outgoing.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import type { EpochMs } from '../../shared/model/time.ts';
import type { Aws } from '../aws/aws.ts';
import type { Census } from './census.ts';

/** What a story needs of a world, whichever one it is. */
export interface Stage {
  readonly aws: Aws;
  /** What Joiner has said so far. */
  readonly events: readonly Outgoing[];
  now(): EpochMs;
  census(): Census;
  apply(objects: readonly KubeObject[]): Promise<void>;
  /** A merge patch. */
  patch(object: KubeObject, patch: object): Promise<void>;
  remove(objects: readonly KubeObject[]): Promise<void>;
  /** Lets time pass until `check` holds. `what` completes "Gave up waiting for". */
  until(what: string, check: () => boolean): Promise<void>;
  /** What went wrong behind the scenes: refused calls and dead letters. */
  troubles(): Promise<string[]>;
}
