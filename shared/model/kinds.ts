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

function define(apiVersion: string, kind: string, plural: string, scope: 'Cluster' | 'Namespaced'): Kind {
  const [version = '', group = ''] = apiVersion.split('/').reverse();
  return { group, version, kind, plural, namespaced: scope === 'Namespaced' };
}

export const KIND = {
  nodePool: define('karpenter.sh/v1', 'NodePool', 'nodepools', 'Cluster'),
  nodeClaim: define('karpenter.sh/v1', 'NodeClaim', 'nodeclaims', 'Cluster'),
  nodeOverlay: define('karpenter.sh/v1alpha1', 'NodeOverlay', 'nodeoverlays', 'Cluster'),
  capacityBuffer: define('autoscaling.x-k8s.io/v1beta1', 'CapacityBuffer', 'capacitybuffers', 'Namespaced'),
  ec2NodeClass: define('karpenter.k8s.aws/v1', 'EC2NodeClass', 'ec2nodeclasses', 'Cluster'),
  launchTemplateNodeClass: define(
    'joiner.sh/v1alpha1',
    'LaunchTemplateNodeClass',
    'launchtemplatenodeclasses',
    'Cluster',
  ),
  clusterApiNodeClass: define(
    'karpenter.cluster.x-k8s.io/v1alpha1',
    'ClusterAPINodeClass',
    'clusterapinodeclasses',
    'Cluster',
  ),
  node: define('v1', 'Node', 'nodes', 'Cluster'),
  pod: define('v1', 'Pod', 'pods', 'Namespaced'),
  podTemplate: define('v1', 'PodTemplate', 'podtemplates', 'Namespaced'),
  namespace: define('v1', 'Namespace', 'namespaces', 'Cluster'),
  configMap: define('v1', 'ConfigMap', 'configmaps', 'Namespaced'),
  secret: define('v1', 'Secret', 'secrets', 'Namespaced'),
  event: define('v1', 'Event', 'events', 'Namespaced'),
  limitRange: define('v1', 'LimitRange', 'limitranges', 'Namespaced'),
  resourceQuota: define('v1', 'ResourceQuota', 'resourcequotas', 'Namespaced'),
  volumeClaim: define('v1', 'PersistentVolumeClaim', 'persistentvolumeclaims', 'Namespaced'),
  volume: define('v1', 'PersistentVolume', 'persistentvolumes', 'Cluster'),
  storageClass: define('storage.k8s.io/v1', 'StorageClass', 'storageclasses', 'Cluster'),
  csiNode: define('storage.k8s.io/v1', 'CSINode', 'csinodes', 'Cluster'),
  volumeAttachment: define('storage.k8s.io/v1', 'VolumeAttachment', 'volumeattachments', 'Cluster'),
  daemonSet: define('apps/v1', 'DaemonSet', 'daemonsets', 'Namespaced'),
  deployment: define('apps/v1', 'Deployment', 'deployments', 'Namespaced'),
  replicaSet: define('apps/v1', 'ReplicaSet', 'replicasets', 'Namespaced'),
  statefulSet: define('apps/v1', 'StatefulSet', 'statefulsets', 'Namespaced'),
  job: define('batch/v1', 'Job', 'jobs', 'Namespaced'),
  replicationController: define('v1', 'ReplicationController', 'replicationcontrollers', 'Namespaced'),
  podDisruptionBudget: define('policy/v1', 'PodDisruptionBudget', 'poddisruptionbudgets', 'Namespaced'),
  lease: define('coordination.k8s.io/v1', 'Lease', 'leases', 'Namespaced'),
  customResourceDefinition: define(
    'apiextensions.k8s.io/v1',
    'CustomResourceDefinition',
    'customresourcedefinitions',
    'Cluster',
  ),
} as const;

/** The node classes that Joiner serves. Pools and claims of any other class kind are never touched. */
export const CLASS_KINDS: readonly Kind[] = [KIND.ec2NodeClass, KIND.launchTemplateNodeClass, KIND.clusterApiNodeClass];

export const classKindOf = (ref: Pick<Kind, 'group' | 'kind'>): Kind | undefined =>
  CLASS_KINDS.find(({ group, kind }) => group === ref.group && kind === ref.kind);

export const apiVersionOf = ({ group, version }: Kind): string => (group ? `${group}/${version}` : version);
