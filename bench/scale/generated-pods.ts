import type { KubeObject } from '../../shared/model/kinds.ts';
import { toTimestamp } from '../../shared/model/time.ts';

export interface App {
  readonly kind: 'ReplicaSet' | 'DaemonSet';
  readonly name: string;
  readonly hash: string;
  readonly namespace: string;
  readonly cpu: string;
  readonly memory: string;
  readonly spreads: boolean;
  replicas: number;
}

// What Joiner has no use for, and must still receive and parse. It brings a pod to some 6 KB, as real ones are.
const ENV = Array.from({ length: 15 }, (_, index) => ({
  name: `SETTING_${index}`,
  value: `value-of-setting-${index}`,
}));
const FIELDS = Object.fromEntries(
  ENV.map(({ name }) => [`k:{"name":"${name}"}`, { '.': {}, 'f:name': {}, 'f:value': {} }]),
);
export const MANAGED_FIELDS = ['kube-controller-manager', 'kubelet', 'kube-scheduler'].map((manager) => ({
  manager,
  operation: 'Update',
  fieldsV1: FIELDS,
}));
const TOLERATIONS = ['not-ready', 'unreachable'].map((name) => ({
  key: `node.kubernetes.io/${name}`,
  operator: 'Exists',
  effect: 'NoExecute',
  tolerationSeconds: 300,
}));
const CONDITIONS = ['PodReadyToStartContainers', 'Initialized', 'Ready', 'ContainersReady', 'PodScheduled'];

const ownerName = ({ kind, name, hash }: App): string => (kind === 'DaemonSet' ? name : `${name}-${hash}`);
const ownedBy = (kind: string, name: string) => [{ apiVersion: 'apps/v1', kind, name, uid: name, controller: true }];

function templateOf({ name, hash, cpu, memory, spreads }: App) {
  const resources = { requests: { cpu, memory }, limits: { memory } };
  const spread = {
    maxSkew: 1,
    topologyKey: 'topology.kubernetes.io/zone',
    whenUnsatisfiable: 'ScheduleAnyway',
    labelSelector: { matchLabels: { app: name } },
  };
  return {
    metadata: { labels: { app: name, 'app.kubernetes.io/part-of': 'shop', 'pod-template-hash': hash } },
    spec: {
      containers: [{ name: 'main', image: `images.example/team/${name}:1`, env: ENV, resources }],
      topologySpreadConstraints: spreads ? [spread] : undefined,
      terminationGracePeriodSeconds: 30,
    },
  };
}

export function controllerOf(app: App, kind: 'Deployment' | App['kind']): KubeObject {
  const { namespace, replicas } = app;
  const name = kind === 'Deployment' ? app.name : ownerName(app);
  const ownerReferences = kind === 'ReplicaSet' ? ownedBy('Deployment', app.name) : undefined;
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, namespace, ownerReferences, managedFields: MANAGED_FIELDS },
    spec: { replicas, template: templateOf(app) },
    status: { readyReplicas: replicas },
  };
}

/** Running on its node, or without one, turned down by the scheduler. */
export function podOf(
  app: App,
  facts: { suffix: string; uid: string; createdAt: number; nodeName?: string },
): KubeObject {
  const { suffix, uid, nodeName } = facts;
  const { metadata, spec } = templateOf(app);
  const lastTransitionTime = toTimestamp(facts.createdAt);
  const running = {
    phase: 'Running',
    startTime: lastTransitionTime,
    conditions: CONDITIONS.map((type) => ({ type, status: 'True', lastTransitionTime })),
    containerStatuses: spec.containers.map(({ name, image, resources }) => ({
      name,
      image,
      resources,
      containerID: uid,
    })),
  };
  const refused = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', lastTransitionTime };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      ...metadata,
      name: `${ownerName(app)}-${suffix}`,
      namespace: app.namespace,
      uid,
      creationTimestamp: lastTransitionTime,
      ownerReferences: ownedBy(app.kind, ownerName(app)),
      managedFields: MANAGED_FIELDS,
    },
    spec: { ...spec, nodeName, tolerations: TOLERATIONS },
    status: nodeName ? running : { phase: 'Pending', conditions: [refused] },
  };
}
