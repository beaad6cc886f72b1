import { z } from 'zod';
import { quantity } from './api/metadata.ts';
import { sleepPeriod } from './capacity/periods.ts';
import type { EpochMs } from './time.ts';
import { parseDurationMs } from './time.ts';

const durationMs = (fallback: string) =>
  z
    .string()
    .refine((text) => parseDurationMs(text) !== undefined, 'Write a duration such as "90s", "15m" or "1h30m".')
    .transform((text) => parseDurationMs(text) ?? 0)
    .prefault(fallback);

const plan = { dollarsPerHour: z.number().positive(), discount: z.number().gt(0).lt(1) };
const statedCommitment = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('Compute'), ...plan }),
  z.strictObject({ type: z.literal('EC2Instance'), family: z.string(), ...plan }),
  z.strictObject({
    type: z.literal('Reserved'),
    instanceType: z.string(),
    count: z.int().positive(),
    zone: z.string().optional(),
    discount: plan.discount,
  }),
]);

const ceiling = (what: string) =>
  quantity
    .refine((amount) => !String(amount).startsWith('-'), 'Write zero or more.')
    .optional()
    .describe(`No node is bought that would take the cluster past this much ${what}.`);

/** What can be tuned for each cluster. Durations are written as text and read as milliseconds. */
export const settings = z.strictObject({
  batchIdle: durationMs('1s').describe('A batch of pending pods closes after this long without a new one.'),
  batchMax: durationMs('10s').describe('A batch of pending pods closes after this long in all.'),
  launchTimeout: durationMs('5m').describe('A claim with no machine after this long is given up.'),
  registrationWindow: durationMs('20s').describe('The longest that a new node waits for the rest of a mixed scale-up.'),
  registrationTimeout: durationMs('15m').describe('A machine with no Node after this long is given up.'),
  initializationTimeout: durationMs('30m').describe('A Node that is not Initialized after this long is given up.'),
  spotToSpotConsolidation: z.boolean().default(true).describe('Replace spot nodes with cheaper spot nodes.'),
  nodeRepair: z.boolean().default(true).describe('Replace nodes that stay unhealthy.'),
  preferencePolicy: z
    .enum(['Respect', 'Ignore'])
    .default('Respect')
    .describe('Whether preferences shape what is bought.'),
  minValuesPolicy: z
    .enum(['Strict', 'BestEffort'])
    .default('Strict')
    .describe('Whether an unmet minValues stops a launch.'),
  vmMemoryOverheadPercent: z
    .number()
    .min(0)
    .max(0.5)
    .default(0.075)
    .describe('The fraction of memory that a machine hides from its kubelet.'),
  reservedEnis: z.int().min(0).default(0).describe('Network interfaces that give pods no addresses.'),
  podNetworking: z
    .enum(['eni', 'prefix-delegation', 'overlay'])
    .default('eni')
    .describe('How pods get addresses, which sets max pods.'),
  commitmentShare: z
    .number()
    .min(0)
    .max(1)
    .optional()
    .describe("The share of each Savings Plan and Reserved Instance that is this cluster's. 0 ignores them."),
  commitments: z
    .array(statedCommitment)
    .default([])
    .describe("Commitments that Joiner cannot read, such as a payer's."),
  isolatedVpc: z.boolean().default(false).describe('Use bundled on-demand prices instead of the Pricing API.'),
  maxCpu: ceiling('CPU'),
  maxMemory: ceiling('memory'),
  maxGpus: z.int().min(0).optional().describe('No node is bought that would take the cluster past this many GPUs.'),
  maxNodes: z.int().min(0).optional().describe('No node is bought that would take the cluster past this many nodes.'),
  maxPricePerHour: z
    .number()
    .min(0)
    .optional()
    .describe('No node is bought that would take the cluster past these dollars an hour.'),
  sleep: z.array(sleepPeriod).max(20).default([]).describe('When every pool sleeps.'),
  scheduleLead: durationMs('10m')
    .refine(Number.isFinite, 'Write a duration such as "10m".')
    .describe('How long before a schedule wants nodes they are bought.'),
});
export type Settings = z.infer<typeof settings>;

export const DEFAULT_SETTINGS: Settings = settings.parse({});

/** What a pure decision knows of the world beyond its input. */
export interface Moment {
  readonly now: EpochMs;
  readonly settings: Settings;
}
