import type { CapacityBuffer } from './api/capacity-buffer.ts';
import type { Condition, ObjectMeta } from './api/metadata.ts';
import type { NodeClaim, NodeClassRef } from './api/node-claim.ts';
import type { NodeOverlay } from './api/node-overlay.ts';
import type { NodePool } from './api/node-pool.ts';
import type { ProvisioningRequest } from './api/provisioning-request.ts';
import type { Problem } from './input-error.ts';
import type { Labels } from './labels.ts';
import type { Node } from './node.ts';
import type { Pod, PodOwner, PodShape } from './pod.ts';
import type { Selector } from './requirements.ts';
import type { Resources } from './resources.ts';
import type { CsiDriver, CsiNode, StorageCapacity, StorageClass, Volume, VolumeClaim } from './storage.ts';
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
  /** `spec.resources`, which stands in for the containers' sum. */
  readonly podLevel?: { readonly requests: Resources; readonly limits: Resources };
  readonly overhead?: Resources;
  /** What else its pods are born with. */
  readonly pod?: Partial<
    Pick<
      Pod,
      | 'graceSeconds'
      | 'gated'
      | 'gang'
      | 'deviceClaims'
      | 'doNotDisrupt'
      | 'doNotEvict'
      | 'safeToEvict'
      | 'nodeName'
      | 'volumeClaims'
    >
  >;
  /** Claims made for each pod: ephemeral volumes, and a StatefulSet's own. */
  readonly claimTemplates?: readonly ClaimTemplate[];
}

export interface ClaimTemplate extends Pick<VolumeClaim, 'name' | 'storageClassName' | 'accessModes' | 'bytes'> {
  readonly ephemeral: boolean;
}

/** A PodTemplate object, which a CapacityBuffer or a ProvisioningRequest can name. */
export interface NamedTemplate {
  readonly namespace: string;
  readonly name: string;
  readonly generation: number;
  readonly template: PodTemplate;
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
  /** It has the healthy pods that it asks for, so the eviction API lets an unready one go. */
  readonly isMet?: boolean;
}

/** A LimitRange's defaults for containers. */
export interface LimitRange {
  readonly namespace: string;
  readonly name: string;
  readonly defaultRequests: Resources;
}

/** A ResourceQuota. Its scopes are not read, so it is taken to bind every pod of its namespace. */
export interface Quota {
  readonly namespace: string;
  readonly name: string;
  /** What is left: `pods`, requests under the resource's own name, and limits as `limits.cpu`. */
  readonly room: Resources;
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
  /** The node that it is on or stands for, whose contents are therefore not fully known. */
  readonly nodeName?: string;
  /** The machine of a Node or a claim, which is therefore no orphan. */
  readonly providerId?: string;
  /** A claim that is sound but for one of Joiner's records on it. */
  readonly claim?: NodeClaim;
}

/** A cluster at one moment, from a snapshot, from lists or from files. Every decision starts here. */
export interface ClusterView {
  /** Writes made after this time may be missing. */
  readonly takenAt: EpochMs;
  readonly pools: readonly NodePool[];
  readonly claims: readonly NodeClaim[];
  readonly nodeClasses: readonly NodeClassSummary[];
  readonly overlays: readonly NodeOverlay[];
  readonly capacityBuffers: readonly CapacityBuffer[];
  readonly provisioningRequests: readonly ProvisioningRequest[];
  readonly podTemplates: readonly NamedTemplate[];
  readonly nodes: readonly Node[];
  readonly pods: readonly Pod[];
  readonly daemonSets: readonly DaemonSet[];
  readonly workloads: readonly Workload[];
  readonly podDisruptionBudgets: readonly PodDisruptionBudget[];
  readonly namespaces: readonly Namespace[];
  readonly limitRanges: readonly LimitRange[];
  readonly quotas: readonly Quota[];
  readonly volumeClaims: readonly VolumeClaim[];
  readonly volumes: readonly Volume[];
  readonly storageClasses: readonly StorageClass[];
  readonly csiNodes: readonly CsiNode[];
  readonly csiDrivers: readonly CsiDriver[];
  readonly storageCapacities: readonly StorageCapacity[];
  readonly rejected: readonly Rejected[];
}

/** The view with a later read of these nodes' pods. */
export function withPodsOn(view: ClusterView, nodeNames: readonly string[], pods: readonly Pod[]): ClusterView {
  const read = new Set<string | undefined>(nodeNames);
  return read.size === 0
    ? view
    : { ...view, pods: view.pods.filter(({ nodeName }) => !read.has(nodeName)).concat(pods) };
}

export type ViewList = Exclude<keyof ClusterView, 'takenAt'>;

/** One object as a view holds it, and the list that it belongs in. */
export type ViewEntry = { [List in ViewList]: { readonly list: List; readonly item: ViewItem<List> } }[ViewList];

export function viewOfEntries(entries: Iterable<ViewEntry | undefined>, takenAt: EpochMs): ClusterView {
  const lists: { [List in ViewList]: ViewItem<List>[] } = {
    pools: [],
    claims: [],
    nodeClasses: [],
    overlays: [],
    capacityBuffers: [],
    provisioningRequests: [],
    podTemplates: [],
    nodes: [],
    pods: [],
    daemonSets: [],
    workloads: [],
    podDisruptionBudgets: [],
    namespaces: [],
    limitRanges: [],
    quotas: [],
    volumeClaims: [],
    volumes: [],
    storageClasses: [],
    csiNodes: [],
    csiDrivers: [],
    storageCapacities: [],
    rejected: [],
  };
  const add = <List extends ViewList>(entry: { list: List; item: ViewItem<List> }) =>
    lists[entry.list].push(entry.item);
  for (const entry of entries) if (entry) add(entry);
  return { takenAt, ...lists };
}

export type ViewItem<List extends ViewList> = ClusterView[List][number];
