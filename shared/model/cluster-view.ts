import type { Condition, ObjectMeta } from './api/metadata.ts';
import type { NodeClaim, NodeClassRef } from './api/node-claim.ts';
import type { NodePool } from './api/node-pool.ts';
import type { Problem } from './input-error.ts';
import type { Labels } from './labels.ts';
import type { Node } from './node.ts';
import type { Pod, PodOwner, PodShape } from './pod.ts';
import type { Selector } from './requirements.ts';
import type { Resources } from './resources.ts';
import type { CsiNode, StorageClass, Volume, VolumeClaim } from './storage.ts';
import type { EpochMs } from './time.ts';

/** A node class of any kind, without its spec: snapshots hold no user data. */
export interface NodeClassSummary {
  readonly ref: NodeClassRef;
  readonly metadata: ObjectMeta;
  readonly status: { readonly conditions: readonly Condition[] };
}

export interface PodTemplate {
  readonly shape: PodShape;
  /** What each container asks for as written, so that a LimitRange's defaults can be filled in. */
  readonly containers: readonly {
    readonly role: 'main' | 'init' | 'sidecar';
    readonly requests: Resources;
    readonly limits: Resources;
  }[];
}

export interface DaemonSet {
  readonly namespace: string;
  readonly name: string;
  /** With the tolerations that the DaemonSet controller adds. */
  readonly template: PodTemplate;
}

/** A Deployment, ReplicaSet, StatefulSet or Job. */
export interface Workload {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly owner?: PodOwner;
  /** How many pods it wants at once. */
  readonly replicas: number;
  readonly readyReplicas: number;
  /** `Recreate` or `RollingUpdate` for a Deployment; `OrderedReady` or `Parallel` for a StatefulSet. */
  readonly strategy?: string;
  readonly template: PodTemplate;
}

export interface PodDisruptionBudget {
  readonly namespace: string;
  readonly name: string;
  /** Absent selects no pod. */
  readonly selector?: Selector;
  /** Zero while the status lags the spec, as the eviction API has it. */
  readonly disruptionsAllowed: number;
  /** Its spec forbids every eviction, however healthy the pods are. */
  readonly neverAllows: boolean;
  readonly alwaysAllowsUnready: boolean;
}

/** A LimitRange's defaults for containers. */
export interface LimitRange {
  readonly namespace: string;
  readonly name: string;
  readonly defaultRequests: Resources;
}

export interface Namespace {
  readonly name: string;
  readonly labels: Labels;
}

/** An object that failed its schema. It stalls only itself, and is never taken for an absent one. */
export interface Rejected {
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
  readonly problems: readonly Problem[];
}

/** A cluster at one moment, from a snapshot, from lists or from files. Every decision starts here. */
export interface ClusterView {
  /** Writes made after this time may be missing. */
  readonly takenAt: EpochMs;
  readonly pools: readonly NodePool[];
  readonly claims: readonly NodeClaim[];
  readonly nodeClasses: readonly NodeClassSummary[];
  readonly nodes: readonly Node[];
  readonly pods: readonly Pod[];
  readonly daemonSets: readonly DaemonSet[];
  readonly workloads: readonly Workload[];
  readonly podDisruptionBudgets: readonly PodDisruptionBudget[];
  readonly namespaces: readonly Namespace[];
  readonly limitRanges: readonly LimitRange[];
  readonly volumeClaims: readonly VolumeClaim[];
  readonly volumes: readonly Volume[];
  readonly storageClasses: readonly StorageClass[];
  readonly csiNodes: readonly CsiNode[];
  readonly rejected: readonly Rejected[];
}
