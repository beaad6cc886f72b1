import { z } from 'zod';
import { defineKind, type Kind, type KubeObject } from '../kinds.ts';
import { nodeSelector } from '../kubernetes/selectors.ts';
import { deviceFacts } from './device.ts';

const API = 'resource.k8s.io/v1';
export const DEVICE_KIND = {
  deviceClass: defineKind(API, 'DeviceClass', 'deviceclasses', 'Cluster'),
  template: defineKind(API, 'ResourceClaimTemplate', 'resourceclaimtemplates', 'Namespaced'),
  claim: defineKind(API, 'ResourceClaim', 'resourceclaims', 'Namespaced'),
  slice: defineKind(API, 'ResourceSlice', 'resourceslices', 'Cluster'),
} as const;

export const isDeviceObject = ({ apiVersion, kind }: KubeObject): boolean =>
  apiVersion === API && Object.values(DEVICE_KIND).some((each) => each.kind === kind);

export const objectsOfKind = (objects: readonly KubeObject[], { kind }: Kind): KubeObject[] =>
  objects.filter((object) => object.kind === kind && object.apiVersion === API);

const selectors = z
  .array(z.object({ cel: z.object({ expression: z.string() }) }).transform(({ cel }) => cel.expression))
  .default([]);

export const deviceClass = z.object({
  metadata: z.object({ name: z.string() }),
  spec: z.object({ selectors, extendedResourceName: z.string().optional() }).prefault({}),
});

const exactRequest = z.object({
  deviceClassName: z.string(),
  selectors,
  count: z.int().min(1).default(1),
  allocationMode: z.enum(['ExactCount', 'All']).default('ExactCount'),
  adminAccess: z.boolean().optional(),
  capacity: z.unknown().optional(),
});

const claimSpec = z.object({
  devices: z
    .object({
      requests: z
        .array(
          z.object({
            name: z.string(),
            exactly: exactRequest.optional(),
            firstAvailable: z.array(exactRequest.extend({ name: z.string() })).default([]),
          }),
        )
        .default([]),
      constraints: z
        .array(z.object({ requests: z.array(z.string()).default([]), matchAttribute: z.string().optional() }))
        .default([]),
    })
    .prefault({}),
});
export type ResourceClaimSpec = z.infer<typeof claimSpec>;

export const resourceClaimTemplate = z.object({ spec: z.object({ spec: claimSpec }) });

const allocated = z.object({
  driver: z.string(),
  pool: z.string(),
  device: z.string(),
  adminAccess: z.boolean().optional(),
});

export const resourceClaim = z.object({
  metadata: z.object({ namespace: z.string().default('default') }),
  spec: claimSpec,
  status: z
    .object({
      allocation: z
        .object({
          devices: z.object({ results: z.array(allocated).default([]) }).prefault({}),
          nodeSelector: nodeSelector.optional(),
        })
        .optional(),
      reservedFor: z.array(z.object({ name: z.string() })).default([]),
    })
    .prefault({}),
});

const counters = z.record(z.string(), z.object({ value: z.coerce.string() })).default({});

export const resourceSlice = z.object({
  spec: z.object({
    driver: z.string(),
    nodeName: z.string(),
    pool: z.object({ name: z.string(), generation: z.number() }),
    sharedCounters: z.array(z.object({ name: z.string(), counters })).default([]),
    devices: z
      .array(
        deviceFacts.extend({
          name: z.string(),
          consumesCounters: z.array(z.object({ counterSet: z.string(), counters })).default([]),
          taints: z.array(z.object({ effect: z.string() })).default([]),
        }),
      )
      .default([]),
  }),
});
