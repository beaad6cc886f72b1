import { z } from 'zod';
import { defineReason } from '../reason.ts';

const purchase = z.object({
  nodePool: z.string(),
  instanceType: z.string(),
  zone: z.string(),
  capacityType: z.string(),
  pricePerHour: z.number(),
  pods: z.int(),
});
const PURCHASE = {
  nodePool: 'general',
  instanceType: 'c6a.xlarge',
  zone: 'us-east-1a',
  capacityType: 'on-demand',
  pricePerHour: 0.153,
  pods: 7,
};

export const PROVISION_REASONS = {
  Nominated: defineReason({
    severity: 'Normal',
    meaning: 'A NodeClaim was created for pods that had no place. The type and price are its cheapest choice.',
    facts: purchase.extend({ nodeClaim: z.string() }),
    sample: { ...PURCHASE, nodeClaim: 'general-x7k2p' },
  }),
  WouldLaunch: defineReason({
    severity: 'Normal',
    meaning: 'A NodeClaim would have been created, but the cluster is only observed.',
    facts: purchase,
    sample: PURCHASE,
  }),
  FailedScheduling: defineReason({
    severity: 'Warning',
    meaning: 'No node that Joiner may buy would take these pods.',
    facts: z.object({ code: z.string(), pods: z.int() }),
    sample: { code: 'LimitReached', pods: 2 },
  }),
  GangReleased: defineReason({
    severity: 'Warning',
    meaning: 'A claim was given up: it was bought for a gang, and the rest of it could not be had there.',
    facts: z.object({ nodeClaim: z.string(), nodePool: z.string().optional() }),
    sample: { nodeClaim: 'general-x7k2p', nodePool: 'general' },
  }),
  NodeClaimRefused: defineReason({
    severity: 'Warning',
    meaning: 'The API server would not accept a NodeClaim.',
    facts: z.object({ nodePool: z.string() }),
    sample: { nodePool: 'general' },
  }),
  PlaceAvoided: defineReason({
    severity: 'Warning',
    meaning: 'Machines of a zone, subnet or type have not joined, or have died. Pods that can use another get another.',
    facts: z.object({ nodeClass: z.string(), key: z.string(), value: z.string() }),
    sample: { nodeClass: 'default', key: 'topology.kubernetes.io/zone', value: 'us-east-1a' },
  }),
  LaunchesBraked: defineReason({
    severity: 'Warning',
    meaning:
      'Three claims in a row ran none of the pods that they were bought for, so the pool tries one at a time for those pods.',
    facts: z.object({ nodePool: z.string() }),
    sample: { nodePool: 'general' },
  }),
};
