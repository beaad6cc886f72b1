import { z } from 'zod';
import { condition, objectMeta, resourceList, stringMap } from './metadata.ts';
import { claimTemplateSpec } from './node-claim.ts';

const budget = z.object({
  nodes: z.string().default('10%'),
  reasons: z.array(z.enum(['Empty', 'Underutilized', 'Drifted'])).optional(),
  schedule: z.string().optional(),
  duration: z.string().optional(),
});
export type Budget = z.infer<typeof budget>;

const disruption = z.object({
  consolidationPolicy: z
    .enum(['WhenEmpty', 'WhenEmptyOrUnderutilized', 'Balanced'])
    .default('WhenEmptyOrUnderutilized'),
  consolidateAfter: z.string().default('0s'),
  budgets: z
    .array(budget)
    .max(50)
    .default([{ nodes: '10%' }]),
});

export const nodePool = z.object({
  metadata: objectMeta,
  spec: z.object({
    template: z.object({
      metadata: z.object({ labels: stringMap.optional(), annotations: stringMap.optional() }).optional(),
      spec: claimTemplateSpec,
    }),
    disruption: disruption.prefault({}),
    limits: resourceList.optional(),
    weight: z.int().min(1).max(100).optional(),
    replicas: z.int().min(0).optional(),
  }),
  status: z
    .object({
      resources: resourceList.optional(),
      nodes: z.int().default(0),
      nodeClassObservedGeneration: z.int().optional(),
      conditions: z.array(condition).default([]),
    })
    .prefault({}),
});
export type NodePool = z.infer<typeof nodePool>;
