import { z } from 'zod';
import type { ObjectMeta } from '../api/metadata.ts';
import { type ClaimRecord, claimRecord, recordedTime } from './claims.ts';

export const ROLLOUT_ANNOTATION = 'joiner.sh/rollout';
export const FAILED_IMAGES_ANNOTATION = 'joiner.sh/failed-images';
/** The reason on a class's `AMIsReady` condition while it launches an earlier image than its terms select. */
export const IMAGE_SET_ASIDE = 'ImageSetAside';

const rollout = z.object({
  stop: z
    .object({
      at: recordedTime,
      /** A sentence that names the change and the pods. */
      message: z.string(),
      /** The pool's revision that is to blame. Without one, the stop ends when the pods recover. */
      revision: z.string().optional(),
    })
    .optional(),
  /** Moves from before this are not judged. */
  resumedAt: recordedTime.optional(),
});
export type RolloutRecord = z.output<typeof rollout>;

/** An image that was set aside for the pods of one controller alone, given by its `ownerKey`. */
const suspicion = z.object({ image: z.string(), owner: z.string() });
export type Suspicion = z.output<typeof suspicion>;

const failedImages = z.object({
  failed: z.array(z.string()),
  worked: z.array(z.string()),
  suspected: z.array(suspicion).optional(),
  /** Set when an edit of the class came with the image, and may be the real cause. The next edit ends the record. */
  generation: z.int().optional(),
});
export type FailedImages = z.output<typeof failedImages>;

/** On a NodePool. */
export const ROLLOUT: ClaimRecord<RolloutRecord> = claimRecord(ROLLOUT_ANNOTATION, rollout);
/** On a node class. */
export const FAILED_IMAGES: ClaimRecord<FailedImages> = claimRecord(FAILED_IMAGES_ANNOTATION, failedImages);

export function failedImagesOf(nodeClass: { readonly metadata: ObjectMeta }): FailedImages {
  const record = FAILED_IMAGES.read(nodeClass);
  const { generation = nodeClass.metadata.generation } = record ?? {};
  return record && generation === nodeClass.metadata.generation ? record : { failed: [], worked: [] };
}
