import { z } from 'zod';
import { labelSelector } from '../kubernetes/selectors.ts';
import { conditions, objectMeta } from './metadata.ts';

export const clusterApiNodeClass = z
  .object({
    metadata: objectMeta,
    spec: z
      .object({
        scalableResourceSelector: labelSelector
          .optional()
          .describe('The MachineDeployments and MachinePools that may be scaled.'),
      })
      .prefault({}),
    status: z.object({ conditions }).prefault({}),
  })
  .describe('Machines that come from Cluster API.');
