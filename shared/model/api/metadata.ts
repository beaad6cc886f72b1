import { z } from 'zod';
import { parseQuantity, QUANTITY, quantityFix } from '../resources.ts';

export const stringMap = z.record(z.string(), z.string());

export const quantity = z
  .union([z.string(), z.number()])
  .superRefine((value, context) => {
    if (parseQuantity('', value) !== undefined) return;
    const message = `${JSON.stringify(value)} is not a Kubernetes quantity.`;
    context.addIssue({ code: 'custom', message, params: { fix: quantityFix(String(value)) } });
  })
  .meta({ 'x-kubernetes-int-or-string': true, pattern: QUANTITY.source });

export const resourceList = z.record(z.string(), quantity);

export const timestamp = z
  .string()
  .refine((text) => !Number.isNaN(Date.parse(text)), 'Write a time such as "2026-01-31T09:00:00Z".')
  .meta({ format: 'date-time' });

export const objectMeta = z.object({
  name: z.string(),
  namespace: z.string().optional(),
  uid: z.string().default(''),
  resourceVersion: z.string().default(''),
  generation: z.number().default(1),
  creationTimestamp: timestamp.optional(),
  deletionTimestamp: timestamp.optional(),
  labels: stringMap.default({}),
  annotations: stringMap.default({}),
  finalizers: z.array(z.string()).default([]),
});
export type ObjectMeta = z.infer<typeof objectMeta>;

export const condition = z.object({
  type: z.string(),
  status: z.enum(['True', 'False', 'Unknown']),
  reason: z.string().default(''),
  message: z.string().default(''),
  lastTransitionTime: timestamp,
  observedGeneration: z.int().optional(),
});
export type Condition = z.infer<typeof condition>;

export const conditions = z
  .array(condition)
  .default([])
  .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] });

export const findByName = <Item extends { readonly metadata: { readonly name?: string } }>(
  items: readonly Item[],
  name: string | undefined,
): Item | undefined => items.find(({ metadata }) => metadata.name === name);
