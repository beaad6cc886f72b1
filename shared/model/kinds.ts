/** Where a kind of object lives on an API server. */
export interface Kind {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

/** An object as the API server or a file gives it, before any schema has read it. */
export interface KubeObject {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata: {
    readonly name?: string;
    readonly namespace?: string;
    readonly uid?: string;
    readonly resourceVersion?: string;
    readonly [field: string]: unknown;
  };
  readonly [field: string]: unknown;
}

export function defineKind(apiVersion: string, kind: string, plural: string, scope: 'Cluster' | 'Namespaced'): Kind {
  const [version = '', group = ''] = apiVersion.split('/').reverse();
  return { group, version, kind, plural, namespaced: scope === 'Namespaced' };
}

export const KIND = {
  nodePool: defineKind('karpenter.sh/v1', 'NodePool', 'nodepools', 'Cluster'),
  nodeClaim: defineKind('karpenter.sh/v1', 'NodeClaim', 'nodeclaims', 'Cluster'),
  nodeOverlay: defineKind('karpenter.sh/v1alpha1', 'NodeOverlay', 'nodeoverlays', 'Cluster'),
  capacityBuffer: defineKind('autoscaling.x-k8s.io/v1beta1', 'CapacityBuffer', 'capacitybuffers', 'Namespaced'),
  provisioningRequest: defineKind(
    'autoscaling.x-k8s.io/v1',
    'ProvisioningRequest',
    'provisioningrequests',
    'Namespaced',
  ),
  node: defineKind('v1', 'Node', 'nodes', 'Cluster'),
  pod: defineKind('v1', 'Pod', 'pods', 'Namespaced'),
  podTemplate: defineKind('v1', 'PodTemplate', 'podtemplates', 'Namespaced'),
  namespace: defineKind('v1', 'Namespace', 'namespaces', 'Cluster'),
  configMap: defineKind('v1', 'ConfigMap', 'configmaps', 'Namespaced'),
  secret: defineKind('v1', 'Secret', 'secrets', 'Namespaced'),
  event: defineKind('v1', 'Event', 'events', 'Namespaced'),
  limitRange: defineKind('v1', 'LimitRange', 'limitranges', 'Namespaced'),
  resourceQuota: defineKind('v1', 'ResourceQuota', 'resourcequotas', 'Namespaced'),
  volumeClaim: defineKind('v1', 'PersistentVolumeClaim', 'persistentvolumeclaims', 'Namespaced'),
  volume: defineKind('v1', 'PersistentVolume', 'persistentvolumes', 'Cluster'),
  storageClass: defineKind('storage.k8s.io/v1', 'StorageClass', 'storageclasses', 'Cluster'),
  csiNode: defineKind('storage.k8s.io/v1', 'CSINode', 'csinodes', 'Cluster'),
  csiDriver: defineKind('storage.k8s.io/v1', 'CSIDriver', 'csidrivers', 'Cluster'),
  storageCapacity: defineKind('storage.k8s.io/v1', 'CSIStorageCapacity', 'csistoragecapacities', 'Namespaced'),
  volumeAttachment: defineKind('storage.k8s.io/v1', 'VolumeAttachment', 'volumeattachments', 'Cluster'),
  daemonSet: defineKind('apps/v1', 'DaemonSet', 'daemonsets', 'Namespaced'),
  deployment: defineKind('apps/v1', 'Deployment', 'deployments', 'Namespaced'),
  replicaSet: defineKind('apps/v1', 'ReplicaSet', 'replicasets', 'Namespaced'),
  statefulSet: defineKind('apps/v1', 'StatefulSet', 'statefulsets', 'Namespaced'),
  job: defineKind('batch/v1', 'Job', 'jobs', 'Namespaced'),
  replicationController: defineKind('v1', 'ReplicationController', 'replicationcontrollers', 'Namespaced'),
  podDisruptionBudget: defineKind('policy/v1', 'PodDisruptionBudget', 'poddisruptionbudgets', 'Namespaced'),
  lease: defineKind('coordination.k8s.io/v1', 'Lease', 'leases', 'Namespaced'),
  customResourceDefinition: defineKind(
    'apiextensions.k8s.io/v1',
    'CustomResourceDefinition',
    'customresourcedefinitions',
    'Cluster',
  ),
} as const;

export const apiVersionOf = ({ group, version }: Kind): string => (group ? `${group}/${version}` : version);

export function ownerReference(kind: Kind, { name, uid }: { name: string; uid: string }): object {
  return { apiVersion: apiVersionOf(kind), kind: kind.kind, name, uid, blockOwnerDeletion: true };
}
