import { z } from 'zod';
import { defineKind, type KubeObject } from '../kinds.ts';

const API = 'resource.k8s.io/v1';
export const DEVICE_KIND = {
  deviceClass: defineKind(API, 'DeviceClass', 'deviceclasses', 'Cluster'),
  template: defineKind(API, 'ResourceClaimTemplate', 'resourceclaimtemplates', 'Namespaced'),
  claim: defineKind(API, 'ResourceClaim', 'resourceclaims', 'Namespaced'),
  slice: defineKind(API, 'ResourceSlice', 'resourceslices', 'Cluster'),
} as const;

export const isDeviceObject = ({ apiVersion, kind }: KubeObject): boolean =>
  apiVersion === API && Object.values(DEVICE_KIND).some((each) => each.kind === kind);

const selectors = z.array(z.object({ cel: z.object({ expression: z.string() }) })).default([]);

export const deviceClass = z.object({ spec: z.object({ selectors }).prefault({}) });

const exactRequest = z.object({
  deviceClassName: z.string(),
  selectors,
  count: z.int().min(1).default(1),
  allocationMode: z.string().default('ExactCount'),
  adminAccess: z.boolean().optional(),
  capacity: z.unknown().optional(),
});
export type ExactRequest = z.infer<typeof exactRequest>;

export const claimSpec = z.object({
  devices: z.object({
    requests: z.array(
      z.object({
        name: z.string(),
        exactly: exactRequest.optional(),
        firstAvailable: z.array(exactRequest).default([]),
      }),
    ),
    constraints: z.array(z.unknown()).default([]),
  }),
});

const attribute = z.object({ string: z.string(), int: z.number(), bool: z.boolean(), version: z.string() }).partial();

/** A name with no domain is in its driver's. */
const device = z.object({
  attributes: z.record(z.string(), attribute).default({}),
  capacity: z.record(z.string(), z.object({ value: z.coerce.string() })).default({}),
});
export type Device = z.infer<typeof device> & { readonly driver: string };

export const resourceSlice = z.object({
  spec: z.object({
    driver: z.string(),
    nodeName: z.string(),
    pool: z.object({ name: z.string(), generation: z.number() }),
    devices: z.array(device).default([]),
  }),
});
