import { z } from 'zod';
import { resourceList, stringMap } from '../../shared/model/api/metadata.ts';

/** Carried over as it is, and checked once it is part of a v1 object. */
const carried = z.unknown().optional();
const fields = z.record(z.string(), z.unknown());
const requirements = z.array(z.looseObject({ key: z.string() })).default([]);
const selector = stringMap.optional();

export const awsNodeTemplateSpec = z.object({
  apiVersion: carried,
  kind: carried,
  amiFamily: z.string().optional(),
  amiSelector: selector,
  subnetSelector: stringMap,
  securityGroupSelector: selector,
  instanceProfile: z.string().optional(),
  launchTemplate: z.string().optional(),
  userData: carried,
  tags: stringMap.optional(),
  context: carried,
  metadataOptions: fields.optional(),
  blockDeviceMappings: carried,
  detailedMonitoring: carried,
});
export type AwsNodeTemplateSpec = z.infer<typeof awsNodeTemplateSpec>;

export const provisionerSpec = z.object({
  labels: carried,
  annotations: carried,
  taints: carried,
  startupTaints: carried,
  requirements,
  kubeletConfiguration: fields.optional(),
  provider: awsNodeTemplateSpec.optional(),
  providerRef: z.object({ apiVersion: carried, kind: carried, name: z.string() }).optional(),
  ttlSecondsAfterEmpty: z.int().min(0).optional(),
  ttlSecondsUntilExpired: z.int().min(0).optional(),
  consolidation: z.object({ enabled: z.boolean().optional() }).optional(),
  limits: z.object({ resources: resourceList.optional() }).optional(),
  weight: carried,
});
export type ProvisionerSpec = z.infer<typeof provisionerSpec>;

export const betaPoolSpec = z.object({
  template: z.object({
    metadata: z.object({ labels: carried, annotations: carried }).optional(),
    spec: z.object({
      nodeClassRef: z.object({ apiVersion: carried, kind: z.string().optional(), name: z.string() }),
      requirements,
      taints: carried,
      startupTaints: carried,
      kubelet: fields.optional(),
      resources: z.object({}).optional(),
    }),
  }),
  disruption: z
    .object({
      consolidationPolicy: z.enum(['WhenEmpty', 'WhenUnderutilized']).default('WhenUnderutilized'),
      consolidateAfter: z.string().optional(),
      expireAfter: z.string().default('720h'),
      budgets: carried,
    })
    .prefault({}),
  limits: carried,
  weight: carried,
});
export type BetaPoolSpec = z.infer<typeof betaPoolSpec>;

export const betaClassSpec = z.object({
  amiFamily: z.string().optional(),
  amiSelectorTerms: z.array(z.unknown()).optional(),
  subnetSelectorTerms: carried,
  securityGroupSelectorTerms: carried,
  role: z.string().optional(),
  instanceProfile: z.string().optional(),
  userData: carried,
  tags: stringMap.optional(),
  context: carried,
  metadataOptions: fields.optional(),
  blockDeviceMappings: carried,
  instanceStorePolicy: carried,
  detailedMonitoring: carried,
  associatePublicIPAddress: carried,
});
export type BetaClassSpec = z.infer<typeof betaClassSpec>;
