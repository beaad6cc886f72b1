import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { podKey } from '../../shared/model/pod.ts';
import { sumBy } from '../../shared/model/ranking.ts';
import { checkPlan } from '../../test/checker/check-plan.ts';
import { type Case, casesOf, isWhole, objectsIn } from '../cases.ts';
import { type LiveBill, liveBillFigures, liveBillOf } from '../live-bill.ts';
import { afterScaleUp } from '../scale-up.ts';
import { solve } from '../solve.ts';
import { type BenchOptions, type Figures, median, printTable, show } from '../suite.ts';

const TIMED_RUNS = 3;
/** More pods than this take a two-core control plane too long to run. */
const MOST_LIVE_PODS = 5000;

function coldSolveSeconds({ poolFile, workloadFile }: Case): number {
  const program = [fileURLToPath(new URL('../solve.ts', import.meta.url)), poolFile, workloadFile];
  return median(
    Array.from({ length: TIMED_RUNS }, () => Number(execFileSync(process.execPath, program).toString()) / 1000),
  );
}

function measure(the: Case) {
  const objects = [the.poolFile, the.workloadFile].flatMap(objectsIn);
  const { schedule, market, solveMs } = solve(objects);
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
    // A time that is set against Karpenter's is that of a new process.
    seconds: the.baseline?.solveSeconds ? coldSolveSeconds(the) : solveMs / 1000,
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

async function liveFigures(results: readonly Measured[], isAll: boolean): Promise<Figures> {
  const runs: LiveBill[] = [];
  for (const the of results.filter(({ pods, unplaced }) => pods <= MOST_LIVE_PODS && unplaced === 0)) {
    runs.push(await afterScaleUp(the, (scaledUp) => liveBillOf(the, scaledUp)));
  }
  return liveBillFigures(runs, isAll);
}

export async function run(options: BenchOptions): Promise<Figures> {
  const results = casesOf(options).map(measure);
  const figures = planFigures(results);
  return options.live ? { ...figures, ...(await liveFigures(results, isWhole(options))) } : figures;
}
