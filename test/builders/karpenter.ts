import { conditions, type MetaOptions, namespaced, object, timestamp } from './metadata.ts';

/** A list as the API has it, or `{ key: ['allowed', 'values'] }` for short. */
type Requirements = object[] | Record<string, string[]>;

const requirementList = (requirements: Requirements = []) =>
  Array.isArray(requirements)
    ? requirements
    : Object.entries(requirements).map(([key, values]) => ({ key, operator: 'In', values }));

interface TemplateOptions {
  /** The name of an EC2NodeClass, or a whole reference. */
  nodeClass?: string | { group: string; kind: string; name: string };
  requirements?: Requirements;
  taints?: object[];
  startupTaints?: object[];
  expireAfter?: string;
  terminationGracePeriod?: string;
}

const templateSpec = ({ nodeClass = 'default', ...options }: TemplateOptions, requirements: object[]) => ({
  nodeClassRef:
    typeof nodeClass === 'string' ? { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: nodeClass } : nodeClass,
  requirements,
  taints: options.taints,
  startupTaints: options.startupTaints,
  expireAfter: options.expireAfter,
  terminationGracePeriod: options.terminationGracePeriod,
});

export interface PoolOptions extends MetaOptions, TemplateOptions {
  /** On-demand, unless this or `requirements` says otherwise. */
  capacityTypes?: string[];
  instanceTypes?: string[];
  zones?: string[];
  nodeLabels?: Record<string, string>;
  nodeAnnotations?: Record<string, string>;
  consolidationPolicy?: string;
  consolidateAfter?: string;
  budgets?: object[];
  limits?: Record<string, string | number>;
  weight?: number;
  replicas?: number;
  status?: object;
}

export function nodePool(name = 'default', options: PoolOptions = {}) {
  const { consolidationPolicy, consolidateAfter = '0s', budgets, limits, weight, replicas, status } = options;
  const given = requirementList(options.requirements);
  const namesCapacityType = given.some((each) => Object(each).key === 'karpenter.sh/capacity-type');
  const shorthand = requirementList({
    ...(!namesCapacityType && { 'karpenter.sh/capacity-type': options.capacityTypes ?? ['on-demand'] }),
    ...(options.instanceTypes && { 'node.kubernetes.io/instance-type': options.instanceTypes }),
    ...(options.zones && { 'topology.kubernetes.io/zone': options.zones }),
  });
  const template = {
    metadata: { labels: options.nodeLabels, annotations: options.nodeAnnotations },
    spec: templateSpec(options, [...shorthand, ...given]),
  };
  const disruption = { consolidationPolicy, consolidateAfter, budgets };
  return object('karpenter.sh/v1', 'NodePool', name, options, {
    spec: { template, disruption, limits, weight, replicas },
    status,
  });
}

export interface ClassOptions extends MetaOptions {
  /** The value of the `karpenter.sh/discovery` tag on its subnets and security groups. */
  discovery?: string;
  /** Laid over the spec. Give `undefined` to take a field away. */
  spec?: object;
  status?: object;
}

export function ec2NodeClass(name = 'default', options: ClassOptions = {}) {
  const terms = [{ tags: { 'karpenter.sh/discovery': options.discovery ?? '*' } }];
  return object('karpenter.k8s.aws/v1', 'EC2NodeClass', name, options, {
    spec: {
      role: 'node-role',
      amiSelectorTerms: [{ alias: 'al2023@latest' }],
      subnetSelectorTerms: terms,
      securityGroupSelectorTerms: terms,
      ...options.spec,
    },
    status: options.status,
  });
}

export interface MachineOptions extends MetaOptions {
  pool?: string;
  instanceType?: string;
  zone?: string;
  capacityType?: string;
  providerId?: string;
  /** Laid over an m5.large's. Capacity is the same unless given. */
  allocatable?: Record<string, string | number>;
  capacity?: Record<string, string | number>;
  taints?: object[];
}

