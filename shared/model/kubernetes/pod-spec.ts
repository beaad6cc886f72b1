import { z } from 'zod';
import { quantity, stringMap } from '../api/metadata.ts';
import { TAINT_EFFECTS } from '../taints.ts';
import { labelSelector, nodeSelector, nodeSelectorTerm } from './selectors.ts';

const names = z.array(z.string()).optional();

export const amounts = z
  .record(
    z.string(),
    quantity.refine((value) => !String(value).startsWith('-'), 'Write zero or more.'),
  )
  .optional();
export const resources = z.object({ requests: amounts, limits: amounts }).optional();

const container = z.object({
  name: z.string().optional(),
  resources,
  restartPolicy: z.string().optional(),
  ports: z
    .array(
      z.object({
        containerPort: z.int().optional(),
        hostPort: z.int().optional(),
        hostIP: z.string().optional(),
        protocol: z.string().optional(),
      }),
    )
    .optional(),
});
export type ContainerSpec = z.infer<typeof container>;

const podTerm = z.object({
  labelSelector: labelSelector.optional(),
  namespaces: names,
  namespaceSelector: labelSelector.optional(),
  topologyKey: z.string(),
  matchLabelKeys: names,
  mismatchLabelKeys: names,
});
export type PodTermSpec = z.infer<typeof podTerm>;

const podAffinity = z.object({
  requiredDuringSchedulingIgnoredDuringExecution: z.array(podTerm).optional(),
  preferredDuringSchedulingIgnoredDuringExecution: z
    .array(z.object({ weight: z.int(), podAffinityTerm: podTerm }))
    .optional(),
});
export type PodAffinitySpec = z.infer<typeof podAffinity>;

const nodeAffinity = z.object({
  requiredDuringSchedulingIgnoredDuringExecution: nodeSelector.optional(),
  preferredDuringSchedulingIgnoredDuringExecution: z
    .array(z.object({ weight: z.int(), preference: nodeSelectorTerm }))
    .optional(),
});

const inclusionPolicy = z.enum(['Honor', 'Ignore']).optional();

const spread = z.object({
  topologyKey: z.string(),
  maxSkew: z.int().min(1),
  minDomains: z.int().min(1).optional(),
  whenUnsatisfiable: z.enum(['DoNotSchedule', 'ScheduleAnyway']),
  labelSelector: labelSelector.optional(),
  matchLabelKeys: names,
  nodeAffinityPolicy: inclusionPolicy,
  nodeTaintsPolicy: inclusionPolicy,
});
export type SpreadSpec = z.infer<typeof spread>;

const toleration = z.object({
  key: z.string().optional(),
  operator: z.enum(['Equal', 'Exists', 'Gt', 'Lt', '']).optional(),
  value: z.string().optional(),
  effect: z.enum([...TAINT_EFFECTS, '']).optional(),
});

export const volumeClaimSpec = z.object({
  volumeName: z.string().optional(),
  storageClassName: z.string().optional(),
  accessModes: z.array(z.string()).default([]),
  resources,
});

const volume = z.object({
  name: z.string(),
  persistentVolumeClaim: z.object({ claimName: z.string() }).optional(),
  ephemeral: z.object({ volumeClaimTemplate: z.object({ spec: volumeClaimSpec }) }).optional(),
});

/** The fields of a pod's spec that bear on where it runs. Env, args and the like are never read. */
export const podSpec = z.object({
  nodeName: z.string().optional(),
  containers: z.array(container).min(1),
  initContainers: z.array(container).optional(),
  resources,
  overhead: amounts,
  nodeSelector: stringMap.optional(),
  affinity: z
    .object({
      nodeAffinity: nodeAffinity.optional(),
      podAffinity: podAffinity.optional(),
      podAntiAffinity: podAffinity.optional(),
    })
    .optional(),
  topologySpreadConstraints: z.array(spread).optional(),
  tolerations: z.array(toleration).optional(),
  hostNetwork: z.boolean().optional(),
  priority: z.int().optional(),
  priorityClassName: z.string().optional(),
  runtimeClassName: z.string().optional(),
  schedulerName: z.string().optional(),
  terminationGracePeriodSeconds: z.int().optional(),
  schedulingGates: z.array(z.unknown()).optional(),
  resourceClaims: z
    .array(z.object({ resourceClaimName: z.string().optional(), resourceClaimTemplateName: z.string().optional() }))
    .optional(),
  schedulingGroup: z.object({ podGroupName: z.string().optional() }).optional(),
  volumes: z.array(volume).optional(),
});
export type PodSpec = z.infer<typeof podSpec>;

export const podTemplateSpec = z.object({
  metadata: z.object({ labels: stringMap.optional(), annotations: stringMap.optional() }).optional(),
  spec: podSpec,
});
export type PodTemplateSpec = z.infer<typeof podTemplateSpec>;

/** Each as `ResourceClaim/<name>` or `ResourceClaimTemplate/<name>`. */
export const deviceClaimsOf = ({ resourceClaims }: PodSpec): string[] | undefined =>
  resourceClaims?.length
    ? resourceClaims.map(({ resourceClaimName: claim, resourceClaimTemplateName: template }) =>
        claim ? `ResourceClaim/${claim}` : `ResourceClaimTemplate/${template}`,
      )
    : undefined;
