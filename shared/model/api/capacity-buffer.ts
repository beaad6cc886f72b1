import { z } from 'zod';
import { conditions, objectMeta, resourceList } from './metadata.ts';
import { withRules } from './rule.ts';

export const ACTIVE_CAPACITY = 'buffer.x-k8s.io/active-capacity';

const podTemplateRef = z.object({ name: z.string().min(1) });

const spec = z.object({
  podTemplateRef: podTemplateRef.optional().describe('A PodTemplate that gives the size of each spare place.'),
  scalableRef: z
    .object({ apiGroup: z.string().optional(), kind: z.string().min(1), name: z.string().min(1) })
    .optional()
    .describe('A Deployment, StatefulSet or ReplicaSet to keep room for.'),
  replicas: z.int().min(0).optional().describe('How many spare places to keep.'),
  percentage: z.int().min(0).optional().describe("Spare places as a share of the workload's replicas, rounded up."),
  limits: resourceList.optional().describe('The most that the spare places may request in all.'),
  provisioningStrategy: z.string().default(ACTIVE_CAPACITY),
});

export const capacityBuffer = z
  .object({
    metadata: objectMeta,
    spec: withRules(spec, [
      {
        cel: '!has(self.scalableRef) || !has(self.podTemplateRef)',
        holds: (self) => !self.scalableRef || !self.podTemplateRef,
        problem: 'It names both a template and a workload.',
        fix: 'Keep podTemplateRef or scalableRef.',
      },
      {
        cel: 'has(self.podTemplateRef) ? has(self.limits) || has(self.replicas) : true',
        holds: (self) => !self.podTemplateRef || self.replicas !== undefined || self.limits !== undefined,
        problem: 'A template alone does not say how much room to keep.',
        fix: 'Add replicas or limits.',
      },
    ]),
    status: z
      .object({
        replicas: z.int().optional(),
        podTemplateRef: podTemplateRef.optional(),
        podTemplateGeneration: z.int().optional(),
        provisioningStrategy: z.string().optional(),
        conditions,
      })
      .prefault({}),
  })
  .describe('Spare room, kept for pods that do not exist yet.');
export type CapacityBuffer = z.infer<typeof capacityBuffer>;
