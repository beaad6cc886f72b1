import type { Selector } from './requirements.ts';

export interface VolumeClaim {
  readonly namespace: string;
  readonly name: string;
  /** Set once it is bound. */
  readonly volumeName?: string;
  /** Absent means the cluster's default class; empty means none. */
  readonly storageClassName?: string;
  readonly accessModes: readonly string[];
  readonly lost: boolean;
  readonly deleting: boolean;
}

export interface Volume {
  readonly name: string;
  /** The CSI driver, with in-tree EBS read as its CSI successor. */
  readonly driver?: string;
  /** Any one must hold. Absent allows every node. */
  readonly nodeTerms?: readonly Selector[];
}

export interface StorageClass {
  readonly name: string;
  readonly driver: string;
  readonly isDefault: boolean;
  readonly waitsForConsumer: boolean;
  /** `allowedTopologies`: any one must hold. Absent allows every node. */
  readonly nodeTerms?: readonly Selector[];
}

export interface CsiNode {
  readonly name: string;
  /** How many volumes each driver can attach. */
  readonly volumeLimits: Readonly<Record<string, number>>;
}
