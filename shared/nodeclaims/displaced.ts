import { z } from 'zod';
import { recordType } from '../state/store.ts';

/**
 * Keyed by shape id: the uids of pods drained off interrupted nodes while the cluster is paused. Their successors look
 * like any other pending pod, and without this a drain that outran provision would leave them with no node.
 */
export const DISPLACED = recordType('displaced', z.object({ pods: z.array(z.string()) }));
