import type { Selector } from './requirements.ts';
import type { EpochMs } from './time.ts';

export interface VolumeClaim {
  readonly namespace: string;
  readonly name: string;
  /** Set once it is bound. */
  readonly volumeName?: string;
  /** Absent means the cluster's default class; empty means none. */
  readonly storageClassName?: string;
  readonly accessModes: readonly string[];
  readonly bytes?: number;
  readonly lost: boolean;
  readonly deleting: boolean;
}

export interface Volume {
  readonly name: string;
  readonly storageClassName?: string;
  readonly bytes?: number;
  readonly accessModes?: readonly string[];
  /** `<namespace>/<name>` of the claim that it is bound to or kept for. */
  readonly claim?: string;
  /** The CSI driver, with in-tree EBS read as its CSI successor. */
  readonly driver?: string;
  /** Any one must hold. Absent allows every node. */
  readonly nodeTerms?: readonly Selector[];
}

export interface StorageClass {
  readonly name: string;
  readonly driver: string;
  readonly isDefault: boolean;
  readonly createdAt?: EpochMs;
  readonly waitsForConsumer: boolean;
  /** `allowedTopologies`: any one must hold. Absent allows every node. */
  readonly nodeTerms?: readonly Selector[];
}

export interface CsiNode {
  readonly name: string;
  /** How many volumes each driver can attach. */
  readonly volumeLimits: Readonly<Record<string, number>>;
}

export interface CsiDriver {
  readonly name: string;
  /** kube-scheduler makes its volumes only where a CSIStorageCapacity has room. */
  readonly reportsCapacity: boolean;
}

export interface StorageCapacity {
  readonly namespace: string;
  readonly name: string;
  readonly storageClassName: string;
  /** The nodes that can reach this storage. Absent means none. */
  readonly nodes?: Selector;
  /** The largest volume that can be made. */
  readonly bytes: number;
}

/** Whether a volume that nobody has claimed could serve a claim. */
export const suitsClaim = (volume: Volume, claim: VolumeClaim, className: string): boolean =>
  volume.claim === undefined &&
  (volume.storageClassName ?? '') === className &&
  (volume.bytes ?? 0) >= (claim.bytes ?? 0) &&
  claim.accessModes.every((mode) => volume.accessModes?.includes(mode));
