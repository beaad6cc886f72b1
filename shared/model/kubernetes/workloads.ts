import { z } from 'zod';
import type { ClaimTemplate, DaemonSet, NamedTemplate, PodTemplate, Workload } from '../cluster-view.ts';
import type { KubeObject } from '../kinds.ts';
import { toResources } from '../resources.ts';
import { compact, controllerOf, metadata } from './metadata.ts';
import { parseObject } from './parse.ts';
import { protectionOf } from './pod.ts';
import { gangOf } from './pod-group.ts';
import { deviceClaimsOf, type PodSpec, type PodTemplateSpec, podTemplateSpec, volumeClaimSpec } from './pod-spec.ts';
import { podRequests, requestedResourcesOf } from './requests.ts';
import { type Intern, identify, shapeFields } from './shape.ts';

const count = z.int().min(0).optional();

export const workload = z.object({
  kind: z.string(),
  metadata,
  spec: z.object({
    template: podTemplateSpec,
    replicas: count,
    strategy: z.object({ type: z.string().optional() }).optional(),
    podManagementPolicy: z.string().optional(),
    volumeClaimTemplates: z
      .array(z.object({ metadata: z.object({ name: z.string() }), spec: volumeClaimSpec }))
      .optional(),
    parallelism: count,
    completions: count,
    suspend: z.boolean().optional(),
  }),
  status: z
    .object({
      readyReplicas: count,
      ready: count,
      active: count,
      succeeded: count,
      conditions: z.array(z.object({ type: z.string(), status: z.string() })).optional(),
    })
    .prefault({}),
});
type RawWorkload = z.infer<typeof workload>;

const claimTemplate = (name: string, spec: z.infer<typeof volumeClaimSpec>, ephemeral: boolean): ClaimTemplate =>
  compact({
    name,
    storageClassName: spec.storageClassName,
    accessModes: spec.accessModes,
    bytes: toResources(spec.resources?.requests).storage,
    ephemeral,
  });

function templateOf(
  source: PodTemplateSpec,
  namespace: string,
  intern: Intern,
  own: ClaimTemplate[] = [],
): PodTemplate {
  const { metadata: { labels = {}, annotations = {} } = {}, spec } = source;
  const requested = requestedResourcesOf(spec);
  const volumes = (spec.volumes ?? []).filter(({ name }) => !own.some((claim) => claim.name === name));
  const volumeClaims = volumes.flatMap((each) => each.persistentVolumeClaim?.claimName ?? []);
  const claimTemplates = [
    ...own,
    ...volumes.flatMap(({ name, ephemeral }) =>
      ephemeral ? claimTemplate(name, ephemeral.volumeClaimTemplate.spec, true) : [],
    ),
  ];
  return {
    shape: intern(shapeFields(spec, { namespace, labels }, podRequests(requested))),
    ...requested,
    pod: compact({
      graceSeconds: spec.terminationGracePeriodSeconds,
      deviceClaims: deviceClaimsOf(spec),
      gang: gangOf({ labels, annotations }, spec),
      gated: spec.schedulingGates?.length ? true : undefined,
      ...protectionOf(annotations),
      nodeName: spec.nodeName || undefined,
      volumeClaims: volumeClaims.length > 0 ? volumeClaims : undefined,
    }),
    ...(claimTemplates.length > 0 && { claimTemplates }),
  };
}

const JOB_ENDINGS = ['Complete', 'Failed', 'SuccessCriteriaMet', 'FailureTarget'];

function jobPodsAtOnce({ spec, status }: RawWorkload): number {
  const { parallelism = 1, completions, suspend } = spec;
  const { succeeded = 0, active = 0, conditions = [] } = status;
  if (suspend || conditions.some((each) => JOB_ENDINGS.includes(each.type) && each.status === 'True')) return 0;
  // A Job with no count of completions starts no more pods once one has succeeded.
  if (completions === undefined) return succeeded > 0 ? active : parallelism;
  return Math.max(0, Math.min(parallelism, completions - succeeded));
}

function strategyOf({ kind, spec }: RawWorkload): string | undefined {
  if (kind === 'Deployment') return spec.strategy?.type ?? 'RollingUpdate';
  return kind === 'StatefulSet' ? (spec.podManagementPolicy ?? 'OrderedReady') : undefined;
}

export function readWorkload(object: KubeObject, intern: Intern = identify): Workload {
  const raw = parseObject(workload, object);
  const { kind, metadata: meta, spec, status } = raw;
  const wanted = kind === 'Job' ? jobPodsAtOnce(raw) : (spec.replicas ?? 1);
  const claims = spec.volumeClaimTemplates?.map((each) => claimTemplate(each.metadata.name, each.spec, false));
  return compact({
    kind,
    namespace: meta.namespace,
    name: meta.name,
    owner: controllerOf(meta),
    replicas: meta.deletionTimestamp === undefined ? wanted : 0,
    readyReplicas: status.readyReplicas ?? status.ready ?? 0,
    strategy: strategyOf(raw),
    template: templateOf(spec.template, meta.namespace, intern, claims),
  });
}

function daemonTolerations({ hostNetwork }: PodSpec): NonNullable<PodSpec['tolerations']> {
  const tolerate = (effect: 'NoExecute' | 'NoSchedule', names: string[]) =>
    names.map((name) => ({ key: `node.kubernetes.io/${name}`, operator: 'Exists' as const, effect }));
  return [
    ...tolerate('NoExecute', ['not-ready', 'unreachable']),
    ...tolerate('NoSchedule', ['disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable']),
    ...tolerate('NoSchedule', hostNetwork ? ['network-unavailable'] : []),
  ];
}

const daemonSet = z.object({ metadata, spec: z.object({ template: podTemplateSpec }) });

export function readDaemonSet(object: KubeObject, intern: Intern = identify): DaemonSet {
  const { metadata: meta, spec } = parseObject(daemonSet, object);
  const written = spec.template.spec;
  const tolerations = [...(written.tolerations ?? []), ...daemonTolerations(written)];
  const template = templateOf({ ...spec.template, spec: { ...written, tolerations } }, meta.namespace, intern);
  return { namespace: meta.namespace, name: meta.name, template };
}

export const namedTemplate = z.object({ metadata, template: podTemplateSpec });

export function readPodTemplate(object: KubeObject, intern: Intern = identify): NamedTemplate {
  const { metadata: meta, template } = parseObject(namedTemplate, object);
  const { namespace, name, generation } = meta;
  return { namespace, name, generation, template: templateOf(template, namespace, intern) };
}
