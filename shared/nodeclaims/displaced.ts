import { z } from 'zod';
import type { RecordType } from '../state/store.ts';

/**
 * Keyed by shape id: the uids of pods drained off interrupted nodes while the cluster is paused. Their successors look
 * like any other pending pod, and without this a drain that outran provision would leave them with no node.
 */
export const DISPLACED: RecordType<{ pods: string[] }> = {
  name: 'displaced',
  version: 1,
  schema: z.object({ pods: z.array(z.string()) }),
};
