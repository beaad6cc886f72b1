import type { Device } from './devices/device.ts';
import type { Labels } from './labels.ts';
import type { Resources } from './resources.ts';
import type { Taint } from './taints.ts';
import { DISRUPTED_TAINT, sameTaint } from './taints.ts';
import type { EpochMs } from './time.ts';

export interface NodeCondition {
  readonly type: string;
  readonly status: 'True' | 'False' | 'Unknown';
  readonly since: EpochMs;
}

export interface Node {
  readonly name: string;
  readonly uid: string;
  readonly resourceVersion: string;
  /** Match a Node to its claim by this, never by name: a reused address gives a reused name. */
  readonly providerId?: string;
  readonly labels: Labels;
  /** Only Karpenter's, Joiner's and the Cluster Autoscaler's. */
  readonly annotations: Labels;
  readonly finalizers: readonly string[];
  readonly taints: readonly Taint[];
  readonly cordoned: boolean;
  readonly capacity: Resources;
  readonly allocatable: Resources;
  /** What its drivers publish. Only a plan's view has them, from `withDevices`. */
  readonly devices?: readonly Device[];
  readonly conditions: readonly NodeCondition[];
  readonly createdAt: EpochMs;
  readonly deletedAt?: EpochMs;
}

export const isReady = ({ conditions }: Node): boolean =>
  conditions.some(({ type, status }) => type === 'Ready' && status === 'True');

export const isDisrupted = ({ taints }: Node): boolean => taints.some((taint) => sameTaint(taint, DISRUPTED_TAINT));
