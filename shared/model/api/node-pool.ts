import { z } from 'zod';
import { LABEL } from '../labels.ts';
import type { LabelDomain } from './label-rules.ts';
import { keyRules, labelValue, onEveryKey, onKey } from './label-rules.ts';
import { conditions, objectMeta, resourceList, stringMap } from './metadata.ts';
import { claimTemplateSpec, durationOrNever } from './node-claim.ts';
import { requirementsWith } from './requirement.ts';
import { withRules } from './rule.ts';

const budget = withRules(
  z.object({
    nodes: z
      .string()
      .regex(/^([0-9]+|[0-9]{1,2}%|100%)$/, 'Write a count such as "5", or a share from "0%" to "100%".')
      .default('10%')
      .describe('How many nodes may be disrupted at once: a count or a percentage.'),
    reasons: z
      .array(z.enum(['Empty', 'Underutilized', 'Drifted', 'Unhealthy']))
      .max(50)
      .optional()
      .meta({ description: 'The reasons that it limits. All, if left out.', 'x-kubernetes-list-type': 'set' }),
    // Only the outline is checked here. A schedule that cannot be run stops disruption, but not the pool.
    schedule: z
      .string()
      .regex(
        /^@(hourly|midnight|daily|weekly|monthly|yearly|annually)|(.+\s){4}.+$/,
        'Write five cron fields, such as "0 9 * * mon-fri", or a name such as "@daily".',
      )
      .optional()
      .describe('When the budget starts to apply, in cron form.'),
    duration: z
      .string()
      .regex(/^([0-9]+h|([0-9]+h)?[0-9]+m)(0s)?$/, 'Write hours and minutes, such as "8h" or "1h30m".')
      .optional()
      .describe('How long it applies after each start.'),
  }),
  [
    {
      cel: 'has(self.schedule) ? has(self.duration) : !has(self.duration)',
      holds: ({ schedule, duration }) => (schedule === undefined) === (duration === undefined),
      problem: 'A window needs both a schedule and a duration.',
      fix: 'Give both, or neither.',
    },
  ],
);
export type Budget = z.infer<typeof budget>;

const disruption = z.object({
  consolidationPolicy: z
    .enum(['WhenEmpty', 'WhenEmptyOrUnderutilized', 'Balanced'])
    .default('WhenEmptyOrUnderutilized')
    .describe('Which nodes may be removed or replaced to save money.'),
  consolidateAfter: durationOrNever
    .default('0s')
    .meta({ description: 'How long after a pod came or went a node is left alone, or Never.', requiredOnServer: true }),
  budgets: z
    .array(budget)
    .max(50)
    .default([{ nodes: '10%' }])
    .describe('Caps on voluntary disruption. The smallest that applies wins.'),
});

const template = (labelRules: ReturnType<typeof keyRules>) =>
  z.object({
    metadata: z
      .object({
        labels: withRules(z.record(z.string(), labelValue), labelRules.map(onEveryKey))
          .meta({ maxProperties: 100, 'x-kubernetes-map-type': 'atomic' })
          .optional(),
        annotations: stringMap.optional(),
      })
      .optional()
      .describe('Copied to each claim and its node.'),
    spec: claimTemplateSpec.extend({
      nodeClassRef: withRules(claimTemplateSpec.shape.nodeClassRef, [
        {
          cel: '[self.group, self.kind] == [oldSelf.group, oldSelf.kind]',
          problem: 'A pool keeps its kind of node class for life.',
          fix: 'Create a new pool for the other kind.',
        },
      ]),
      requirements: requirementsWith(labelRules.map(onKey)),
    }),
  });

const spec = (domains: readonly LabelDomain[]) =>
  withRules(
    z.object({
      template: template(keyRules([LABEL.capacityType], domains)).describe('What each node of the pool is made from.'),
      disruption: disruption.prefault({ consolidateAfter: '0s' }),
      limits: resourceList
        .optional()
        .describe("Launches stop when the pool's capacity, or its nodes, would pass these."),
      weight: z
        .int()
        .min(1)
        .max(100)
        .optional()
        .describe('Heavier pools are tried first; equal ones compete on price.'),
      replicas: z
        .int()
        .min(0)
        .optional()
        .describe('Makes the pool static: it keeps this many nodes, whatever the pods.'),
    }),
    [
      {
        cel: 'has(oldSelf.replicas) ? has(self.replicas) : !has(self.replicas)',
        problem: 'A pool cannot switch between static and dynamic.',
        fix: 'Create a new pool.',
      },
      {
        cel: '!(has(self.replicas) && has(self.weight))',
        holds: ({ replicas, weight }) => replicas === undefined || weight === undefined,
        problem: 'A static pool has no use for a weight.',
        fix: 'Remove weight or replicas.',
      },
      {
        cel: "has(self.replicas) && has(self.limits) ? size(self.limits) == ('nodes' in self.limits ? 1 : 0) : true",
        holds: ({ replicas, limits = {} }) =>
          replicas === undefined || Object.keys(limits).every((key) => key === 'nodes'),
        problem: 'A static pool can be limited only by its number of nodes.',
        fix: 'Keep limits.nodes and remove the other limits.',
      },
    ],
  );

export const nodePoolSchema = (domains: readonly LabelDomain[]) =>
  z
    .object({
      metadata: objectMeta,
      spec: spec(domains),
      status: z
        .object({
          resources: resourceList.optional().describe("The summed capacity of the pool's nodes."),
          nodes: z.int().default(0),
          nodeClassObservedGeneration: z.int().optional(),
          conditions,
        })
        .prefault({}),
    })
    .describe('The nodes that may be launched for waiting pods, and when they may be taken away.');
export type NodePool = z.infer<ReturnType<typeof nodePoolSchema>>;
