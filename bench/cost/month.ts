import { synthesize } from '../../sandbox/live/stack/synthesize.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { MAX_CLUSTERS_A_RELAY } from '../../shared/config/relay-size.ts';
import { once } from '../../shared/model/memo.ts';
import { daemonSet, deployment, nodePool } from '../../test/builders/index.ts';
import { busyDay } from '../busy-day.ts';
import { type Bill, type Fixtures, fixedBill, natTrafficOf, usageBill } from './bill.ts';
import { combine, dailyUsage, type Usage } from './usage.ts';

const QUIET_CLUSTER = [
  nodePool('general'),
  daemonSet('agent'),
  deployment('web', { replicas: 3, cpu: '3', onePer: 'kubernetes.io/hostname' }),
];

const WORLD = { instanceTypes: 'all' } as const;

export interface Month {
  readonly bill: Bill;
  readonly natTraffic: number;
}

const fixturesInTemplate = once(async (): Promise<Fixtures> => {
  const stacks = await synthesize({ account: '111111111111', region: 'us-east-1', clusters: [{ name: 'sandbox' }] });
  const ofType = (type: string) =>
    stacks.flatMap(({ resources }) => Object.values(resources)).filter(({ Type }) => Type === type);
  // An alarm on an expression is billed for each metric in it.
  const metricsIn = (queries: unknown) =>
    Array.isArray(queries) ? queries.filter((query) => query.MetricStat).length : 1;
  const alarmMetrics = ofType('AWS::CloudWatch::Alarm').reduce(
    (sum, { Properties }) => sum + metricsIn(Properties.Metrics),
    0,
  );
  return { alarmMetrics, dashboards: ofType('AWS::CloudWatch::Dashboard').length };
});

async function quietDay(clusters: number, hours: number): Promise<Usage> {
  const world = simulate(QUIET_CLUSTER, WORLD);
  for (let index = 1; index < clusters; index++) world.addCluster(`quiet-${index}`, QUIET_CLUSTER);
  await world.settle();
  await world.advance({ minutes: 5 });
  return dailyUsage(world, () => world.advance({ hours }));
}

const monthOf = (day: Usage, fixed: Bill = {}): Month => ({
  bill: { ...usageBill(day), ...fixed },
  natTraffic: natTrafficOf(day),
});

/** One cluster of three nodes where nothing happens, and what each more such cluster adds. */
export async function quietMonths(hours: number): Promise<{ idle: Month; further: Month }> {
  const [one, two] = [await quietDay(1, hours), await quietDay(2, hours)];
  const each = combine(two, one, (more, less) => more - less);
  // These share a relay. Many would need more relays, so each is charged its share of one.
  const further = monthOf({ ...each, relayGbSeconds: one.relayGbSeconds / MAX_CLUSTERS_A_RELAY });
  return { idle: monthOf(one, fixedBill(await fixturesInTemplate())), further };
}

export async function busyMonth(hours: number): Promise<Month & { nodes: number }> {
  const { objects, play } = busyDay();
  const world = simulate(objects, WORLD);
  await world.settle();
  let nodeHours = 0;
  const onHour = () => {
    nodeHours += world.nodes.length;
  };
  const day = await dailyUsage(world, () => play(world, { hours, onHour }));
  return { ...monthOf(day, fixedBill(await fixturesInTemplate())), nodes: nodeHours / hours };
}
