import { z } from 'zod';
import type { NodePool } from '../api/node-pool.ts';
import { memo } from '../memo.ts';
import type { Moment } from '../settings.ts';
import { type EpochMs, earliest } from '../time.ts';
import { annotationField, type FieldProblem, readYamlAnnotation, type YamlAnnotation } from '../yaml-annotation.ts';
import {
  checkPeriod,
  endOfPeriods,
  isInForce,
  nextStartOf,
  periodFields,
  type SleepPeriod,
  sleepPeriod,
} from './periods.ts';

/** Each guards against a slip that would be costly. */
const MOST = { periods: 20, floor: 1000, standby: 100, images: 20 };

const asList = (written: unknown): unknown => (Array.isArray(written) ? written : [written]);
const asNodes = (written: unknown): unknown => (typeof written === 'object' ? written : { nodes: written });

const wholeNumber = (most: number) => z.int(`Write a whole number from 0 to ${most}.`).min(0).max(most);

/** A number, or periods that each have one. */
const nodeCounts = (most: number) =>
  z.preprocess(
    asList,
    z
      .array(
        z.preprocess(asNodes, z.strictObject({ ...periodFields, nodes: wholeNumber(most) }).superRefine(checkPeriod)),
      )
      .max(MOST.periods),
  );
export type NodeCounts = z.infer<ReturnType<typeof nodeCounts>>;

/** No character of it means anything to a shell. */
export const IMAGE_REFERENCE = /^[a-z0-9][\w.:/@-]{0,254}$/i;

const standby = z.preprocess(
  asNodes,
  z.strictObject({
    nodes: nodeCounts(MOST.standby),
    instanceTypes: z.array(z.string()).min(1).optional(),
    images: z.array(z.string().regex(IMAGE_REFERENCE, 'Write an image as a pod does.')).max(MOST.images).default([]),
    maxPriceFactor: z.number().min(1).default(3),
  }),
);
export type StandbyTerms = z.infer<typeof standby>;

const PERCENTAGE = 'It is not a percentage from 0% to 100%.';

export const CAPACITY_ANNOTATIONS = {
  sleep: {
    key: 'joiner.sh/sleep',
    schema: z.preprocess(asList, z.array(sleepPeriod).max(MOST.periods)),
    fix: 'A valid one is { schedule: "0 19 * * mon-fri", until: "0 7 * * mon-fri", timeZone: Europe/Berlin }.',
  },
  minNodes: {
    key: 'joiner.sh/min-nodes',
    schema: nodeCounts(MOST.floor),
    fix: 'Valid ones are "3" and [1, { nodes: 6, schedule: "0 8 * * mon-fri", duration: 10h }].',
  },
  standby: {
    key: 'joiner.sh/standby',
    schema: standby,
    fix: 'Valid ones are "2" and { nodes: 2, instanceTypes: [m6i.xlarge], images: [nginx:1.29] }.',
  },
  onDemandShare: {
    key: 'joiner.sh/min-on-demand',
    schema: z
      .string(PERCENTAGE)
      .regex(/^(100|\d{1,2}(\.\d+)?) ?%$/, PERCENTAGE)
      .transform((text) => Number.parseFloat(text) / 100),
    fix: 'Write "30%", for example. Until then the pool takes it to be 100%.',
  },
} as const;

/** What a pool's annotations ask of its capacity. One that cannot be read asks for no nodes and no sleep. */
export interface CapacityTerms {
  readonly sleep: readonly SleepPeriod[];
  readonly minNodes: NodeCounts;
  readonly standby?: StandbyTerms;
  /** Of the pool's CPU, from 0 to 1. */
  readonly onDemandShare: number;
  readonly invalid: readonly FieldProblem[];
}

function readTerms({ metadata: { annotations }, spec }: NodePool): CapacityTerms {
  const invalid: FieldProblem[] = [];
  function read<Value>(annotation: YamlAnnotation<Value>): Value | undefined {
    const outcome = readYamlAnnotation(annotations, annotation);
    if (outcome.invalid) invalid.push(outcome.invalid);
    return outcome.value;
  }
  function readIfItScales<Value>(annotation: YamlAnnotation<Value>): Value | undefined {
    if (spec.replicas === undefined || !(annotation.key in annotations)) return read(annotation);
    const problem = 'A static pool keeps its replicas, and no more.';
    invalid.push({ field: annotationField(annotation.key), problem, fix: 'Move it to a pool without spec.replicas.' });
    return undefined;
  }
  const { sleep, minNodes, standby, onDemandShare } = CAPACITY_ANNOTATIONS;
  return {
    sleep: read(sleep) ?? [],
    minNodes: readIfItScales(minNodes) ?? [],
    standby: readIfItScales(standby),
    // Whoever wrote a share meant to limit spot.
    onDemandShare: read(onDemandShare) ?? Number(onDemandShare.key in annotations),
    invalid,
  };
}

const TERMS = new WeakMap<NodePool, CapacityTerms>();

export const termsOf = (pool: NodePool): CapacityTerms => memo(TERMS, pool, () => readTerms(pool));

/** The largest count that is in force, or soon will be. */
export function countAt(counts: NodeCounts, { now, settings }: Moment): number {
  const isNear = (period: NodeCounts[number]) =>
    (nextStartOf([period], now) ?? Infinity) <= now + settings.scheduleLead;
  return Math.max(0, ...counts.filter((period) => isInForce(period, now) || isNear(period)).map(({ nodes }) => nodes));
}

/** When `countAt` may next give another answer. */
export function nextCountChange(counts: NodeCounts, { now, settings: { scheduleLead } }: Moment): EpochMs | undefined {
  const times = counts.flatMap((period) => [
    endOfPeriods([period], now),
    (nextStartOf([period], now) ?? Infinity) + 1,
    (nextStartOf([period], now + scheduleLead) ?? Infinity) - scheduleLead,
  ]);
  return earliest(times.filter((time) => time > now));
}

export const withoutAnnotations = (pool: NodePool, keys: readonly string[]): NodePool => {
  const kept = Object.entries(pool.metadata.annotations).filter(([key]) => !keys.includes(key));
  const isSame = kept.length === Object.keys(pool.metadata.annotations).length;
  return isSame ? pool : { ...pool, metadata: { ...pool.metadata, annotations: Object.fromEntries(kept) } };
};
