import { z } from 'zod';
import { defineReason } from '../reason.ts';

export const CLUSTER_REASONS = {
  ClusterUnreachable: defineReason({
    severity: 'Warning',
    meaning: 'The API server did not answer, or refused the credentials. The pass is tried again.',
    metric: 'ClusterUnreachable',
    facts: z.object({ loop: z.string() }),
    sample: { loop: 'provision' },
  }),
  ClusterIdentityChanged: defineReason({
    severity: 'Warning',
    meaning: 'The API server is not the one that Joiner first met under this name, so nothing is done.',
    metric: 'ClusterUnreachable',
    facts: z.object({ server: z.string(), pinnedUid: z.string(), foundUid: z.string() }),
    sample: {
      server: 'nodes',
      pinnedUid: '6f1c2a9e-3b7d-4c58-9a41-0d2e8b7f5c13',
      foundUid: 'c84b0e72-51a6-4f3d-b9e0-7a6d1c2f8e45',
    },
  }),
  ClusterOnlyObserved: defineReason({
    severity: 'Warning',
    meaning: 'Another controller owns the cluster, so Joiner only says what it would do.',
    facts: z.object({
      code: z.enum(['KarpenterRunning', 'KarpenterInstalled', 'KarpenterClaims', 'OtherDeployment', 'Released']),
    }),
    sample: { code: 'KarpenterInstalled' },
  }),
  PassFailed: defineReason({
    severity: 'Warning',
    meaning: 'A pass ended in an error. It is tried again.',
    facts: z.object({ loop: z.string() }),
    sample: { loop: 'launch' },
  }),
};
