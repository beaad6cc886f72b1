import type { Connect } from '../shared/kube/connect.ts';
import type { AwsOverrides } from '../shared/platform/aws.ts';
import { type Clock, systemClock } from '../shared/platform/clock.ts';

export const EXIT = {
  ok: 0,
  /** Bad input, or a failure to do what was asked. */
  failed: 1,
  /** The command worked, and found something wrong: a pod with no place, or a failed check. */
  found: 2,
} as const;

interface Output {
  write(text: string): unknown;
  readonly isTTY?: boolean;
  readonly columns?: number;
}

/** All that a command knows of the process that runs it. */
export interface Host {
  readonly stdin: AsyncIterable<Uint8Array> & { readonly isTTY?: boolean };
  /** For results alone. */
  readonly stdout: Output;
  /** For warnings, progress and errors. */
  readonly stderr: Output;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** Another way to reach the world than the real one. */
  readonly outside?: { readonly clock?: Clock; readonly aws?: AwsOverrides; readonly connect?: Connect };
  /** Ends a command that would otherwise run for ever. */
  readonly signal?: AbortSignal;
  exitCode?: number | string | null | undefined;
}

export const clockOf = ({ outside }: Host): Clock => outside?.clock ?? systemClock;
