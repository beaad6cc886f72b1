import { setTimeout } from 'node:timers/promises';
import type { Census } from '../../sandbox/demo/census.ts';
import { censusOf } from '../../sandbox/demo/live-stage.ts';
import { follow } from '../../sandbox/follow.ts';
import { type Sandbox, startSandbox } from '../../sandbox/live/sandbox.ts';
import { KIND, type KubeObject } from '../../shared/model/kinds.ts';
import { valueAt } from '../../shared/model/kubernetes/parse.ts';
import { LABEL } from '../../shared/model/labels.ts';
import type { EpochMs } from '../../shared/model/time.ts';
import { systemClock } from '../../shared/platform/clock.ts';
import { deployment, ec2NodeClass, nodePool, pod } from '../../test/builders/index.ts';
import { solve } from '../solve.ts';
import { addedByStretchMs } from '../stretch.ts';
import { type BenchOptions, type Figures, isChosen, median, printTable } from '../suite.ts';

const WARM_UPS = 2;
const TRIALS = 7;
const REPLICAS = 1000;
const BURST = '1,000 replicas to their last launch';
/** Longer than a batch and than the wakes that trail it, so that no trial joins the one before. */
const REST_MS = 2500;
const PATIENCE = { withinMs: 300_000, everyMs: 20 };

const REQUIREMENTS = [
  { key: LABEL.arch, operator: 'In', values: ['amd64'] },
  { key: 'karpenter.k8s.aws/instance-category', operator: 'In', values: ['c', 'm', 'r'] },
  { key: 'karpenter.k8s.aws/instance-generation', operator: 'Gt', values: ['2'] },
];

const poolOf = (name: string, capacityType: string): KubeObject =>
  nodePool(name, { requirements: REQUIREMENTS, capacityTypes: [capacityType], consolidateAfter: 'Never' });

interface Rig {
  readonly sandbox: Sandbox;
  readonly census: () => Census;
  /** When each claim was first seen with its machine, oldest first. */
  readonly launchedAt: ReadonlyMap<string, EpochMs>;
}

interface Timing {
  readonly measuredMs: number;
  readonly stretchedMs: number;
}

function watchLaunches({ transport, stopped: signal }: Sandbox): Rig['launchedAt'] {
  const launchedAt = new Map<string, EpochMs>();
  const claims = follow({ transport, clock: systemClock, signal }, KIND.nodeClaim, (name) => {
    if (valueAt(claims.get(name), ['status', 'providerID']) && !launchedAt.has(name)) launchedAt.set(name, Date.now());
  });
  return launchedAt;
}

/** What the functions between a cause and a launch would lose, so far, to their share of a core. */
async function stretchSoFarMs({ hub }: Sandbox): Promise<number> {
  let totalMs = 0;
  for (const name of ['relay', 'interrupt', 'provision', 'launch']) {
    const hosted = hub.functions.get(`joiner-${name}`);
    if (hosted) totalMs += addedByStretchMs(await hosted.cpuMs(), hosted.config.memoryMb);
  }
  return totalMs;
}

/** Starts from rest. `endedAt` gives the time of the effect once there is one. */
async function time(rig: Rig, cause: () => unknown, endedAt: () => EpochMs | undefined): Promise<Timing> {
  const { sandbox } = rig;
  const stretchBeforeMs = await stretchSoFarMs(sandbox);
  const startedAt = Date.now();
  await cause();
  const measuredMs = (await sandbox.until('a launch', endedAt, PATIENCE)) - startedAt;
  return { measuredMs, stretchedMs: measuredMs + (await stretchSoFarMs(sandbox)) - stretchBeforeMs };
}

async function rest({ sandbox, census }: Rig): Promise<void> {
  await sandbox.until(
    'every pod to run',
    () => {
      const { waiting, claims, initializedClaims, machines } = census();
      return waiting === 0 && claims === initializedClaims && claims === machines;
    },
    { ...PATIENCE, everyMs: 200 },
  );
  await setTimeout(REST_MS);
}

async function medianOf(rig: Rig, trial: (index: number) => Promise<Timing>): Promise<Timing> {
  const timings: Timing[] = [];
  for (let index = 0; index < WARM_UPS + TRIALS; index++) {
    timings.push(await trial(index));
    await rest(rig);
  }
  const medianMs = (key: keyof Timing) => median(timings.slice(WARM_UPS).map((timing) => timing[key]));
  return { measuredMs: medianMs('measuredMs'), stretchedMs: medianMs('stretchedMs') };
}

/** Each pod wants the same host port, so each needs a node of its own. */
const LONER = { cpu: '1', hostPort: 8080, nodeSelector: { [LABEL.nodePool]: 'single' } };

