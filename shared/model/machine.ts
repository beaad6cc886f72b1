import type { Labels } from './labels.ts';
import type { CapacityType, Traits } from './market.ts';
import type { EpochMs } from './time.ts';

/** What a provider runs for a claim: an EC2 instance, or a Cluster API Machine. */
export interface Machine {
  /** The provider's own name for it. */
  readonly id: string;
  /** As its Node will give it. Cluster API knows it only some time after the launch. */
  readonly providerId?: string;
  readonly state: 'starting' | 'running' | 'stopped' | 'terminating' | 'terminated';
  readonly launchedAt: EpochMs;
  /** Absent on a machine that another controller launched. */
  readonly launchId?: string;
  /** The identity of the cluster that it was launched for. */
  readonly clusterUid?: string;
  readonly claimName?: string;
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: CapacityType;
  readonly imageId?: string;
  /** For people: its launch template and account, or its group. */
  readonly origin?: string;
  /** Labels for its Node beyond those of its type and offering. */
  readonly labels: Labels;
  readonly traits: Traits;
  /** Set from its launch as a standby instance until it is marked with a claim. */
  readonly standby?: StandbyMark & {
    readonly pool: string;
    /** It has finished stopping. */
    readonly isReady: boolean;
  };
}

export interface MachineFault {
  readonly providerId: string;
  readonly kind: 'failing-checks' | 'maintenance';
  /** When the checks began to fail, or when the maintenance starts. */
  readonly at: EpochMs;
  readonly message: string;
}

/** What a standby instance was prepared for, as digests. */
export interface StandbyMark {
  /** A claim must match this to start it. */
  readonly setup: string;
  readonly images: string;
}
