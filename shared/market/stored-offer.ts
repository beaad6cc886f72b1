import { z } from 'zod';
import { nodeClassRef } from '../model/api/node-claim.ts';
import { commitments } from '../model/commitments.ts';
import { device } from '../model/devices/device.ts';
import type { Labels } from '../model/labels.ts';
import { CAPACITY_TYPES, type ClassOffer } from '../model/market.ts';
import { TAINT_EFFECTS } from '../model/taints.ts';
import type { BlobType } from '../state/blob-cache.ts';

/** A class's offer, and whose it is: a class that is deleted and made again has another uid. */
export interface StoredOffer {
  readonly uid: string;
  readonly scope: string;
  readonly offer: ClassOffer;
}

const labels = z.record(z.string(), z.string());
const amounts = z.record(z.string(), z.number());
const accepts = z.record(z.string(), z.array(z.string()).readonly());

const offering = z.object({
  zone: z.string(),
  capacityType: z.enum(CAPACITY_TYPES),
  pricePerHour: z.number(),
  /** An index into `labelSets`. Thousands of offerings share a handful. */
  labels: z.int(),
  unavailable: z.string().optional(),
  remaining: z.number().optional(),
});

const type = z.object({
  name: z.string(),
  labels,
  capacity: amounts,
  allocatable: amounts,
  volumeLimits: amounts,
  generation: z.int().optional(),
  disk: z.object({ leastBytes: z.number(), pricePerHour: z.number(), pricePerGib: z.number().optional() }).optional(),
  devices: z.array(device).readonly().optional(),
  burst: z.object({ baselineCpu: z.number(), pricePerCore: z.number() }).optional(),
  offerings: z.array(offering),
  taints: z
    .array(z.object({ key: z.string(), value: z.string().optional(), effect: z.enum(TAINT_EFFECTS) }))
    .readonly()
    .optional(),
  accepts: accepts.optional(),
  keeps: z.object({ count: z.int().optional(), reason: z.string() }).optional(),
});

const stored = z.object({
  uid: z.string(),
  scope: z.string(),
  labelSets: z.array(labels),
  offer: z.object({
    ref: nodeClassRef,
    generation: z.number(),
    notReady: z.string().optional(),
    types: z.array(type),
    accepts,
    shiftedZones: z.array(z.string()).readonly().optional(),
    commitments: commitments.optional(),
    standby: z.union([z.object({ refusal: z.string() }), z.object({ pricePerHour: z.number() })]).optional(),
  }),
});

export const STORED_OFFER: BlobType<StoredOffer> = {
  name: 'offers',
  version: 1,
  schema: z.codec(stored, z.custom<StoredOffer>(), {
    decode: ({ labelSets, offer, ...owner }) => {
      const types = offer.types.map((each) => ({
        ...each,
        offerings: each.offerings.map((sold) => ({ ...sold, labels: labelSets[sold.labels] ?? {} })),
      }));
      return { ...owner, offer: { ...offer, types } };
    },
    encode: ({ offer, ...owner }) => {
      const indexes = new Map<Labels, number>();
      const indexOf = (set: Labels): number => indexes.get(set) ?? indexes.set(set, indexes.size).size - 1;
      const types = offer.types.map((each) => ({
        ...each,
        offerings: each.offerings.map((sold) => ({ ...sold, labels: indexOf(sold.labels) })),
      }));
      return { ...owner, labelSets: [...indexes.keys()], offer: { ...offer, types } };
    },
  }),
};
