import type { z } from 'zod';
import { CLUSTER_REASONS } from './reasons/cluster.ts';
import { COLLECT_REASONS } from './reasons/collect.ts';
import { DISRUPT_REASONS } from './reasons/disrupt.ts';
import { INTERRUPT_REASONS } from './reasons/interrupt.ts';
import { LAUNCH_REASONS } from './reasons/launch.ts';
import { PROVISION_REASONS } from './reasons/provision.ts';
import { RESOLVE_REASONS } from './reasons/resolve.ts';
import { TERMINATE_REASONS } from './reasons/terminate.ts';

/** The one set of reasons behind Kubernetes Events, EventBridge events, logs and metrics. */
export const REASONS = {
  ...PROVISION_REASONS,
  ...LAUNCH_REASONS,
  ...DISRUPT_REASONS,
  ...TERMINATE_REASONS,
  ...INTERRUPT_REASONS,
  ...RESOLVE_REASONS,
  ...COLLECT_REASONS,
  ...CLUSTER_REASONS,
};
export type Reason = keyof typeof REASONS;

export interface Regarding {
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
  readonly uid?: string;
}

/** Whom a report touched, each as `namespace/name`. Only the history has these, for its searches. */
export interface Concerned {
  readonly pods: readonly string[];
  readonly workloads: readonly string[];
}

/** A decision or a finding, and why. */
export type Report = {
  [R in Reason]: {
    readonly reason: R;
    /** A sentence. */
    readonly message: string;
    /** Each gets a Kubernetes Event. Empty for a report about the cluster as a whole. */
    readonly regarding: readonly Regarding[];
    readonly concerns?: Concerned;
    readonly facts: z.input<(typeof REASONS)[R]['facts']>;
  };
}[Reason];
