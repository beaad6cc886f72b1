import { dirname } from 'node:path';
import type { Layout } from '../cluster-api/layouts.ts';
import { locate } from '../live/programs.ts';
import type { World } from '../live/sandbox.ts';
import type { Script } from './script.ts';
import type { Stage } from './stage.ts';

export interface DemoOptions {
  readonly filename?: readonly string[];
  readonly keep?: boolean;
  readonly crds?: string;
  readonly provider: 'ec2' | 'cluster-api';
  readonly layout: Layout;
  readonly world: 'live' | 'memory';
}

/** A world that is ready for a story. */
export interface Venue {
  readonly stage: Stage;
  /** Shell commands with which to look around. */
  readonly directions: readonly string[];
}

export interface Stoppable {
  stop(): unknown;
}

export interface Booking {
  readonly options: DemoOptions;
  readonly script: Script;
  write(line: string): void;
  /** Has it stopped however the demo ends, even while it is still starting. */
  onEnd<Thing extends Stoppable>(starting: Thing | Promise<Thing>): Promise<Thing>;
}

/** Each imports its world only when called, since the live one's emulators need a newer Node than the other does. */
export type Opener = (booking: Booking) => Promise<Venue>;

export const directionsTo = ({ controlPlane, logPath }: World, poolsAreElsewhere = false): string[] => [
  `export KUBECONFIG=${controlPlane.kubeconfigPath}`,
  `export PATH="${dirname(locate('kubectl') ?? '')}:$PATH"`,
  `less ${logPath}`,
  `kubectl get ${poolsAreElsewhere ? '' : 'nodepools,nodeclaims,'}nodes,pods`,
];
