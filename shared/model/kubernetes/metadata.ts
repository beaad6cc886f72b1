import { z } from 'zod';
import { stringMap, timestamp } from '../api/metadata.ts';
import type { PodOwner } from '../pod.ts';

export const epochMs = timestamp.transform(Date.parse);

/** A file may leave out all that the API server fills in. */
export const metadata = z.object({
  name: z.string(),
  namespace: z.string().default('default'),
  uid: z.string().optional(),
  resourceVersion: z.string().optional(),
  generation: z.number().default(1),
  creationTimestamp: epochMs.optional(),
  deletionTimestamp: epochMs.optional(),
  labels: stringMap.optional(),
  annotations: stringMap.optional(),
  finalizers: z.array(z.string()).optional(),
  ownerReferences: z
    .array(z.object({ kind: z.string(), name: z.string(), controller: z.boolean().optional() }))
    .optional(),
});
export type Metadata = z.infer<typeof metadata>;

export function controllerOf({ ownerReferences }: Metadata): PodOwner | undefined {
  const owner = ownerReferences?.find(({ controller }) => controller);
  return owner && { kind: owner.kind, name: owner.name };
}

/** Without its undefined fields, which would cost memory on every one of 150,000 pods. */
export function compact<Value extends object>(value: Value): Value {
  const kept: Partial<Value> = {};
  for (const key in value) if (value[key] !== undefined) kept[key] = value[key];
  return kept as Value;
}
