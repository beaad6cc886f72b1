import { z } from 'zod';
import { defineReason } from '../reason.ts';

const ofClass = z.object({ kind: z.string(), nodeClass: z.string() });
const sample = { kind: 'EC2NodeClass', nodeClass: 'default' };

export const RESOLVE_REASONS = {
  NodeClassUnusable: defineReason({
    severity: 'Warning',
    meaning: 'Nothing can launch from a node class until someone puts it right.',
    facts: ofClass.extend({ cause: z.string() }),
    sample: { ...sample, cause: 'SubnetsNotFound' },
  }),
  NodeClassWarning: defineReason({
    severity: 'Warning',
    meaning: 'A node class works, but part of it is ignored or rests on an assumption.',
    facts: ofClass,
    sample,
  }),
  NodeClassRefreshFailed: defineReason({
    severity: 'Warning',
    meaning: 'A node class could not be looked up again, so its last answer stands.',
    facts: ofClass,
    sample,
  }),
  WaitingOnNodeClaimTermination: defineReason({
    severity: 'Normal',
    meaning: 'A deleted node class stays until the last claim that uses it has gone.',
    facts: ofClass.extend({ nodeClaims: z.int() }),
    sample: { ...sample, nodeClaims: 2 },
  }),
  NodePoolUnusable: defineReason({
    severity: 'Warning',
    meaning: 'A pool is invalid, or its node class does not exist, so it launches nothing.',
    facts: z.object({ nodePool: z.string(), cause: z.string() }),
    sample: { nodePool: 'general', cause: 'NodeClassNotFound' },
  }),
  NodePoolWarning: defineReason({
    severity: 'Warning',
    meaning: 'A pool is valid, but part of it will not do what it seems to.',
    facts: z.object({ code: z.string() }),
    sample: { code: 'NodeGroupLabel' },
  }),
  LegacyAnnotation: defineReason({
    severity: 'Warning',
    meaning:
      'A pod, node or pool carries do-not-evict or do-not-consolidate, which Joiner obeys and Karpenter v1 does not.',
    facts: z.object({}),
    sample: {},
  }),
  NodeOverlayIgnored: defineReason({
    severity: 'Warning',
    meaning: 'An overlay is left out, because it clashes with another or tells apart pools that share a class.',
    facts: z.object({ nodeOverlay: z.string(), cause: z.string() }),
    sample: { nodeOverlay: 'savings-plan', cause: 'Conflict' },
  }),
};
