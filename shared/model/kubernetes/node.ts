import { z } from 'zod';
import { resourceList } from '../api/metadata.ts';
import type { KubeObject } from '../kinds.ts';
import type { Node } from '../node.ts';
import { toResources } from '../resources.ts';
import { TAINT_EFFECTS } from '../taints.ts';
import { compact, epochMs, metadata } from './metadata.ts';
import { parseObject } from './parse.ts';

export const taint = z.object({
  key: z.string(),
  value: z.string().optional(),
  effect: z.enum(TAINT_EFFECTS),
  timeAdded: z.string().optional(),
});

export const node = z.object({
  metadata,
  spec: z
    .object({
      providerID: z.string().optional(),
      unschedulable: z.boolean().default(false),
      taints: z.array(taint).default([]),
    })
    .prefault({}),
  status: z
    .object({
      capacity: resourceList.optional(),
      allocatable: resourceList.optional(),
      conditions: z
        .array(
          z.object({
            type: z.string(),
            status: z.enum(['True', 'False', 'Unknown']).catch('Unknown'),
            lastTransitionTime: epochMs.optional(),
          }),
        )
        .default([]),
    })
    .prefault({}),
});

export function readNode(object: KubeObject): Node {
  const { metadata: meta, spec, status } = parseObject(node, object);
  const createdAt = meta.creationTimestamp ?? 0;
  const annotations = Object.entries(meta.annotations ?? {}).filter(([key]) =>
    /^((karpenter|joiner)\.sh|cluster-autoscaler\.kubernetes\.io)\//.test(key),
  );
  return compact({
    name: meta.name,
    uid: meta.uid ?? '',
    resourceVersion: meta.resourceVersion ?? '',
    providerId: spec.providerID || undefined,
    labels: meta.labels ?? {},
    annotations: Object.fromEntries(annotations),
    finalizers: meta.finalizers ?? [],
    taints: spec.taints,
    cordoned: spec.unschedulable,
    capacity: toResources(status.capacity ?? status.allocatable),
    allocatable: toResources(status.allocatable ?? status.capacity),
    conditions: status.conditions.map(({ type, status, lastTransitionTime }) => ({
      type,
      status,
      since: lastTransitionTime ?? createdAt,
    })),
    createdAt,
    deletedAt: meta.deletionTimestamp,
  });
}
