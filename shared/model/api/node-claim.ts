import { z } from 'zod';
import { OPERATORS } from '../requirements.ts';
import { TAINT_EFFECTS } from '../taints.ts';
import { condition, objectMeta, resourceList } from './metadata.ts';

export const nodeClassRef = z.object({ group: z.string(), kind: z.string(), name: z.string() });
export type NodeClassRef = z.infer<typeof nodeClassRef>;

export const requirement = z.object({
  key: z.string(),
  operator: z.enum(OPERATORS),
  values: z.array(z.string()).optional(),
  minValues: z.int().min(1).max(50).optional(),
});

const taint = z.object({
  key: z.string(),
  value: z.string().optional(),
  effect: z.enum(TAINT_EFFECTS),
  timeAdded: z.string().optional(),
});

/** The part of a claim's spec that its pool's template gives. */
export const claimTemplateSpec = z.object({
  nodeClassRef,
  requirements: z.array(requirement).max(100),
  taints: z.array(taint).optional(),
  startupTaints: z.array(taint).optional(),
  expireAfter: z.string().default('720h'),
  terminationGracePeriod: z.string().optional(),
});

export const nodeClaim = z.object({
  metadata: objectMeta,
  spec: claimTemplateSpec.extend({ resources: z.object({ requests: resourceList.optional() }).optional() }),
  status: z
    .object({
      providerID: z.string().optional(),
      nodeName: z.string().optional(),
      imageID: z.string().optional(),
      capacity: resourceList.optional(),
      allocatable: resourceList.optional(),
      lastPodEventTime: z.string().optional(),
      conditions: z.array(condition).default([]),
    })
    .prefault({}),
});
export type NodeClaim = z.infer<typeof nodeClaim>;
