import { billOf, totalOf } from '../../shared/decisions/bill.ts';
import { playForward } from '../../shared/decisions/play-forward/play-forward.ts';
import { offlineMarket } from '../../shared/model/catalog/offline-market.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { KIND, type KubeObject } from '../../shared/model/kinds.ts';
import { viewOf, withWorkloadPods } from '../../shared/model/kubernetes/index.ts';
import { isDaemon, podKey } from '../../shared/model/pod.ts';
import { sumBy } from '../../shared/model/ranking.ts';
import { DEFAULT_SETTINGS as settings } from '../../shared/model/settings.ts';
import { HOUR_MS } from '../../shared/model/time.ts';
import { type Case, casesOf, objectsIn } from '../cases.ts';
import { afterScaleUp } from '../scale-up.ts';
import { EAGER, settle } from '../settle.ts';
import { solve } from '../solve.ts';
import { type BenchOptions, type Figures, geometricMean, printTable } from '../suite.ts';

interface Outcome {
  readonly pricePerHour: number;
  readonly evictions: number;
  readonly atRest: boolean;
}

interface Run extends Case {
  readonly before: number;
  readonly settled: Outcome;
  readonly halved: Outcome;
  /** A plan from nothing for the half that is left. */
  readonly fresh: number;
}

const withSpec = (object: KubeObject, spec: object): KubeObject => ({
  ...object,
  spec: { ...Object(object.spec), ...spec },
});

const eagerPool = ({ poolFile }: Case): KubeObject[] =>
  objectsIn(poolFile).map((each) => (each.kind === KIND.nodePool.kind ? withSpec(each, { disruption: EAGER }) : each));

/** Odd counts round up and down in turn. */
function halved({ workloadFile }: Case): KubeObject[] {
  let odd = 0;
  return objectsIn(workloadFile).map((each) => {
    const { replicas } = Object(each.spec);
    return replicas === undefined
      ? each
      : withSpec(each, { replicas: Math.floor(replicas / 2) + (replicas % 2 && ++odd % 2) });
  });
}

const freshPrice = (the: Case): number => totalOf(solve([...eagerPool(the), ...halved(the)]).schedule.launch);

/** Joiner's own model of kube-scheduler stands in for the real one, so this is for tuning and flatters the result. */
function onPaper(the: Case): Run {
  const objects = [...eagerPool(the), ...objectsIn(the.workloadFile)];
  const { market } = offlineMarket(objects, settings);
  const priceOf = (view: ClusterView) => totalOf(billOf(view, market));
  function played(start: ClusterView, hour: number) {
    const { view, moves, atRest } = playForward(start, market, { now: hour * HOUR_MS, settings });
    return { view, atRest, pricePerHour: priceOf(view), evictions: sumBy(moves, ({ evictions }) => evictions) };
  }
  const up = playForward(withWorkloadPods(viewOf(objects, 0)), market, { now: HOUR_MS, settings, maxPasses: 1 }).view;
  const settled = played(up, 2);
  const staying = new Set(withWorkloadPods(viewOf(halved(the), 0)).pods.map(podKey));
  const pods = settled.view.pods.filter((pod) => isDaemon(pod) || staying.has(podKey(pod)));
  return { ...the, before: priceOf(up), settled, halved: played({ ...settled.view, pods }, 4), fresh: freshPrice(the) };
}

const live = (the: Case): Promise<Run> =>
  afterScaleUp(the, async (scaledUp) => {
    const { world, census } = scaledUp;
    const before = census().pricePerHour;
    const settled = await settle(scaledUp, () => world.apply(eagerPool(the)));
    console.error(`${the.name}: from $${before.toFixed(3)} an hour to ${JSON.stringify(settled)}`);
    const half = await settle(scaledUp, () => world.apply(halved(the)));
    console.error(`${the.name}: halved, ${JSON.stringify(half)}`);
    return { ...the, before, settled, halved: half, fresh: freshPrice(the) };
  });

const ratioOf = ({ settled, baseline }: Run): number => settled.pricePerHour / (baseline?.settled ?? Number.NaN);
const show = (value = Number.NaN, digits = 3): string => (Number.isNaN(value) ? '-' : value.toFixed(digits));

function print(title: string, runs: readonly Run[]): void {
  printTable(
    title,
    [
      'Workload',
      'Before',
      'Settled',
      'Karpenter',
      '÷ Karpenter',
      'Evictions',
      'Karpenter',
      'Halved ÷ fresh',
      'Evictions',
    ],
    runs.map((run) => [
      run.settled.atRest && run.halved.atRest ? run.name : `${run.name} (not at rest)`,
      ...[run.before, run.settled.pricePerHour, run.baseline?.settled, ratioOf(run)].map((value) => show(value)),
      ...[run.settled.evictions, run.baseline?.evictions].map((count) => show(count, 0)),
      ...[show(run.halved.pricePerHour / run.fresh), show(run.halved.evictions, 0)],
    ]),
  );
}

function figuresOf(runs: readonly Run[], isWhole: boolean): Figures {
  const figures: Record<string, number> = {
    'halved ÷ a fresh plan: worst': Math.max(...runs.map(({ halved, fresh }) => halved.pricePerHour / fresh)),
    'settled bill: runs not at rest': runs.filter(({ settled, halved }) => !settled.atRest || !halved.atRest).length,
  };
  for (const isCapped of [false, true]) {
    const title = isCapped ? 'settled bill, capped' : 'settled bill';
    const own = runs.filter((run) => run.isCapped === isCapped && run.baseline);
    if (own.length === 0) continue;
    const mean = geometricMean(own.map(ratioOf));
    const [ours, theirs] = [
      sumBy(own, (run) => run.settled.evictions),
      sumBy(own, (run) => run.baseline?.evictions ?? 0),
    ];
    console.log(`${title}: ${show(mean)} of Karpenter's over ${own.length}, for ${ours} evictions against ${theirs}.`);
    figures[`${title}: worst`] = Math.max(...own.map(ratioOf));
    if (isWhole) Object.assign(figures, { [`${title}: geometric mean`]: mean, [`${title}: evictions`]: ours / theirs });
  }
  return figures;
}

export async function run(options: BenchOptions): Promise<Figures> {
  // Karpenter never finished the largest workload, so there is nothing to set it against.
  const cases = casesOf(options).filter(({ baseline }) => !baseline || baseline.settled !== undefined);
  const runs: Run[] = [];
  for (const the of cases) runs.push(options.live ? await live(the) : onPaper(the));
  print(`The bill after consolidation, ${options.live ? 'under the real kube-scheduler' : 'on paper'}`, runs);
  const figures = figuresOf(runs, !options.only && !options.workload);
  return options.live ? figures : {};
}
