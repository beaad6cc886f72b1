import { z } from 'zod';
import { defineReason } from '../reason.ts';

const claim = z.object({ nodeClaim: z.string(), nodePool: z.string().optional() });
const CLAIM = { nodeClaim: 'general-x7k2p', nodePool: 'general' };

const joined = claim.extend({ node: z.string(), secondsSinceClaim: z.number() });
const JOINED = { ...CLAIM, node: 'ip-10-0-1-17.ec2.internal', secondsSinceClaim: 34 };

const givenUp = (meaning: string) =>
  defineReason({
    severity: 'Warning',
    meaning: `A NodeClaim was given up: ${meaning}`,
    metric: 'LaunchFailures',
    facts: claim,
    sample: CLAIM,
  });

export const LAUNCH_REASONS = {
  Launched: defineReason({
    severity: 'Normal',
    meaning: 'A NodeClaim has its machine.',
    facts: claim.extend({
      providerId: z.string(),
      instanceType: z.string(),
      zone: z.string(),
      capacityType: z.string(),
      pricePerHour: z.number().optional(),
    }),
    sample: {
      ...CLAIM,
      providerId: 'aws:///us-east-1a/i-0123456789abcdef0',
      instanceType: 'c6a.xlarge',
      zone: 'us-east-1a',
      capacityType: 'on-demand',
      pricePerHour: 0.153,
    },
  }),
  Registered: defineReason({
    severity: 'Normal',
    meaning: 'The machine has a Node, with its labels and taints.',
    facts: joined,
    sample: JOINED,
  }),
  Initialized: defineReason({
    severity: 'Normal',
    meaning: 'The Node is Ready, has shed its startup taints and offers every resource that was asked for.',
    facts: joined,
    sample: JOINED,
  }),
  LaunchFailed: defineReason({
    severity: 'Warning',
    meaning: 'The provider started fewer machines than were asked for. The claims are tried again.',
    metric: 'LaunchFailures',
    facts: z.object({
      nodePool: z.string().optional(),
      kind: z.string(),
      cause: z.string(),
      code: z.string(),
      nodeClaims: z.int(),
    }),
    sample: {
      nodePool: 'general',
      kind: 'capacity',
      cause: 'InsufficientCapacity',
      code: 'InsufficientInstanceCapacity',
      nodeClaims: 2,
    },
  }),
  InsufficientCapacityError: givenUp('none of its offerings can be had.'),
  NoCompatibleInstanceTypes: givenUp('no instance type meets its requirements.'),
  NodeClassNotReady: givenUp('its class cannot launch.'),
  NodePoolChanged: givenUp('its pool changed before it launched.'),
  MachineGone: givenUp('its machine was deleted before it had a Node.'),
  LaunchTimeout: givenUp('it got no machine in time.'),
  RegistrationTimeout: givenUp('its machine got no Node in time.'),
  InitializationTimeout: defineReason({
    severity: 'Warning',
    meaning: 'A Node was not Initialized in time. Its claim is given up, unless the Node is in use.',
    metric: 'LaunchFailures',
    facts: claim,
    sample: CLAIM,
  }),
  UndeclaredTaint: defineReason({
    severity: 'Warning',
    meaning: 'A new Node has a taint that keeps its pods off and that its pool does not declare.',
    facts: claim.extend({ taint: z.string() }),
    sample: { ...CLAIM, taint: 'node.cilium.io/agent-not-ready' },
  }),
  NodeClaimUnreadable: defineReason({
    severity: 'Warning',
    meaning: 'A NodeClaim, or a record on it, cannot be read. The claim and its machine are left alone.',
    metric: 'LaunchFailures',
    facts: claim,
    sample: CLAIM,
  }),
  StandbyChanged: defineReason({
    severity: 'Normal',
    meaning: 'Standby instances were launched for a pool, or retired from it.',
    facts: z.object({ nodePool: z.string(), change: z.enum(['launched', 'retired']), machineIds: z.array(z.string()) }),
    sample: { nodePool: 'general', change: 'launched', machineIds: ['i-0123456789abcdef0'] },
  }),
  StandbyFailed: defineReason({
    severity: 'Warning',
    meaning: 'A standby instance could not be made or started. Pods get ordinary launches.',
    facts: z.object({ nodePool: z.string(), code: z.string() }),
    sample: { nodePool: 'general', code: 'InsufficientInstanceCapacity' },
  }),
};
