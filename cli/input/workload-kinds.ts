import { z } from 'zod';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { parseObject } from '../../shared/model/kubernetes/parse.ts';
import { podTemplateSpec } from '../../shared/model/kubernetes/pod-spec.ts';
import { objectKey } from '../../shared/view/reader.ts';

const cronJob = z.object({
  spec: z.object({
    suspend: z.boolean().optional(),
    jobTemplate: z.object({ spec: z.looseObject({ template: podTemplateSpec }) }),
  }),
  status: z.object({ active: z.array(z.unknown()).optional() }).optional(),
});

/** A CronJob as the Job that it starts, unless it is suspended or that Job runs already. */
export function jobOf(object: KubeObject): KubeObject | undefined {
  const { spec, status } = parseObject(cronJob, object);
  if (spec.suspend || status?.active?.length) return undefined;
  return { apiVersion: 'batch/v1', kind: 'Job', metadata: object.metadata, spec: spec.jobTemplate.spec };
}

const autoscaler = z.object({
  spec: z.object({
    scaleTargetRef: z.object({ kind: z.string(), name: z.string() }),
    minReplicas: z.int().min(0).default(1),
  }),
});

const scaledObject = z.object({
  spec: z.object({
    scaleTargetRef: z.object({ kind: z.string().default('Deployment'), name: z.string() }),
    minReplicaCount: z.int().min(0).default(0),
  }),
});

/** The fewest replicas that a HorizontalPodAutoscaler or KEDA's ScaledObject allows. */
export interface Floor {
  readonly kind: string;
  /** The key of the workload. */
  readonly target: string;
  readonly minReplicas: number;
}

export function floorOf(object: KubeObject): Floor {
  const spec =
    object.kind === 'ScaledObject' ? parseObject(scaledObject, object).spec : parseObject(autoscaler, object).spec;
  const { kind, name } = spec.scaleTargetRef;
  const target = objectKey({ kind, metadata: { name, namespace: object.metadata.namespace } });
  return {
    kind: object.kind ?? '',
    target,
    minReplicas: 'minReplicas' in spec ? spec.minReplicas : spec.minReplicaCount,
  };
}
