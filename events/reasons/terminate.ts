import { z } from 'zod';
import { defineReason } from '../reason.ts';

const leavingNode = z.object({
  nodeClaim: z.string().optional(),
  nodePool: z.string().optional(),
  node: z.string().optional(),
  /** The reason that the claim was removed for, or `Deleted` when someone else deleted it. */
  cause: z.string(),
});
const SAMPLE = { nodeClaim: 'general-x7k2p', nodePool: 'general', node: 'ip-10-0-1-17.ec2.internal', cause: 'Empty' };

const withPods = leavingNode.extend({ pods: z.int() });

export const TERMINATE_REASONS = {
  Draining: defineReason({
    severity: 'Normal',
    meaning: 'A node is tainted and out of load balancers, and its pods are being evicted.',
    facts: leavingNode.extend({ deadline: z.iso.datetime().optional() }),
    sample: { ...SAMPLE, cause: 'SpotInterrupted', deadline: '2026-07-20T12:02:00Z' },
  }),
  Evicted: defineReason({
    severity: 'Normal',
    meaning: 'Pods were evicted from a node that is going.',
    facts: withPods,
    sample: { ...SAMPLE, cause: 'Drifted', pods: 6 },
  }),
  Disrupted: defineReason({
    severity: 'Warning',
    meaning: "Pods were deleted whatever PDBs and do-not-disrupt say, because the node's deadline is near.",
    facts: withPods,
    sample: { ...SAMPLE, cause: 'SpotInterrupted', pods: 1 },
  }),
  FailedDraining: defineReason({
    severity: 'Warning',
    meaning: "A pod, a PDB, a webhook or the cluster's pause is holding a drain.",
    facts: leavingNode,
    sample: { ...SAMPLE, cause: 'Expired' },
  }),
  AwaitingVolumeDetachment: defineReason({
    severity: 'Normal',
    meaning: 'A drained node still has volumes attached.',
    facts: leavingNode.extend({ volumes: z.array(z.string()) }),
    sample: { ...SAMPLE, volumes: ['pvc-3f1c'] },
  }),
  FailedTermination: defineReason({
    severity: 'Warning',
    meaning: 'The provider would not terminate a machine. It is tried again.',
    facts: leavingNode,
    sample: SAMPLE,
  }),
  Terminated: defineReason({
    severity: 'Normal',
    meaning: 'A machine is gone, and its Node and NodeClaim with it.',
    facts: leavingNode.extend({ providerId: z.string().optional(), instanceType: z.string().optional() }),
    sample: { ...SAMPLE, providerId: 'aws:///us-east-1a/i-0123456789abcdef0', instanceType: 'c6a.xlarge' },
  }),
};
