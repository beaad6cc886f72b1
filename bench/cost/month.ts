import { synthesize } from '../../sandbox/live/stack/synthesize.ts';
import { simulate, type World } from '../../sandbox/memory/world.ts';
import { MAX_CLUSTERS_A_RELAY, relayMemoryFor } from '../../shared/config/relay-size.ts';
import { once } from '../../shared/model/memo.ts';
import { sumBy } from '../../shared/model/ranking.ts';
import { DAY_MS, SECOND_MS } from '../../shared/model/time.ts';
import { VIEWED_KINDS } from '../../shared/view/reader.ts';
import { daemonSet, deployment, nodePool } from '../../test/builders/index.ts';
import { busyDay } from '../busy-day.ts';
import { type Bill, type Fixtures, fixedBill, natTrafficOf, usageBill } from './bill.ts';
import { combine, dailyUsage, type Usage } from './usage.ts';

const QUIET_CLUSTER = [
  nodePool('general'),
  daemonSet('agent'),
  deployment('web', { replicas: 3, cpu: '3', onePer: 'kubernetes.io/hostname' }),
];

/** With their ReplicaSets and pods, and the nodes that those need, just over 5,000 objects. */
const USUAL_CLUSTER = [
  nodePool('general'),
  daemonSet('agent'),
  ...Array.from({ length: 200 }, (_, index) =>
    deployment(`app-${index}`, {
      namespace: `team-${index % 20}`,
      replicas: 23,
      cpu: ['100m', '250m'][index % 2],
      memory: '512Mi',
    }),
  ),
];

const WORLD = { instanceTypes: 'all' } as const;

/** For consolidation to have had its say about new nodes, and the cluster to have been at rest since. */
const SETTLING_MINUTES = 80;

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

async function quietDay(world: World, hours: number): Promise<Usage> {
  await world.settle();
  await world.advance({ minutes: SETTLING_MINUTES });
  return dailyUsage(world, () => world.advance({ hours }));
}

const monthOf = (day: Usage, fixed: Bill = {}): Month => ({
  bill: { ...usageBill(day), ...fixed },
  natTraffic: natTrafficOf(day),
});

/** One cluster of three nodes where nothing happens. */
export const idleMonth = async (hours: number): Promise<Month> =>
  monthOf(await quietDay(simulate(QUIET_CLUSTER, WORLD), hours), fixedBill(await fixturesInTemplate()));

/** What a fleet pays for one more cluster of 5,000 objects where nothing happens. */
export async function furtherMonth(hours: number): Promise<Month & { objects: number }> {
  // A lone cluster's ticks send no wakes, so the fleet starts at two.
  const world = simulate(QUIET_CLUSTER, WORLD);
  world.addCluster('second', QUIET_CLUSTER);
  const without = await quietDay(world, hours);
  const further = world.addCluster('further', USUAL_CLUSTER);
  const each = combine(await quietDay(world, hours), without, (more, less) => more - less);

  // These three share a relay. A fleet needs more of them, and larger, so each cluster is charged its share of a full one.
  const relayGb = relayMemoryFor(MAX_CLUSTERS_A_RELAY) / MAX_CLUSTERS_A_RELAY / 1024;
  const objects = sumBy(further.store.tables, (table) =>
    VIEWED_KINDS.some(({ kind }) => kind === table.resource.kind) ? table.list().length : 0,
  );
  return {
    ...monthOf({ ...each, metricHours: each.clusterMetricHours, relayGbSeconds: (relayGb * DAY_MS) / SECOND_MS }),
    objects,
  };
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
