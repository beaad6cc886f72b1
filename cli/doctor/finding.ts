import type { Cluster, Deployment } from '../../shared/deployment/schema.ts';
import type { Kube } from '../../shared/kube/kube.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import type { Problem } from '../../shared/model/input-error.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import type { Clock } from '../../shared/platform/clock.ts';
import type { Host } from '../host.ts';

export interface Finding extends Problem {
  /** An error keeps Joiner from doing its job. A warning is a risk. */
  readonly level: 'error' | 'warning';
  readonly code: string;
}

export const error = (code: string, problem: Problem): Finding => ({ level: 'error', code, ...problem });
export const warning = (code: string, problem: Problem): Finding => ({ level: 'warning', code, ...problem });

/** Thrown by a check that cannot be made, with a sentence that says why. It is never taken for a pass. */
export class Skipped extends Error {}

/** The cluster under examination. */
export interface DoctorContext {
  readonly host: Host;
  readonly clock: Clock;
  /** As the user. */
  readonly kube: Kube;
  /** Pools, claims, classes, overlays and disruption budgets. */
  readonly objects: readonly KubeObject[];
  readonly view: ClusterView;
  /** Its entry in joiner.yaml, if there is one to hand. */
  readonly config?: { readonly deployment: Deployment; readonly cluster: Cluster };
  /** A deployment has renewed its Lease lately. */
  readonly isServed: boolean;
}

export type Check = (context: DoctorContext) => Promise<Finding[]>;

/** The first few, and how many more. */
export const someOf = (items: readonly string[], shown = 5): string =>
  items.slice(0, shown).join(', ') + (items.length > shown ? ` and ${items.length - shown} more` : '');
