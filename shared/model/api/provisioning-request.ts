import { z } from 'zod';
import { conditions, objectMeta } from './metadata.ts';

export const ATOMIC_SCALE_UP = 'best-effort-atomic-scale-up.autoscaling.x-k8s.io';
export const CHECK_CAPACITY = 'check-capacity.autoscaling.x-k8s.io';

/** The Cluster Autoscaler's kind, which Kueue makes. Its CRD comes with Kueue's set-up, not with Joiner. */
export const provisioningRequest = z.object({
  metadata: objectMeta,
  spec: z.object({
    provisioningClassName: z.string(),
    podSets: z
      .array(z.object({ podTemplateRef: z.object({ name: z.string() }), count: z.int().min(1) }))
      .min(1)
      .max(32),
    parameters: z.record(z.string(), z.string()).default({}),
  }),
  status: z.object({ conditions }).prefault({}),
});
export type ProvisioningRequest = z.infer<typeof provisioningRequest>;
