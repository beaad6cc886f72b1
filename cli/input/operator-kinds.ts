import { z } from 'zod';
import { quantity, stringMap } from '../../shared/model/api/metadata.ts';
import { InputError } from '../../shared/model/input-error.ts';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { describeObject, parseObject } from '../../shared/model/kubernetes/parse.ts';
import { podSpec, resources, volumeClaimSpec } from '../../shared/model/kubernetes/pod-spec.ts';
import { LIMITS } from './limits.ts';

type Fields = Record<string, unknown>;

/** What operators copy to their pods as it is written. */
const placement = podSpec.pick({
  nodeSelector: true,
  affinity: true,
  tolerations: true,
  topologySpreadConstraints: true,
  priorityClassName: true,
  initContainers: true,
  hostNetwork: true,
});

const placementOf = (spec: Fields): Fields =>
  Object.fromEntries(Object.entries(spec).filter(([key]) => key in placement.shape));

const count = z.int().min(0);
const containers = podSpec.shape.initContainers.default([]);

const monitoring = z.object({
  spec: placement.extend({
    replicas: count.default(1),
    shards: count.default(1),
    resources,
    containers,
    podMetadata: z.object({ labels: stringMap.optional() }).optional(),
    storage: z.object({ volumeClaimTemplate: z.object({ spec: volumeClaimSpec }).optional() }).optional(),
  }),
});

/** The operator's own defaults. */
const RELOADER = { name: 'config-reloader', resources: { requests: { cpu: '10m', memory: '50Mi' } } };
const ALERTMANAGER_MEMORY = '200Mi';

/** The Prometheus operator makes a StatefulSet for each shard. */
function ofMonitoring(object: KubeObject, app: string, prefix = app): KubeObject[] {
  const { spec } = parseObject(monitoring, object);
  const { name = '', namespace } = object.metadata;
  const requests = {
    ...(app === 'alertmanager' && { memory: ALERTMANAGER_MEMORY }),
    ...spec.resources?.limits,
    ...spec.resources?.requests,
  };
  const all = [{ name: app, resources: { requests } }, RELOADER, ...spec.containers];
  const merged = [...Map.groupBy(all, (each) => each.name).values()].map((alike) => Object.assign({}, ...alike));
  const labels = {
    ...spec.podMetadata?.labels,
    'app.kubernetes.io/name': app,
    'app.kubernetes.io/instance': name,
    [app]: name,
  };
  const claim = spec.storage?.volumeClaimTemplate;
  const shards = Math.min(Math.max(1, spec.shards), LIMITS.shards);
  if (spec.shards > shards)
    throw new InputError({
      where: `${describeObject(object)}: spec.shards`,
      problem: `${spec.shards} is past the limit of ${shards}.`,
      fix: 'Plan for fewer.',
    });
  return Array.from({ length: shards }, (_, shard) => ({
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata: { namespace, name: `${prefix}-${name}${shard > 0 ? `-shard-${shard}` : ''}` },
    spec: {
      replicas: spec.replicas,
      podManagementPolicy: 'Parallel',
      template: { metadata: { labels }, spec: { ...placementOf(spec), containers: merged } },
      volumeClaimTemplates: claim ? [{ metadata: { name: `${prefix}-${name}-db` }, spec: claim.spec }] : [],
    },
  }));
}

const JVM_SIZE = /^(\d+)([kmgt]?)b?$/i;

/** In MiB, which is also Spark's unit for a bare number. */
const jvmSize = z.coerce
  .string()
  .regex(JVM_SIZE, 'Write a size as Spark does, such as "512m" or "4g".')
  .transform((text) => {
    const [, digits, unit] = JVM_SIZE.exec(text.toLowerCase()) ?? [];
    return Number(digits) * 1024 ** ('kmgt'.indexOf(unit || 'm') - 1);
  });

const sparkPod = placement
  .extend({
    instances: count.optional(),
    cores: count.default(1),
    coreRequest: quantity.optional(),
    memory: jvmSize.default(1024),
    memoryOverhead: jvmSize.optional(),
    gpu: z.object({ name: z.string(), quantity: count }).optional(),
    labels: stringMap.optional(),
    sidecars: containers,
  })
  .prefault({});

const sparkSpec = z.object({
  type: z.string().optional(),
  memoryOverheadFactor: z.coerce.number().min(0).optional(),
  nodeSelector: stringMap.optional(),
  dynamicAllocation: z
    .object({ enabled: z.boolean().optional(), initialExecutors: count.optional(), minExecutors: count.optional() })
    .optional(),
  driver: sparkPod,
  executor: sparkPod,
});

const LEAST_SPARK_OVERHEAD_MIB = 384;

function ofSpark({ metadata: { name, namespace } }: KubeObject, spec: z.infer<typeof sparkSpec>): KubeObject[] {
  const { type = '', memoryOverheadFactor = /^(Python|R)$/.test(type) ? 0.4 : 0.1, dynamicAllocation: dynamic } = spec;
  const executors = dynamic?.enabled
    ? Math.max(dynamic.initialExecutors ?? 0, dynamic.minExecutors ?? 0, spec.executor.instances ?? 0)
    : (spec.executor.instances ?? 1);
  return (['driver', 'executor'] as const).map((role) => {
    const { cores, coreRequest = cores, memory, memoryOverhead, gpu, labels, sidecars, nodeSelector } = spec[role];
    const overhead = memoryOverhead ?? Math.max(LEAST_SPARK_OVERHEAD_MIB, Math.floor(memory * memoryOverheadFactor));
    const requests = {
      cpu: coreRequest,
      memory: `${Math.ceil(memory + overhead)}Mi`,
      ...(gpu && { [gpu.name]: gpu.quantity }),
    };
    const pod = {
      ...placementOf(spec[role]),
      nodeSelector: { ...spec.nodeSelector, ...nodeSelector },
      containers: [{ resources: { requests } }, ...sidecars],
    };
    const template = {
      metadata: { labels: { ...labels, 'spark-role': role, 'sparkoperator.k8s.io/app-name': name } },
      spec: pod,
    };
    return {
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { namespace, name: `${name}-${role}` },
      spec: { parallelism: role === 'driver' ? 1 : executors, template },
    };
  });
}

const sparkApplication = z.object({ spec: sparkSpec });
const scheduledSpark = z.object({ spec: z.object({ suspend: z.boolean().optional(), template: sparkSpec }) });

/** By group and kind: the workloads that an operator would make of its object. */
export const OPERATOR_KINDS: ReadonlyMap<string, (object: KubeObject) => KubeObject[]> = new Map([
  ['monitoring.coreos.com/Prometheus', (object) => ofMonitoring(object, 'prometheus')],
  ['monitoring.coreos.com/PrometheusAgent', (object) => ofMonitoring(object, 'prometheus', 'prom-agent')],
  ['monitoring.coreos.com/Alertmanager', (object) => ofMonitoring(object, 'alertmanager')],
  ['sparkoperator.k8s.io/SparkApplication', (object) => ofSpark(object, parseObject(sparkApplication, object).spec)],
  [
    'sparkoperator.k8s.io/ScheduledSparkApplication',
    (object: KubeObject) => {
      const { suspend, template } = parseObject(scheduledSpark, object).spec;
      return suspend ? [] : ofSpark(object, template);
    },
  ],
]);
