import { z } from 'zod';
import { defineReason } from '../reason.ts';

const machine = z.object({ scope: z.string(), machineId: z.string() });
const MACHINE = { scope: 'ec2', machineId: 'i-0123456789abcdef0' };

export const COLLECT_REASONS = {
  MachineAdopted: defineReason({
    severity: 'Normal',
    meaning: 'A Machine that Cluster API made by itself was given a NodeClaim.',
    facts: z.object({ nodeClaim: z.string(), nodePool: z.string().optional(), machineId: z.string() }),
    sample: { nodeClaim: 'general-x7k2p', nodePool: 'general', machineId: 'workers-7d9f4-x2k8m' },
  }),
  OrphanTerminated: defineReason({
    severity: 'Warning',
    meaning: 'A machine that was launched for this cluster had no NodeClaim and no Ready Node, and was terminated.',
    facts: machine,
    sample: MACHINE,
  }),
  OrphanKept: defineReason({
    severity: 'Warning',
    meaning: 'A machine has no NodeClaim, but it is not safe to terminate it.',
    facts: machine.extend({
      code: z.enum(['NodeReady', 'NotLaunchedHere', 'ClusterLooksEmpty', 'HourlyCap', 'Paused']),
    }),
    sample: { ...MACHINE, code: 'NodeReady' },
  }),
  OrphanClaimRemoved: defineReason({
    severity: 'Warning',
    meaning: 'A NodeClaim had lost its machine or its Node, and was deleted.',
    facts: z.object({ nodeClaim: z.string(), nodePool: z.string().optional(), lost: z.enum(['machine', 'node']) }),
    sample: { nodeClaim: 'general-x7k2p', nodePool: 'general', lost: 'machine' },
  }),
  CollectionSkipped: defineReason({
    severity: 'Warning',
    meaning: 'A list failed or disagreed with what else is known, so nothing was collected on its word.',
    facts: z.object({ scope: z.string() }),
    sample: { scope: 'ec2' },
  }),
  LeftoversRemoved: defineReason({
    severity: 'Normal',
    meaning: 'Launch templates or other leftovers that nothing uses were removed.',
    facts: z.object({ scope: z.string(), removed: z.array(z.string()) }),
    sample: { scope: 'ec2', removed: ['lt-0123456789abcdef0'] },
  }),
};
