import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { podKey } from '../../shared/model/pod.ts';
import { sumBy } from '../../shared/model/ranking.ts';
import { checkPlan } from '../../test/checker/check-plan.ts';
import { type Case, casesOf, objectsIn } from '../cases.ts';
import { afterScaleUp } from '../scale-up.ts';
import { solve } from '../solve.ts';
import { type BenchOptions, type Figures, geometricMean, median, printTable } from '../suite.ts';

const TIMED_RUNS = 3;
/** More pods than this take a two-core control plane too long to run. */
const MOST_LIVE_PODS = 5000;

const show = (value: number | undefined, digits = 3): string =>
  value === undefined || Number.isNaN(value) ? '-' : value.toFixed(digits);

function coldSolveSeconds({ poolFile, workloadFile }: Case): number {
  const program = [fileURLToPath(new URL('../solve.ts', import.meta.url)), poolFile, workloadFile];
  return median(
    Array.from({ length: TIMED_RUNS }, () => Number(execFileSync(process.execPath, program).toString()) / 1000),
  );
}

function measure(the: Case) {
  const objects = [the.poolFile, the.workloadFile].flatMap(objectsIn);
  const { schedule, market } = solve(objects);
  const faults = checkPlan(objects, market, {
    launch: schedule.launch.map((each) => ({ ...each, pods: each.pods.map(podKey) })),
    existing: schedule.existing.map((each) => ({ ...each, pods: each.pods.map(podKey) })),
    unschedulable: schedule.unschedulable.map(({ pod }) => ({ pod: podKey(pod) })),
  });
  for (const fault of faults.slice(0, 5)) console.log(`${the.name}: ${fault}`);
  return {
    ...the,
    pods: sumBy(schedule.launch, ({ pods }) => pods.length),
    nodes: schedule.launch.length,
    price: sumBy(schedule.launch, ({ pricePerHour }) => pricePerHour),
    unplaced: schedule.unschedulable.length,
    faults: faults.length,
    seconds: coldSolveSeconds(the),
  };
}

type Measured = ReturnType<typeof measure>;

function planFigures(results: readonly Measured[]): Figures {
  printTable(
    'The first plan, in dollars an hour',
    ['Workload', 'Nodes', 'Unplaced', 'Price', 'Bound', '÷ bound', 'Karpenter', 'Solve s', 'Karpenter s'],
    results.map(({ name, nodes, unplaced, price, seconds, baseline }) => [
      ...[
        name,
        String(nodes),
        String(unplaced),
        show(price),
        show(baseline?.bound),
        show(baseline && price / baseline.bound),
      ],
      ...[show(baseline?.firstPlan), show(seconds, 2), show(baseline?.solveSeconds, 2)],
    ]),
  );
  const figures: Record<string, number> = {
    'plan: pods without a place': sumBy(results, ({ unplaced }) => unplaced),
    'plan: faults that the checker found': sumBy(results, ({ faults }) => faults),
  };
  for (const { name, price, seconds, baseline } of results) {
    if (baseline) figures[`plan price: ${name}`] = price / baseline.bound;
    if (baseline?.solveSeconds) figures[`solve time: ${name}`] = seconds / baseline.solveSeconds;
  }
  const [small, large] = ['services-2000', 'services-20000'].map((wanted) =>
    results.find(({ name }) => name === wanted),
  );
  if (small && large) figures['solve time: growth for ten times the pods'] = large.seconds / small.seconds;
  return figures;
}

async function liveFigures(results: readonly Measured[], isWhole: boolean): Promise<Figures> {
  const runs = [];
  for (const the of results.filter(({ pods, unplaced }) => pods <= MOST_LIVE_PODS && unplaced === 0)) {
    const { pricePerHour, nodes } = await afterScaleUp(the, ({ census }) => census());
    runs.push({ ...the, bill: pricePerHour, nodes, ratio: pricePerHour / (the.baseline?.allRunning ?? Number.NaN) });
    console.error(`${the.name}: every pod runs, for $${show(pricePerHour)} an hour.`);
  }
  printTable(
    'The bill once every pod runs under the real kube-scheduler',
    ['Workload', 'Nodes', 'Bill', '÷ bound', 'Karpenter', '÷ Karpenter'],
    runs.map(({ name, nodes, bill, ratio, baseline }) => [
      ...[
        name,
        String(nodes),
        show(bill),
        show(baseline && bill / baseline.bound),
        show(baseline?.allRunning),
        show(ratio),
      ],
    ]),
  );
  const figures: Record<string, number> = {};
  for (const [title, isCapped] of [
    ['live bill', false],
    ['live bill, capped', true],
  ] as const) {
    const ratios = runs
      .filter((run) => run.isCapped === isCapped && !Number.isNaN(run.ratio))
      .map(({ ratio }) => ratio);
    if (ratios.length === 0) continue;
    console.log(`${title}: ${show(geometricMean(ratios))} of Karpenter's, as the geometric mean of ${ratios.length}.`);
    figures[`${title}: worst`] = Math.max(...ratios);
    if (isWhole) figures[`${title}: geometric mean`] = geometricMean(ratios);
  }
  return figures;
}

export async function run(options: BenchOptions): Promise<Figures> {
  const results = casesOf(options).map(measure);
  const figures = planFigures(results);
  return options.live ? { ...figures, ...(await liveFigures(results, !options.only && !options.workload)) } : figures;
}
