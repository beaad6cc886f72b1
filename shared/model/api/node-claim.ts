import { z } from 'zod';
import { LABEL } from '../labels.ts';
import { TAINT_EFFECTS } from '../taints.ts';
import type { LabelDomain } from './label-rules.ts';
import { keyRules, onKey, qualifiedName } from './label-rules.ts';
import { conditions, objectMeta, resourceList, timestamp } from './metadata.ts';
import { requirementsWith } from './requirement.ts';
import { withRules } from './rule.ts';

const DURATION_ADVICE = 'whole hours, minutes and seconds, such as "720h" or "1h30m"; there is no unit for days';
const duration = z.string().regex(/^([0-9]+[hms])+$/, `Write ${DURATION_ADVICE}.`);
export const durationOrNever = z.string().regex(/^(Never|([0-9]+[hms])+)$/, `Write "Never", or ${DURATION_ADVICE}.`);

export const nodeClassRef = z.object({
  group: z
    .string()
    .regex(/^[^/]+$/, 'Give the API group alone, with no version, such as "karpenter.k8s.aws".')
    .describe("The class's API group."),
  kind: z.string().min(1),
  name: z.string().min(1),
});
export type NodeClassRef = z.infer<typeof nodeClassRef>;

const taint = z.object({
  key: qualifiedName,
  value: qualifiedName.optional(),
  effect: z.enum(TAINT_EFFECTS),
  timeAdded: timestamp.optional(),
});

// Left to the API server: a claim that Joiner refused to read would be a machine that nothing removes.
const claimKeyRules = (domains: readonly LabelDomain[]) =>
  keyRules([LABEL.capacityType, LABEL.nodePool], domains)
    .map(onKey)
    .map(({ holds: _, ...rule }) => rule);

/** The part of a claim's spec that its pool's template gives. */
export const claimTemplateSpec = z.object({
  nodeClassRef: nodeClassRef.describe('The node class that says how to launch the machine.'),
  requirements: requirementsWith([]),
  taints: z.array(taint).optional().describe('Set on the node. Only pods that tolerate them are planned for it.'),
  startupTaints: z.array(taint).optional().describe('Set at boot, for another agent to remove. Planning ignores them.'),
  expireAfter: durationOrNever.default('720h').describe('The age at which the node is replaced, or Never.'),
  terminationGracePeriod: duration.optional().describe('How long a drain may take before its pods are deleted.'),
});

export const nodeClaimSchema = (domains: readonly LabelDomain[]) =>
  z
    .object({
      metadata: objectMeta,
      spec: withRules(
        claimTemplateSpec.extend({
          requirements: requirementsWith(claimKeyRules(domains)),
          resources: z.object({ requests: resourceList.optional() }).optional().describe('What the node must hold.'),
        }),
        [{ cel: 'oldSelf == self', problem: "A claim's spec is fixed.", fix: 'Edit its NodePool instead.' }],
      ),
      status: z
        .object({
          providerID: z.string().optional(),
          nodeName: z.string().optional(),
          imageID: z.string().optional(),
          capacity: resourceList.optional(),
          allocatable: resourceList.optional(),
          lastPodEventTime: timestamp.optional().describe('When a pod last came or went.'),
          conditions,
        })
        .prefault({}),
    })
    .describe('One machine, from the request for it until it is gone. Deleting it drains and removes the node.');
export type NodeClaim = z.infer<ReturnType<typeof nodeClaimSchema>>;