function machine(name: string, options: MachineOptions) {
  const { instanceType = 'm5.large', zone = 'us-east-1a', capacityType = 'on-demand', pool } = options;
  const allocatable = {
    cpu: '1930m',
    memory: '6903Mi',
    'ephemeral-storage': '17Gi',
    pods: '29',
    ...options.allocatable,
  };
  return {
    providerID: options.providerId ?? `aws:///${zone}/i-${name}`,
    resources: { allocatable, capacity: { ...allocatable, ...options.capacity } },
    labels: {
      'kubernetes.io/arch': 'amd64',
      'kubernetes.io/os': 'linux',
      'node.kubernetes.io/instance-type': instanceType,
      'topology.kubernetes.io/zone': zone,
      ...(pool && { 'karpenter.sh/nodepool': pool, 'karpenter.sh/capacity-type': capacityType }),
      ...options.labels,
    },
  };
}

export interface NodeOptions extends MachineOptions {
  ready?: boolean | 'Unknown';
  cordoned?: boolean;
  conditions?: Record<string, boolean | string>;
  conditionsSince?: number;
}

/** Ready. With `pool`, it is labelled as a registered and initialized node of that pool. */
export function node(name: string, options: NodeOptions = {}) {
  const { providerID, resources, labels } = machine(name, options);
  const managed = options.pool && { 'karpenter.sh/registered': 'true', 'karpenter.sh/initialized': 'true' };
  const all = { Ready: options.ready ?? true, ...options.conditions };
  const meta = { ...options, labels: { 'kubernetes.io/hostname': name, ...managed, ...labels } };
  return object('v1', 'Node', name, meta, {
    spec: { providerID, taints: options.taints, unschedulable: options.cordoned },
    status: { ...resources, conditions: conditions(all, options.conditionsSince ?? options.createdAt) },
  });
}

const STAGES = ['new', 'Launched', 'Registered', 'Initialized'] as const;

export interface ClaimOptions extends MachineOptions, TemplateOptions {
  /** How far it has come. Initialized unless given. */
  stage?: (typeof STAGES)[number];
  nodeName?: string;
  requests?: Record<string, string | number>;
  conditions?: Record<string, boolean | string>;
  lastPodEventAt?: number;
}

export function nodeClaim(name: string, options: ClaimOptions = {}) {
  const { pool = 'default', stage = 'Initialized' } = options;
  const { providerID, resources, labels } = machine(name, { ...options, pool });
  const passed = STAGES.slice(1, STAGES.indexOf(stage) + 1);
  const reached = Object.fromEntries([...passed, ...(stage === 'Initialized' ? ['Ready'] : [])].map((t) => [t, true]));
  const status = {
    providerID,
    ...resources,
    nodeName: passed.includes('Registered') ? (options.nodeName ?? name) : undefined,
    lastPodEventTime: timestamp(options.lastPodEventAt),
    conditions: conditions({ ...reached, ...options.conditions }, options.createdAt),
  };
  const meta = { ...options, labels: stage === 'new' ? { 'karpenter.sh/nodepool': pool, ...options.labels } : labels };
  return object('karpenter.sh/v1', 'NodeClaim', name, meta, {
    spec: {
      ...templateSpec(options, requirementList(options.requirements)),
      resources: { requests: options.requests },
    },
    status: stage === 'new' ? undefined : status,
  });
}

/** A Node and its claim, both called `name`. Spread it into a list of objects. */
export function managedNode(name: string, options: NodeOptions & ClaimOptions = {}) {
  const both = { pool: 'default', finalizers: ['karpenter.sh/termination'], ...options };
  return [node(name, both), nodeClaim(name, { ...both, conditions: undefined })];
}

export const nodeOverlay = (name: string, { requirements, ...spec }: { requirements?: Requirements } = {}) =>
  object(
    'karpenter.sh/v1alpha1',
    'NodeOverlay',
    name,
    {},
    { spec: { requirements: requirementList(requirements), ...spec } },
  );

export const capacityBuffer = (name: string, spec: object, options: MetaOptions = {}) =>
  namespaced('autoscaling.x-k8s.io/v1beta1', 'CapacityBuffer', name, options, { spec });
