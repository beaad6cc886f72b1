import { z } from 'zod';
import { conditions, objectMeta, stringMap, timestamp } from '../../../model/api/metadata.ts';
import { countSet, withRules } from '../../../model/api/rule.ts';
import type { Kind } from '../../../model/kinds.ts';
import { defineKind } from '../../../model/kinds.ts';
import { blockDeviceMappings, connectionTracking, networkInterfaces } from './ec2-devices.ts';
import {
  ALIAS_FAMILIES,
  accountId,
  amiSelectorTerms,
  capacityReservationSelectorTerms,
  instanceMatchCriteria,
  instanceTags,
  placementGroupSelector,
  reservationId,
  securityGroupSelectorTerms,
  subnetSelectorTerms,
} from './ec2-selectors.ts';

export const EC2_NODE_CLASS: Kind = defineKind('karpenter.k8s.aws/v1', 'EC2NodeClass', 'ec2nodeclasses', 'Cluster');

export const AMI_FAMILIES = [...Object.values(ALIAS_FAMILIES), 'Custom'] as const;
export type AmiFamily = (typeof AMI_FAMILIES)[number];

const toggle = z.enum(['enabled', 'disabled']);

/** Quantities, or the expressions that Karpenter can be set to evaluate. The provider tells them apart. */
const reserved = z.record(z.string(), z.union([z.string(), z.number()]).transform(String));

/** The keys that Joiner interprets. The API server checks none of them, and any other passes through. */
export const kubeletSettings = z
  .looseObject({
    maxPods: z.union([z.int().min(0), z.string()]).optional(),
    podsPerCore: z.int().min(0).optional(),
    kubeReserved: reserved.optional(),
    systemReserved: reserved.optional(),
    evictionHard: stringMap.optional(),
    evictionSoft: stringMap.optional(),
    evictionSoftGracePeriod: stringMap.optional(),
    evictionMaxPodGracePeriod: z.int().optional(),
    imageGCHighThresholdPercent: z.int().min(0).max(100).optional(),
    imageGCLowThresholdPercent: z.int().min(0).max(100).optional(),
    cpuCFSQuota: z.boolean().optional(),
    clusterDNS: z.array(z.string()).optional(),
  })
  .meta({
    description: 'Kubelet settings, which also decide what fits.',
    'x-kubernetes-preserve-unknown-fields': true,
  });
export type KubeletSettings = z.infer<typeof kubeletSettings>;

const spec = z.object({
  amiSelectorTerms,
  amiFamily: z.enum(AMI_FAMILIES).optional().describe('How user data is written. An alias implies it.'),
  subnetSelectorTerms,
  securityGroupSelectorTerms,
  role: z.string().min(1).optional().describe("The nodes' IAM role. Joiner keeps an instance profile for it."),
  instanceProfile: z.string().min(1).optional().describe('An instance profile of your own, in place of role.'),
  tags: instanceTags.optional(),
  userData: z.string().optional().describe('Merged with what joins the node. For Custom, passed as it is.'),
  kubelet: kubeletSettings.optional(),
  blockDeviceMappings: blockDeviceMappings.optional(),
  instanceStorePolicy: z.enum(['RAID0']).optional().describe('RAID0 turns local disks into ephemeral storage.'),
  metadataOptions: z
    .object({
      httpEndpoint: toggle.default('enabled'),
      httpProtocolIPv6: toggle.default('disabled'),
      httpPutResponseHopLimit: z.int().min(1).max(64).default(1),
      httpTokens: z.enum(['required', 'optional']).default('required'),
    })
    .prefault({})
    .describe('Access to the instance metadata service.'),
  detailedMonitoring: z.boolean().optional().describe('One-minute CloudWatch metrics.'),
  associatePublicIPAddress: z.boolean().optional().describe('Left out, the subnet decides.'),
  capacityReservationSelectorTerms: capacityReservationSelectorTerms.optional(),
  placementGroupSelector: placementGroupSelector.optional(),
  networkInterfaces: networkInterfaces.optional(),
  connectionTracking: connectionTracking.optional(),
  ipPrefixCount: z.int().min(0).optional().describe('Address prefixes to assign at launch.'),
  cpuOptions: z.object({ nestedVirtualization: toggle.optional() }).optional(),
  context: z.string().optional().describe('Passed to EC2 Fleet as it is.'),
});
export type Ec2NodeClassSpec = z.infer<typeof spec>;

export const ec2ClassStatus = z.object({
  subnets: z.array(z.object({ id: z.string(), zone: z.string(), zoneID: z.string().optional() })).optional(),
  securityGroups: z.array(z.object({ id: z.string(), name: z.string().optional() })).optional(),
  amis: z
    .array(
      z.object({
        id: z.string(),
        name: z.string().optional(),
        deprecated: z.boolean().optional(),
        requirements: z.array(
          z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).optional() }),
        ),
      }),
    )
    .optional(),
  instanceProfile: z.string().optional(),
  capacityReservations: z
    .array(
      z.object({
        id: reservationId,
        availabilityZone: z.string(),
        instanceType: z.string(),
        instanceMatchCriteria,
        ownerID: accountId,
        endTime: timestamp.optional(),
        interruptible: z.boolean().optional(),
        reservationType: z.enum(['default', 'capacity-block']).default('default'),
        state: z.enum(['active', 'expiring']).default('active'),
      }),
    )
    .optional(),
  conditions,
});

function aliasFamily({ amiSelectorTerms: terms }: Ec2NodeClassSpec): AmiFamily | undefined {
  const name = terms[0]?.alias?.split('@')[0];
  return Object.entries(ALIAS_FAMILIES).find(([alias]) => alias === name)?.[1];
}

/** The family as written, or else as the alias implies. */
export const amiFamilyOf = (of: Ec2NodeClassSpec): AmiFamily => of.amiFamily ?? aliasFamily(of) ?? 'Custom';

export const ec2NodeClass = z
  .object({
    metadata: objectMeta,
    spec: withRules(spec, [
      {
        cel: 'has(self.role) != has(self.instanceProfile)',
        holds: (self) => countSet(self, ['role', 'instanceProfile']) === 1,
        problem: 'Nodes need exactly one IAM identity.',
        fix: 'Give role or instanceProfile, but not both.',
      },
      {
        cel: 'has(self.amiFamily) || self.amiSelectorTerms.exists(term, has(term.alias))',
        holds: (self) => self.amiFamily !== undefined || self.amiSelectorTerms.some((term) => term.alias !== undefined),
        problem: 'Without an alias, nothing says what user data the image takes.',
        fix: 'Give amiFamily.',
      },
      {
        cel:
          "!has(self.amiFamily) || self.amiFamily == 'Custom' || " +
          "self.amiSelectorTerms.all(term, !has(term.alias) || term.alias.split('@')[0] == self.amiFamily.lowerAscii())",
        holds: (self) => ['Custom', aliasFamily(self) ?? amiFamilyOf(self)].includes(amiFamilyOf(self)),
        problem: 'amiFamily and the alias name different families.',
        fix: 'Remove amiFamily, or make it Custom.',
      },
    ]),
    status: ec2ClassStatus.prefault({}),
  })
  .describe('How EC2 instances are launched: their image, network, identity and disks.');
export type Ec2NodeClass = z.infer<typeof ec2NodeClass>;

export const MINIMUM_IMAGE_AGE = 'joiner.sh/minimum-image-age';
