import { z } from 'zod';
import { defineReason } from '../reason.ts';

const replacement = z.object({ instanceType: z.string(), capacityType: z.string(), pricePerHour: z.number() });

export const MOVE_REASONS = [
  'Empty',
  'Underutilized',
  'Drifted',
  'Expired',
  'Unhealthy',
  'Uninitialized',
  'PoolDeleted',
  'Asleep',
  'OnDemandShare',
] as const;

const move = z.object({
  reason: z.enum(MOVE_REASONS),
  nodes: z.array(z.string()),
  nodePools: z.array(z.string()),
  savingPerHour: z.number(),
  evictions: z.int(),
});
const sampleMove: z.input<typeof move> = {
  reason: 'Underutilized',
  nodes: ['ip-10-0-1-17.ec2.internal'],
  nodePools: ['general'],
  savingPerHour: 0.096,
  evictions: 3,
};
const planned = move.extend({ replacements: z.array(replacement) });
const samplePlanned = {
  ...sampleMove,
  replacements: [{ instanceType: 'm6i.large', capacityType: 'on-demand', pricePerHour: 0.096 }],
};

const kept = z.object({ node: z.string(), nodePool: z.string(), code: z.string() });
const sampleKept = { node: 'ip-10-0-1-17.ec2.internal', nodePool: 'general' };

const resize = z.object({ pod: z.string(), node: z.string() });
const sampleResize = { pod: 'default/web-0', node: 'ip-10-0-1-7.ec2.internal' };

export const DISRUPT_REASONS = {
  DisruptionProposed: defineReason({
    severity: 'Normal',
    meaning: 'In observe mode: this move would start now.',
    facts: planned,
    sample: samplePlanned,
  }),
  DisruptionLaunching: defineReason({
    severity: 'Normal',
    meaning: 'Nodes are tainted, and their replacements are being launched.',
    facts: planned,
    sample: samplePlanned,
  }),
  DisruptionSurging: defineReason({
    severity: 'Normal',
    meaning: 'A lone replica stays until the successor that was started for it is Ready.',
    facts: z.object({ pod: z.string(), node: z.string() }),
    sample: { pod: 'default/web-7d9f8c6b5-x2k4q', node: sampleKept.node },
  }),
  DisruptionTerminating: defineReason({
    severity: 'Normal',
    meaning: 'Claims were deleted, so their nodes will be drained and terminated.',
    facts: move,
    sample: sampleMove,
  }),
  DisruptionUndone: defineReason({
    severity: 'Warning',
    meaning: 'A move was given up before any pod was evicted, and its nodes are untainted.',
    facts: move,
    sample: sampleMove,
  }),
  EvictedForResize: defineReason({
    severity: 'Normal',
    meaning: 'A pod was evicted so that another on its node can grow in place.',
    facts: resize,
    sample: sampleResize,
  }),
  ResizeBlocked: defineReason({
    severity: 'Warning',
    meaning: 'No room can be made for a deferred in-place resize.',
    facts: resize,
    sample: sampleResize,
  }),
  DisruptionBlocked: defineReason({
    severity: 'Normal',
    meaning: 'Something protects a node: a pod, a PodDisruptionBudget, an annotation or a budget.',
    facts: kept,
    sample: { ...sampleKept, code: 'PodDisruptionBudget' },
  }),
  Unconsolidatable: defineReason({
    severity: 'Normal',
    meaning: "No move for a node is possible, worth making, or allowed by its pool's consolidation policy.",
    facts: kept,
    sample: { ...sampleKept, code: 'SavingTooSmall' },
  }),
  NodeRepairBlocked: defineReason({
    severity: 'Warning',
    meaning: 'An unhealthy node stays, because too much of its pool is unhealthy.',
    facts: kept,
    sample: { ...sampleKept, code: 'RepairBraked' },
  }),
  RolloutStopped: defineReason({
    severity: 'Warning',
    meaning: 'Pods that were Ready before a move have not recovered, so their pool moves no more pods.',
    facts: z.object({ nodePool: z.string(), pods: z.array(z.string()) }),
    sample: { nodePool: 'general', pods: ['default/web-7d9f8c6b5-x2k4q'] },
  }),
  ImageSetAside: defineReason({
    severity: 'Warning',
    meaning: 'Nodes or their pods fail on a new image, so new nodes get the last one that worked, if the class allows.',
    facts: z.object({ nodeClass: z.string(), images: z.array(z.string()) }),
    sample: { nodeClass: 'default', images: ['ami-0123456789abcdef0'] },
  }),
  Stalled: defineReason({
    severity: 'Warning',
    meaning: 'A drain, a rollout, a pool or a node that must go has been held for long, and needs a person.',
    metric: 'Stalled',
    facts: z.object({ subject: z.enum(['drain', 'node', 'rollout', 'image', 'pool']), objects: z.int() }),
    sample: { subject: 'drain', objects: 1 },
  }),
  DisruptionPolicyProblem: defineReason({
    severity: 'Warning',
    meaning: "A pool's budgets or disruption annotations are invalid, or are unlikely to do what was meant.",
    facts: z.object({ nodePool: z.string(), valid: z.boolean() }),
    sample: { nodePool: 'general', valid: false },
  }),
};
