import { z } from 'zod';
import { conditions, objectMeta, resourceList, stringMap } from '../../../model/api/metadata.ts';
import { celSetsAny, countSet, withRules } from '../../../model/api/rule.ts';
import type { Kind } from '../../../model/kinds.ts';
import { defineKind } from '../../../model/kinds.ts';
import { TAINT_EFFECTS } from '../../../model/taints.ts';
import { instanceTags, subnetSelectorTerms } from './ec2-selectors.ts';

export const LAUNCH_TEMPLATE_NODE_CLASS: Kind = defineKind(
  'joiner.sh/v1alpha1',
  'LaunchTemplateNodeClass',
  'launchtemplatenodeclasses',
  'Cluster',
);

const TERM_FIELDS = ['id', 'name', 'tags'] as const;

const term = withRules(
  z.object({
    id: z
      .string()
      .regex(/^lt-[a-z0-9]+$/, 'Write an id such as "lt-0123456789abcdef0".')
      .optional(),
    name: z.string().min(1).optional(),
    tags: stringMap.meta({ minProperties: 1, description: 'All must match. A value of * matches any.' }).optional(),
  }),
  [
    {
      cel: celSetsAny('self', TERM_FIELDS),
      holds: (self) => countSet(self, ['id', 'name']) + Object.keys(self.tags ?? {}).length > 0,
      problem: 'The term selects by nothing.',
      fix: `Give one of ${TERM_FIELDS.join(', ')}.`,
    },
  ],
);

const spec = z.object({
  launchTemplateSelectorTerms: z
    .array(term)
    .min(1)
    .max(30)
    .describe('The templates to launch from: one for each architecture.'),
  version: z
    .union([z.int().min(1), z.string().regex(/^(\$Latest|\$Default|[1-9][0-9]*)$/)], {
      error: 'Write $Latest, $Default or a version number.',
    })
    .meta({ 'x-kubernetes-int-or-string': true, pattern: '^([$]Latest|[$]Default|[1-9][0-9]*)$' })
    .default('$Latest')
    .describe('$Latest, $Default or a number. Nodes from any other version are drifted.'),
  subnetSelectorTerms,
  tags: instanceTags.optional(),
  kubelet: z
    .object({
      maxPods: z.int().min(0).optional(),
      podsPerCore: z.int().min(0).optional(),
      kubeReserved: resourceList.optional(),
      systemReserved: resourceList.optional(),
      evictionHard: stringMap.optional(),
    })
    .optional()
    .describe("What the template's user data tells the kubelet. It changes what Joiner expects to fit, and no node."),
});

const template = z.object({
  id: z.string(),
  name: z.string(),
  version: z.int(),
  imageID: z.string().optional(),
  architecture: z.enum(['amd64', 'arm64']),
  os: z.enum(['linux', 'windows']),
  diskGiB: z.int(),
  volumes: z.int(),
  labels: stringMap,
  taints: z.array(z.object({ key: z.string(), value: z.string().optional(), effect: z.enum(TAINT_EFFECTS) })),
  instanceTags: stringMap,
});
export type ResolvedTemplate = z.infer<typeof template>;

export const launchTemplateNodeClass = z
  .object({
    metadata: objectMeta,
    spec,
    status: z
      .object({
        launchTemplates: z.array(template).optional(),
        subnets: z.array(z.object({ id: z.string(), zone: z.string(), zoneID: z.string().optional() })).optional(),
        conditions,
      })
      .prefault({}),
  })
  .describe('Launches EC2 instances from launch templates that another tool owns. Joiner never changes them.');
export type LaunchTemplateNodeClass = z.infer<typeof launchTemplateNodeClass>;
