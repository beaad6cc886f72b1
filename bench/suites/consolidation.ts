import { lookAhead } from '../../cli/plan/decide/look-ahead.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { KIND, type KubeObject } from '../../shared/model/kinds.ts';
import { withWorkloadPods } from '../../shared/model/kubernetes/workload-pods.ts';
import { isDaemon, type Pod } from '../../shared/model/pod.ts';
import { seededRandom, shuffled } from '../../shared/model/random.ts';
import { sumBy } from '../../shared/model/ranking.ts';
import { DEFAULT_SETTINGS as settings } from '../../shared/model/settings.ts';
import { HOUR_MS } from '../../shared/model/time.ts';
import { offlineMarket } from '../../shared/providers/ec2/catalog/offline-market.ts';
import { billOf, totalOf } from '../../shared/status/bill.ts';
import { viewOf } from '../../shared/view/reader.ts';
import { type Case, casesOf, isWhole, objectsIn } from '../cases.ts';
import { type LiveBill, liveBillFigures, liveBillOf } from '../live-bill.ts';
import { afterScaleUp } from '../scale-up.ts';
import { EAGER, settle } from '../settle.ts';
import { solve } from '../solve.ts';
import { type BenchOptions, type Figures, geometricMean, printTable, show } from '../suite.ts';

interface Outcome {
  readonly pricePerHour: number;
  readonly evictions: number;
  readonly atRest: boolean;
}

interface Run extends Case {
  readonly before: number;
  readonly settled: Outcome;
  readonly halved?: Outcome;
  /** A plan from nothing for the half that is left. */
  readonly fresh: number;
  readonly liveBill?: LiveBill;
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

/** As a ReplicaSet scales down: first from the nodes that have most of its pods. */
function scaledTo(view: ClusterView, workload: readonly KubeObject[]): ClusterView {
  const byOwner = (pods: readonly Pod[]) => Map.groupBy(pods, ({ owner }) => owner?.name);
  const scaled = withWorkloadPods(viewOf(workload, 0));
  const wanted = byOwner(scaled.pods);
  const staying = [...byOwner(view.pods)].flatMap(([owner, pods]) => {
    const byNode = shuffled([...Map.groupBy(pods, ({ nodeName }) => nodeName).values()], seededRandom(pods.length + 1));
    const loneliestFirst = byNode.sort((a, b) => a.length - b.length).flat();
    return pods.some(isDaemon) ? pods : loneliestFirst.slice(0, wanted.get(owner)?.length ?? 0);
  });
  return { ...view, workloads: scaled.workloads, pods: staying };
}

/** Joiner's own model of kube-scheduler stands in for the real one, so this is for tuning and flatters the result. */
function onPaper(the: Case, halving: boolean): Run {
  const objects = [...eagerPool(the), ...objectsIn(the.workloadFile)];
  const { market } = offlineMarket(objects, settings);
  const priceOf = (view: ClusterView) => totalOf(billOf(view, market));
  function played(start: ClusterView, hour: number) {
    const { view, moves, atRest } = lookAhead(start, market, { now: hour * HOUR_MS, settings });
    return { view, atRest, pricePerHour: priceOf(view), evictions: sumBy(moves, ({ evictions }) => evictions) };
  }
  const up = lookAhead(withWorkloadPods(viewOf(objects, 0)), market, { now: HOUR_MS, settings, maxPasses: 1 }).view;
  const settled = played(up, 2);
  const half = halving ? played(scaledTo(settled.view, halved(the)), 4) : undefined;
  console.error(`${the.name}: settled at $${show(settled.pricePerHour)} an hour.`);
  return { ...the, before: priceOf(up), settled, halved: half, fresh: freshPrice(the) };
}

const live = (the: Case, halving: boolean): Promise<Run> =>
  afterScaleUp(the, async (scaledUp) => {
    const { world } = scaledUp;
    const liveBill = liveBillOf(the, scaledUp);
    const settled = await settle(scaledUp, () => world.apply(eagerPool(the)));
    console.error(`${the.name}: settled, ${JSON.stringify(settled)}`);
    const half = halving ? await settle(scaledUp, () => world.apply(halved(the))) : undefined;
    if (half) console.error(`${the.name}: halved, ${JSON.stringify(half)}`);
    return { ...the, before: liveBill.pricePerHour, liveBill, settled, halved: half, fresh: freshPrice(the) };
  });

const ratioOf = ({ settled, baseline }: Run): number => settled.pricePerHour / (baseline?.settled ?? Number.NaN);
const overFresh = ({ halved, fresh }: Run): number => (halved?.pricePerHour ?? Number.NaN) / fresh;
const isAtRest = ({ settled, halved }: Run): boolean => settled.atRest && halved?.atRest !== false;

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
      isAtRest(run) ? run.name : `${run.name} (not at rest)`,
      ...[run.before, run.settled.pricePerHour, run.baseline?.settled, ratioOf(run)].map((value) => show(value)),
      ...[run.settled.evictions, run.baseline?.evictions].map((count) => show(count, 0)),
      ...[show(overFresh(run)), show(run.halved?.evictions, 0)],
    ]),
  );
}

function restFigures(runs: readonly Run[]): Figures {
  const halves = runs.filter(({ halved }) => halved).map(overFresh);
  return {
    ...(halves.length > 0 && { 'halved ÷ a fresh plan: worst': Math.max(...halves) }),
    'settled bill: runs not at rest': runs.filter((run) => !isAtRest(run)).length,
  };
}

function againstKarpenter(runs: readonly Run[], isAll: boolean): Figures {
  const figures: Record<string, number> = {};
  for (const isCapped of [false, true]) {
    const title = isCapped ? 'settled bill, capped' : 'settled bill';
    const own = runs.filter((run) => run.isCapped === isCapped && run.baseline?.settled);
    if (own.length === 0) continue;
    const mean = geometricMean(own.map(ratioOf));
    const [ours, theirs] = [
      sumBy(own, (run) => run.settled.evictions),
      sumBy(own, (run) => run.baseline?.evictions ?? 0),
    ];
    console.log(`${title}: ${show(mean)} of Karpenter's over ${own.length}, for ${ours} evictions against ${theirs}.`);
    figures[`${title}: worst`] = Math.max(...own.map(ratioOf));
    if (isAll) Object.assign(figures, { [`${title}: geometric mean`]: mean, [`${title}: evictions`]: ours / theirs });
  }
  return figures;
}

export async function run(options: BenchOptions): Promise<Figures> {
  // Karpenter never finished the largest workload, so there is nothing to set it against.
  const cases = casesOf(options).filter(({ name }) => !name.startsWith('services-20000'));
  const { halving = true } = options;
  const runs: Run[] = [];
  for (const the of cases) runs.push(options.live ? await live(the, halving) : onPaper(the, halving));
  print(`The bill after consolidation, ${options.live ? 'under the real kube-scheduler' : 'on paper'}`, runs);
  if (!options.live) return restFigures(runs);
  const liveBills = runs.flatMap(({ liveBill }) => liveBill ?? []);
  return {
    ...restFigures(runs),
    ...againstKarpenter(runs, isWhole(options)),
    ...liveBillFigures(liveBills, isWhole(options)),
  };
}
