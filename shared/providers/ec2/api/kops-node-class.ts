import { z } from 'zod';
import { STATE_STORE, STATE_STORE_FIX } from '../../../deployment/state-store-url.ts';
import { objectMeta, stringMap } from '../../../model/api/metadata.ts';
import { defineKind, type Kind } from '../../../model/kinds.ts';
import { TAINT_EFFECTS } from '../../../model/taints.ts';
import { ec2ClassStatus } from './ec2-node-class.ts';

export const KOPS_NODE_CLASS: Kind = defineKind('joiner.sh/v1alpha1', 'KopsNodeClass', 'kopsnodeclasses', 'Cluster');

const spec = z.object({
  stateStore: z
    .string()
    .regex(new RegExp(`^${STATE_STORE}$`), STATE_STORE_FIX)
    .describe("kOps's state store."),
  instanceGroup: z
    .string()
    .regex(/^[a-z0-9][a-z0-9.-]*$/, 'Write the name that "kops get instancegroups" shows.')
    .describe('A group with role Node and manager Karpenter.'),
});

const group = z.object({
  launchSpec: z.looseObject({}).meta({
    description: 'As the spec of an EC2NodeClass, without the script.',
    'x-kubernetes-preserve-unknown-fields': true,
  }),
  hash: z.string().describe('Of that spec and the script together.'),
  labels: stringMap,
  taints: z.array(z.object({ key: z.string(), value: z.string().optional(), effect: z.enum(TAINT_EFFECTS) })),
});
export type ResolvedGroup = z.infer<typeof group>;

export const kopsNodeClass = z
  .object({
    metadata: objectMeta,
    spec,
    status: ec2ClassStatus.extend({ instanceGroup: group.optional() }).prefault({}),
  })
  .describe("Launches EC2 instances as kOps's state store describes one instance group.");
export type KopsNodeClass = z.infer<typeof kopsNodeClass>;
