import type { z } from 'zod';
import { KIND, type KubeObject } from '../kinds.ts';
import { node } from './node.ts';
import { type Outline, outlineOf, within } from './outline.ts';
import { isRecord, valueAt } from './parse.ts';
import { pod } from './pod.ts';
import { limitRange, namespace, podDisruptionBudget, quota } from './policies.ts';
import { csiDriver, csiNode, storageCapacity, storageClass, volume, volumeClaim } from './storage.ts';
import { namedTemplate, workload } from './workloads.ts';

const SCHEMAS: readonly (readonly [{ kind: string }[], z.ZodType])[] = [
  [[KIND.pod], pod],
  [[KIND.node], node],
  [
    [KIND.deployment, KIND.replicaSet, KIND.statefulSet, KIND.job, KIND.daemonSet, KIND.replicationController],
    workload,
  ],
  [[KIND.podTemplate], namedTemplate],
  [[KIND.podDisruptionBudget], podDisruptionBudget],
  [[KIND.limitRange], limitRange],
  [[KIND.resourceQuota], quota],
  [[KIND.namespace], namespace],
  [[KIND.volumeClaim], volumeClaim],
  [[KIND.volume], volume],
  [[KIND.storageClass], storageClass],
  [[KIND.csiNode], csiNode],
  [[KIND.csiDriver], csiDriver],
  [[KIND.storageCapacity], storageCapacity],
];

const OUTLINES = new Map<string | undefined, Outline>(
  SCHEMAS.flatMap(([kinds, schema]) => kinds.map(({ kind }) => [kind, outlineOf(schema)] as const)),
);

const READ_ANNOTATION =
  /^([^/]*(karpenter\.sh|karpenter\.k8s\.aws|joiner\.sh)\/|scheduling\.(k8s\.io|volcano\.sh)\/group-name$|storageclass\.|volume\.beta\.|(controller|cluster-autoscaler)\.kubernetes\.io\/|kubernetes\.io\/config\.mirror)/;

function withReadAnnotations(metadata: unknown): Record<string, unknown> {
  const { annotations, managedFields: _, ...rest } = isRecord(metadata) ? metadata : {};
  const read = Object.entries(isRecord(annotations) ? annotations : {}).filter(([key]) => READ_ANNOTATION.test(key));
  return read.length > 0 ? { ...rest, annotations: Object.fromEntries(read) } : rest;
}

/**
 * An object cut down to what Joiner reads. Kubernetes' own kinds keep a list of allowed fields,
 * so that env, args and whatever is added to them in future stay out.
 */
export function essentialsOf<Value extends KubeObject>(object: Value): Value {
  const kept = within(OUTLINES.get(object.kind) ?? {}, object);
  const template = OUTLINES.has(object.kind) && (valueAt(kept, ['spec', 'template']) ?? valueAt(kept, ['template']));
  if (isRecord(template) && isRecord(template.metadata)) template.metadata = withReadAnnotations(template.metadata);
  const { apiVersion, kind, metadata } = object;
  return { apiVersion, kind, ...Object(kept), metadata: withReadAnnotations(valueAt(kept, ['metadata']) ?? metadata) };
}
