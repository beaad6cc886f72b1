import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, extname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseAllDocuments } from 'yaml';
import type { KubeObject } from '../shared/model/kinds.ts';
import { boundOf, lookalikeOf } from './lookalikes.ts';
import type { BenchOptions } from './suite.ts';

/** What Karpenter v1.13.0 did with the same pods. Prices are dollars an hour. docs/performance.md has the method. */
export interface Baseline {
  /** No plan can cost less. */
  readonly bound: number;
  readonly firstPlan?: number;
  readonly allRunning?: number;
  /** After 15 minutes of consolidation, and the evictions that it took. */
  readonly settled?: number;
  readonly evictions?: number;
  readonly solveSeconds?: number;
}

export interface Case {
  readonly name: string;
  readonly workloadFile: string;
  readonly poolFile: string;
  /** Its pool allows no type above 32 vCPUs. */
  readonly isCapped: boolean;
  readonly baseline?: Baseline;
}

type Row = readonly [workload: string, pool: string, ...figures: [bound: number, ...(number | undefined)[]]];

const BASELINE: readonly Row[] = [
  // Bound, first plan, all running, settled, evictions, solve.
  ['services-300', 'general', 13.855, 16.589, 16.589, 15.493, 360, 0.29],
  ['uniform-500', 'general', 19.225, 22.888, 22.888, 22.888, 0, 0.23],
  ['batch-1000', 'general', 115.884, 163.9, 184.222, 154.566, 567, 0.43],
  ['services-2000', 'general', 79.537, 121.928, 123.992, 104.318, 990, 0.8],
  ['constrained-2000', 'general', 60.337, 70.992, 83.713, 74.635, 551, 5.84],
  ['alibaba-gpu-1019', 'accelerated', 883.672, 1384.344, 1407.816, 1239.126, 290, 2.07],
  ['services-20000', 'general', 777.942, undefined, undefined, undefined, undefined, 107],
  ['services-300', 'capped', 13.991, 15.14, 16.058, 15.028, 169],
  ['uniform-500', 'capped', 19.742, 19.89, 19.89, 19.89, 0],
  ['batch-1000', 'capped', 116.59, 136.12, 148.778, 138.641, 240],
  ['services-2000', 'capped', 80.154, 91.572, 98.37, 92.974, 404],
  ['constrained-2000', 'capped', 60.337, 71.296, 85.205, 75.58, 345],
];

const fromHere = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

/** The GPU trace may not be redistributed, so it runs only where it is found beside the checkout. */
const WORKLOAD_FOLDERS = [fromHere('workloads'), fromHere('../../shared/data/workloads')];

const stemOf = (file: string): string => basename(file, extname(file));

function caseOf(workloadFile: string, poolFile: string): Case {
  const [workload, pool] = [stemOf(workloadFile), stemOf(poolFile)];
  const row = BASELINE.find((each) => each[0] === workload && each[1] === pool);
  const [, , bound = 0, firstPlan, allRunning, settled, evictions, solveSeconds] = row ?? [];
  const isCapped = pool === 'capped';
  const baseline = row && { bound, firstPlan, allRunning, settled, evictions, solveSeconds };
  return { name: isCapped ? `${workload}, capped` : workload, workloadFile, poolFile, isCapped, baseline };
}

const poolFileOf = (pool: string): string => fromHere(`workloads/pools/${pool}.yaml`);

export function casesOf({ workload, pool, only, lookalike }: BenchOptions): Case[] {
  const usualPoolOf = (file: string) => BASELINE.find(([name]) => name === stemOf(file))?.[1] ?? 'general';
  const given = workload?.map((file) => caseOf(file, pool ?? poolFileOf(usualPoolOf(file))));
  const standard = BASELINE.flatMap(([name, poolName]) => {
    const file = WORKLOAD_FOLDERS.map((folder) => `${folder}/${name}.json`).find((path) => existsSync(path));
    return file ? [caseOf(file, poolFileOf(poolName))] : [];
  });
  const chosen = (given ?? standard).filter(({ name }) => only?.test(name) ?? true);
  return lookalike ? chosen.flatMap((the) => lookalike.map((seed) => lookalikeCase(the, seed))) : chosen;
}

function lookalikeCase(the: Case, seed: string): Case {
  if (!/^\d+$/.test(seed)) throw new Error(`--lookalike: "${seed}" is no seed. Give whole numbers, such as 1 2 3.`);
  const items = lookalikeOf(objectsIn(the.workloadFile), Number(seed));
  const workloadFile = fromHere(`../.cache/bench/${stemOf(the.workloadFile)}-${seed}.json`);
  mkdirSync(dirname(workloadFile), { recursive: true });
  writeFileSync(workloadFile, JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  const baseline = { bound: boundOf([...objectsIn(the.poolFile), ...items]) };
  return { ...the, name: `${the.name} #${seed}`, workloadFile, baseline };
}

export function objectsIn(file: string): KubeObject[] {
  const text = readFileSync(file, 'utf8');
  const documents = file.endsWith('.json') ? [JSON.parse(text)] : parseAllDocuments(text).map((each) => each.toJS());
  return documents.filter(Boolean).flatMap((document) => document.items ?? [document]);
}

/** A mean is held to its limit only over all the standard workloads. */
export const isWhole = ({ only, workload, lookalike }: BenchOptions): boolean => !only && !workload && !lookalike;