function podToLaunch(rig: Rig, create: () => unknown): Promise<Timing> {
  const before = rig.launchedAt.size;
  return time(rig, create, () => [...rig.launchedAt.values()][before]);
}

async function warningToFleet(rig: Rig): Promise<Timing> {
  const { ec2, kube } = rig.sandbox;
  if (ec2.alive.length === 0) {
    await podToLaunch(rig, () => kube.create(KIND.deployment, deployment('warned', LONER)));
    await rest(rig);
  }
  const before = ec2.everLaunched.length;
  const warn = () => ec2.reclaim(ec2.alive[0]?.id ?? '');
  return time(rig, warn, () => ec2.everLaunched[before]?.launchedAt);
}

/** The time is that of the last launch before every pod ran, so a plan that strands pods pays for it. */
async function scaleUp(rig: Rig): Promise<Timing & { priceRatio: number }> {
  const { sandbox, census } = rig;
  const options = { replicas: REPLICAS, cpu: '500m', memory: '1Gi', nodeSelector: { [LABEL.nodePool]: 'burst' } };
  const burst = deployment('burst', options);
  const bought = () => sandbox.ec2.alive.filter(({ tags }) => tags[LABEL.nodePool] === 'burst');
  const wanted = census().running + REPLICAS;
  const stretchAtLaunch: Promise<number>[] = [stretchSoFarMs(sandbox)];
  sandbox.ec2.onChange(({ state }) => state === 'pending' && stretchAtLaunch.push(stretchSoFarMs(sandbox)));

  const startedAt = Date.now();
  await sandbox.kube.create(KIND.deployment, burst);
  await sandbox.until('every replica to run', () => census().running === wanted, { ...PATIENCE, everyMs: 500 });

  const measuredMs = Math.max(...bought().map(({ launchedAt }) => launchedAt)) - startedAt;
  const [first = 0, last = 0] = await Promise.all([stretchAtLaunch[0], stretchAtLaunch.at(-1)]);
  const priceOf = (all: readonly { pricePerHour: number }[]) => all.reduce((sum, each) => sum + each.pricePerHour, 0);
  const { schedule } = solve([ec2NodeClass(), poolOf('burst', 'on-demand'), burst]);
  return {
    measuredMs,
    stretchedMs: measuredMs + last - first,
    priceRatio: priceOf(bought()) / priceOf(schedule.launch),
  };
}

export async function run(options: BenchOptions): Promise<Figures> {
  if (!options.live) return {};
  const sandbox = await startSandbox({ nodes: { registerMs: 500, readyMs: 100 } });
  try {
    const { kube } = sandbox;
    const rig = { sandbox, census: censusOf(sandbox, sandbox.stopped), launchedAt: watchLaunches(sandbox) };
    await sandbox.apply([ec2NodeClass(), poolOf('single', 'spot'), poolOf('burst', 'on-demand')]);
    await sandbox.until('the pools to be Ready', () => rig.census().readyPools === 2);

    const timings: Record<string, Timing> = {};
    const trials: Record<string, (index: number) => Promise<Timing>> = {
      'a Deployment to its launched claim': (index) =>
        podToLaunch(rig, () => kube.create(KIND.deployment, deployment(`web${index}`, LONER))),
      'a spot warning to CreateFleet': () => warningToFleet(rig),
      'a bare pod to its launched claim': (index) =>
        podToLaunch(rig, () => kube.create(KIND.pod, pod(`bare-${index}`, LONER))),
    };
    for (const [name, trial] of Object.entries(trials))
      if (isChosen(options, name)) timings[name] = await medianOf(rig, trial);
    const burst = isChosen(options, BURST) ? await scaleUp(rig) : undefined;
    if (burst) timings[BURST] = burst;

    printTable(
      `Seconds, with warm handlers (the median of ${TRIALS}, but one run of the last)`,
      ['From', 'Measured', 'Stretched'],
      Object.entries(timings).map(([name, each]) => [
        name,
        ...[each.measuredMs, each.stretchedMs].map((ms) => (ms / 1000).toFixed(2)),
      ]),
    );
    if (burst) console.log(`The replicas' nodes cost ${burst.priceRatio.toFixed(3)} times a plan made in one piece.`);
    const seconds = Object.entries(timings).map(([name, { measuredMs }]) => [`latency: ${name}`, measuredMs / 1000]);
    return {
      ...Object.fromEntries(seconds),
      ...(burst && { 'price of 1,000 replicas, over one plan': burst.priceRatio }),
    };
  } finally {
    await sandbox.stop();
  }
}
