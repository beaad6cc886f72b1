import type * as k8s from '@kubernetes/client-node';

/** The client's models hold Dates where the wire holds text. */
export type Wire<Model> = Model extends Date
  ? string
  : Model extends object
    ? { readonly [Field in keyof Model]: Wire<Model[Field]> }
    : Model;

export type Metadata = Wire<k8s.V1ObjectMeta> & {
  readonly name: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly creationTimestamp: string;
};

/** An object as the server holds it. Never changed in place: a write makes a new one. */
export type Stored<Model = { spec?: unknown; status?: unknown }> = Omit<Wire<Model>, 'metadata'> & {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: Metadata;
};

export type PodSpec = Wire<k8s.V1PodSpec>;
export type PodTemplate = Wire<k8s.V1PodTemplateSpec>;
export type LabelSelector = Wire<k8s.V1LabelSelector>;
export type NodeSelectorTerm = Wire<k8s.V1NodeSelectorTerm>;
export type PodAffinityTerm = Wire<k8s.V1PodAffinityTerm>;
export type SpreadConstraint = Wire<k8s.V1TopologySpreadConstraint>;
export type Taint = Wire<k8s.V1Taint>;
export type Toleration = Wire<k8s.V1Toleration>;

export type Pod = Stored<k8s.V1Pod> & { readonly spec: PodSpec };
export type Node = Stored<k8s.V1Node>;
export type Deployment = Stored<k8s.V1Deployment> & { readonly spec: Wire<k8s.V1DeploymentSpec> };
export type ReplicaSet = Stored<k8s.V1ReplicaSet> & { readonly spec: Wire<k8s.V1ReplicaSetSpec> };
export type StatefulSet = Stored<k8s.V1StatefulSet> & { readonly spec: Wire<k8s.V1StatefulSetSpec> };
export type DaemonSet = Stored<k8s.V1DaemonSet> & { readonly spec: Wire<k8s.V1DaemonSetSpec> };
export type Job = Stored<k8s.V1Job> & { readonly spec: Wire<k8s.V1JobSpec> };
export type DisruptionBudget = Stored<k8s.V1PodDisruptionBudget>;
export type LimitRange = Stored<k8s.V1LimitRange>;
export type PriorityClass = Stored<k8s.V1PriorityClass>;
export type Volume = Stored<k8s.V1PersistentVolume>;
export type VolumeClaim = Stored<k8s.V1PersistentVolumeClaim>;
export type StorageClass = Stored<k8s.V1StorageClass>;
export type CsiNode = Stored<k8s.V1CSINode>;
export type VolumeAttachment = Stored<k8s.V1VolumeAttachment>;

export type Claim = Stored<{ status?: { providerID?: string; nodeName?: string; conditions?: Condition[] } }>;

export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
  readonly lastTransitionTime?: string;
}

interface WithConditions {
  readonly status?: { readonly conditions?: readonly Condition[] };
}

export const conditionOf = (object: WithConditions, type: string): Condition | undefined =>
  object.status?.conditions?.find((condition) => condition.type === type);

export const withCondition = (object: WithConditions, condition: Condition): Condition[] => [
  ...(object.status?.conditions ?? []).filter(({ type }) => type !== condition.type),
  condition,
];

export const isReady = (object: WithConditions): boolean => conditionOf(object, 'Ready')?.status === 'True';

export const isDeleting = (object: Stored<unknown>): boolean => object.metadata.deletionTimestamp !== undefined;

export const isFinished = ({ status }: Pod): boolean => status?.phase === 'Succeeded' || status?.phase === 'Failed';

export const isActive = (pod: Pod): boolean => !isFinished(pod) && !isDeleting(pod);

export const controllerOf = (object: Stored<unknown>): Wire<k8s.V1OwnerReference> | undefined =>
  object.metadata.ownerReferences?.find(({ controller }) => controller);

export const ownedBy = ({ apiVersion, kind, metadata }: Stored<unknown>): Wire<k8s.V1OwnerReference>[] => [
  { apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true, blockOwnerDeletion: true },
];

/** A count, or a percentage of `total`. */
export const scaled = (amount: string | number, total: number, round = Math.ceil): number =>
  typeof amount === 'number' ? amount : round((Number.parseInt(amount, 10) * total) / 100);
