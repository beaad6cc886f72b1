import { z } from 'zod';
import { conditions, objectMeta } from '../../model/api/metadata.ts';
import type { Kind } from '../../model/kinds.ts';
import { defineKind } from '../../model/kinds.ts';
import { labelSelector } from '../../model/kubernetes/selectors.ts';

export const CLUSTER_API_NODE_CLASS: Kind = defineKind(
  'karpenter.cluster.x-k8s.io/v1alpha1',
  'ClusterAPINodeClass',
  'clusterapinodeclasses',
  'Cluster',
);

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
