import { z } from 'zod';
import { defineReason } from '../reason.ts';

export const CLUSTER_REASONS = {
  ClusterUnreachable: defineReason({
    severity: 'Warning',
    meaning: 'The API server did not answer, so the pass did nothing.',
    facts: z.object({ loop: z.string() }),
    sample: { loop: 'provision' },
  }),
};
