import { conditions, type MetaOptions, namespaced, timestamp } from './metadata.ts';

/** On a workload, `labels` and `annotations` go on its pods. Pods are labelled `app: <name>`. */
export interface PodSpecOptions extends MetaOptions {
  cpu?: string | number;
  memory?: string;
  /** Further requests. Extended resources get the matching limit that the API server demands. */
  requests?: Record<string, string | number>;
  nodeSelector?: Record<string, string>;
  tolerations?: object[];
  affinity?: object;
  /** Topology keys to spread over, with a skew of one, or whole constraints. */
  spread?: (string | object)[];
  /** A topology key whose domains each take one of these pods. */
  onePer?: string;
  hostPort?: number;
  volumeClaims?: string[];
  doNotDisrupt?: boolean | string;
  graceSeconds?: number;
  /** Laid over the pod's spec. */
  spec?: object;
}

function template(app: string, options: PodSpecOptions) {
  const { cpu = '100m', memory = '128Mi', requests = {}, hostPort, onePer, doNotDisrupt } = options;
  const labels = { app, ...options.labels };
  const labelSelector = { matchLabels: { app: labels.app } };
  const extended = Object.entries(requests).filter(([name]) => name.includes('/'));
  const apart = { requiredDuringSchedulingIgnoredDuringExecution: [{ labelSelector, topologyKey: onePer }] };
  const container = {
    name: 'main',
    image: 'pause',
    resources: { requests: { cpu, memory, ...requests }, limits: Object.fromEntries(extended) },
    ports: hostPort ? [{ containerPort: hostPort, hostPort }] : undefined,
  };
  const annotations = {
    ...(doNotDisrupt && { 'karpenter.sh/do-not-disrupt': String(doNotDisrupt) }),
    ...options.annotations,
  };
  return {
    metadata: { labels, annotations },
    spec: {
      containers: [container],
      nodeSelector: options.nodeSelector,
      tolerations: options.tolerations,
      affinity: onePer ? { podAntiAffinity: apart, ...options.affinity } : options.affinity,
      topologySpreadConstraints: options.spread?.map((each) => ({
        maxSkew: 1,
        whenUnsatisfiable: 'DoNotSchedule',
        labelSelector,
        ...(typeof each === 'string' ? { topologyKey: each } : each),
      })),
      volumes: options.volumeClaims?.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } })),
      terminationGracePeriodSeconds: options.graceSeconds,
      ...options.spec,
    },
  };
}

export interface PodOptions extends PodSpecOptions {
  /** Bound, Running and Ready there. Without it, the pod is Pending and marked Unschedulable. */
  nodeName?: string;
  /** `Kind/name`, such as `ReplicaSet/web`. */
  owner?: string;
  phase?: string;
  ready?: boolean;
  /** Laid over the status. */
  status?: object;
}

/** Labelled `app: <name>`, less any `-<number>` at the end, so `web-0` and `web-1` share a shape. */
export function pod(name: string, options: PodOptions = {}) {
  const { nodeName, owner, createdAt = 0 } = options;
  const { metadata, spec } = template(name.replace(/-\d+$/, ''), options);
  const status = nodeName
    ? {
        phase: options.phase ?? 'Running',
        startTime: timestamp(createdAt),
        conditions: conditions({ PodScheduled: true, Ready: options.ready ?? true }, createdAt),
      }
    : {
        phase: options.phase ?? 'Pending',
        conditions: [{ ...conditions({ PodScheduled: false }, createdAt)[0], reason: 'Unschedulable' }],
      };
  const body = { spec: { nodeName, ...spec }, status: { ...status, ...options.status } };
  const built = namespaced('v1', 'Pod', name, { ...options, ...metadata }, body);
  if (owner) built.metadata.ownerReferences = [ownerReference(owner)];
  return built;
}

export const pods = (name: string, count: number, options: PodOptions = {}) =>
  Array.from({ length: count }, (_, index) => pod(`${name}-${index}`, options));

function ownerReference(owner: string) {
  const [kind = '', name] = owner.split('/');
  const apiVersion = { Node: 'v1', Job: 'batch/v1' }[kind] ?? 'apps/v1';
  return { apiVersion, kind, name, uid: `uid-${name}`, controller: true };
}

export interface WorkloadOptions extends PodSpecOptions {
  replicas?: number;
  /** Laid over the workload's own spec. */
  workloadSpec?: object;
  owner?: string;
  status?: object;
}

function workload(apiVersion: string, kind: string, name: string, options: WorkloadOptions, spec: object) {
  const podTemplate = template(name, options);
  const selector = { matchLabels: { app: podTemplate.metadata.labels.app } };
  const body = { spec: { selector, template: podTemplate, ...spec, ...options.workloadSpec }, status: options.status };
  const built = namespaced(apiVersion, kind, name, { namespace: options.namespace, uid: options.uid }, body);
  if (options.owner) built.metadata.ownerReferences = [ownerReference(options.owner)];
  return built;
}

export const deployment = (name: string, options: WorkloadOptions = {}) =>
  workload('apps/v1', 'Deployment', name, options, { replicas: options.replicas ?? 1 });

export const replicaSet = (name: string, options: WorkloadOptions = {}) =>
  workload('apps/v1', 'ReplicaSet', name, options, { replicas: options.replicas ?? 1 });

export const statefulSet = (name: string, options: WorkloadOptions = {}) =>
  workload('apps/v1', 'StatefulSet', name, options, { replicas: options.replicas ?? 1, serviceName: name });

export const daemonSet = (name: string, options: WorkloadOptions = {}) =>
  workload('apps/v1', 'DaemonSet', name, options, {});

export function job(name: string, options: WorkloadOptions = {}) {
  const neverRestarts = { ...options, spec: { restartPolicy: 'Never', ...options.spec } };
  return workload('batch/v1', 'Job', name, neverRestarts, { parallelism: options.replicas ?? 1, selector: undefined });
}

export const podTemplate = (name: string, options: PodSpecOptions = {}) =>
  namespaced('v1', 'PodTemplate', name, { namespace: options.namespace }, { template: template(name, options) });

export interface PdbOptions extends MetaOptions {
  /** `app: <name>` unless given. */
  matchLabels?: Record<string, string>;
  minAvailable?: number | string;
  maxUnavailable?: number | string;
  unhealthyPodEvictionPolicy?: string;
  /** Gives it a status. */
  disruptionsAllowed?: number;
}

export function pdb(name: string, options: PdbOptions = {}) {
  const { matchLabels = { app: name }, minAvailable, unhealthyPodEvictionPolicy, disruptionsAllowed } = options;
  const maxUnavailable = options.maxUnavailable ?? (minAvailable === undefined ? 1 : undefined);
  return namespaced('policy/v1', 'PodDisruptionBudget', name, options, {
    spec: { selector: { matchLabels }, minAvailable, maxUnavailable, unhealthyPodEvictionPolicy },
    status: disruptionsAllowed === undefined ? undefined : { disruptionsAllowed, observedGeneration: 1 },
  });
}
