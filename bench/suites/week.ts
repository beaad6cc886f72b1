import { existsSync } from 'node:fs';
import type { KubeObject } from '../../shared/model/kinds.ts';
import { sumBy } from '../../shared/model/ranking.ts';
import { CLAIM_ANNOTATION } from '../../shared/model/records/claims.ts';
import { HOUR_MS, SECOND_MS } from '../../shared/model/time.ts';
import { totalOf } from '../../shared/status/bill.ts';
import { freshPlan, marketOf } from '../fresh-plan.ts';
import { startMeter } from '../meter.ts';
import { type BenchOptions, type Figures, isChosen, printTable, show } from '../suite.ts';
import { hourlyBills, paidIn, replayOf } from '../week/replay.ts';
import { type Service, TRACES, TRACES_FOLDER } from '../week/traces.ts';

const REPLACED_WITHIN_MS = 2 * SECOND_MS;

async function measure(services: readonly Service[], hours: number) {
  const { world, play } = replayOf(services);
  const market = marketOf(world);
  const meter = startMeter(world.ec2, () => world.now);
  // By pod: whether it was evicted for price.
  const forPrice = new Map<unknown, boolean>();
  world.store.pods.onChange(({ object }) => {
    meter.see(object as unknown as KubeObject);
    if (!object.metadata.deletionTimestamp || forPrice.has(object.metadata.uid)) return;
    const claim = world.claims.find(({ status }) => status?.nodeName === object.spec.nodeName);
    forPrice.set(
      object.metadata.uid,
      claim?.metadata.annotations?.[CLAIM_ANNOTATION.removal]?.includes('"Underutilized"') ?? false,
    );
  });
  let [fresh, pods] = [0, 0];
  await play(hours, () => {
    fresh += totalOf(freshPlan(world, market));
    pods += world.pods.length / hours;
  });
  const moved = meter.evicted.filter(({ pod }) => forPrice.get(pod.metadata.uid));
  const appOf = ({ metadata }: KubeObject) => Object(metadata.labels).app;
  const twice = moved.filter(({ pod, at }) =>
    moved.some(
      (earlier) =>
        earlier.at < at &&
        at - earlier.at < HOUR_MS &&
        appOf(earlier.pod) === appOf(pod) &&
        Math.abs(Date.parse(String(pod.metadata.creationTimestamp)) - earlier.at) < REPLACED_WITHIN_MS,
    ),
  );
  return {
    ...meter.read(),
    bill: sumBy(hourlyBills(world, hours), paidIn),
    fresh,
    pods,
    moved: moved.length,
    twice: twice.length,
  };
}

export async function run(options: BenchOptions): Promise<Figures> {
  if (!existsSync(TRACES_FOLDER)) {
    console.log('\nNo traces are beside the checkout, so week is left out.');
    return {};
  }
  const { hours = 168 } = options;
  const figures: Record<string, number> = {};
  const rows: string[][] = [];
  for (const [name, servicesOf] of Object.entries(TRACES).filter(([each]) => isChosen(options, each))) {
    const { bill, fresh, pods, moved, twice, nodesBought, wait } = await measure(servicesOf(), hours);
    rows.push([
      name,
      show(pods, 0),
      show(bill, 0),
      show(bill / fresh),
      ...[moved, twice, nodesBought].map(String),
      show(wait.mean, 0),
      show(wait.p99, 0),
    ]);
    figures[`week: bill ÷ fresh plans #${name}`] = bill / fresh;
    figures[`week: evictions for each pod #${name}`] = moved / pods;
    figures[`week: pods moved twice in an hour #${name}`] = twice;
  }
  const header = [
    'Trace',
    'Mean pods',
    'Bill',
    '÷ fresh',
    'Evicted for price',
    'Twice in an hour',
    'Nodes bought',
    'Mean wait',
    '99th percentile',
  ];
  printTable(`${hours} hours of each trace, against a fresh plan for each hour`, header, rows);
  return figures;
}
