import type { ManifestOptions } from '../../deployment/manifest.ts';
import type { PolicyRule } from '../../deployment/permissions.ts';
import { allow, only, READ } from '../../deployment/permissions.ts';
import { clusterNameOf, isEks } from '../../deployment/schema.ts';
import { MESSAGE_COLUMN, READY_AND_AGE, wide } from '../../model/api/custom-kind.ts';
import { KIND } from '../../model/kinds.ts';
import type { ProviderDefinition, ProviderEntry } from '../definition.ts';
import { CLUSTER_API_NODE_CLASS, clusterApiNodeClass } from './node-class.ts';

const CLUSTER_API = ['cluster.x-k8s.io'];

const clusterApiRules = ({ clusterApiSecrets: secrets }: Required<ManifestOptions>): PolicyRule[] => [
  { apiGroups: CLUSTER_API, resources: ['clusters'], verbs: READ },
  { apiGroups: CLUSTER_API, resources: ['machinedeployments', 'machinepools', 'machines'], verbs: [...READ, 'patch'] },
  // For a Machine that a decrement of replicas passed over.
  { apiGroups: CLUSTER_API, resources: ['machines'], verbs: ['delete'] },
  // Each infrastructure provider names its own template kinds, whose status gives a machine's size.
  { apiGroups: ['infrastructure.cluster.x-k8s.io'], resources: ['*'], verbs: ['get'] },
  ...only(secrets, allow(['get'], [KIND.secret])),
];

const entry: ProviderEntry = {
  key: 'clusterApi',
  ownKeys: [],
  configOf(cluster) {
    const { namespace = '', clusterName = clusterNameOf(cluster) } = cluster.clusterApi ?? {};
    return { clusterApi: { namespace, clusterName } };
  },
  *conflictsIn(cluster) {
    if (!isEks(cluster)) return;
    const fix = 'Add kubeconfig: { clusterApiSecret: { namespace: NAMESPACE, name: CLUSTER-kubeconfig } }.';
    yield { where: 'kubeconfig', problem: 'A Cluster API cluster needs a kubeconfig for its Nodes and Pods.', fix };
  },
  manifestOptionsOf: (cluster) => ({
    holds: ['nodes', 'pools', 'clusterApi'],
    clusterApiNamespace: cluster.clusterApi?.namespace,
  }),
};

export const clusterApi: ProviderDefinition = {
  folder: 'cluster-api',
  title: 'Cluster API',
  classKinds: [
    {
      kind: CLUSTER_API_NODE_CLASS,
      schema: clusterApiNodeClass,
      shortNames: ['capinc', 'capincs'],
      columns: [...READY_AND_AGE, ...wide(MESSAGE_COLUMN)],
      isKarpenters: true,
    },
  ],
  entry,
  isSetUpFor: (cluster) => cluster.clusterApi !== undefined,
  management: { groups: /(^|\.)cluster\.x-k8s\.io$/, rules: clusterApiRules },
};
