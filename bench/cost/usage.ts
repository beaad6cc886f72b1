import type { World } from '../../sandbox/memory/world.ts';
import { DAY_MS, HOUR_MS, SECOND_MS } from '../../shared/model/time.ts';
import { CLUSTER_DIMENSION, METRIC_DIMENSION } from '../../shared/platform/telemetry.ts';

/** Lambda gives a whole core at this size, and a fraction below it. So CPU costs the same at any size. */
const ONE_CORE_GB = 1769 / 1024;
/** The START, END and REPORT lines that Lambda adds to the log. */
const PLATFORM_LOG_BYTES = 400;

/** All that AWS would meter. */
export interface Usage {
  readonly invocations: number;
  readonly relayGbSeconds: number;
  /** The other functions' time on the virtual clock, which is their waiting for calls. */
  readonly waitingGbSeconds: number;
  /** The whole process's CPU time, so the stand-ins' too. */
  readonly computingGbSeconds: number;
  readonly messages: number;
  readonly tableReadUnits: number;
  readonly tableWriteUnits: number;
  readonly bucketReads: number;
  readonly bucketWrites: number;
  /** Kept for days, such as snapshots. */
  readonly bucketBytes: number;
  readonly historyBytes: number;
  readonly ledgerBytes: number;
  readonly events: number;
  readonly logBytes: number;
  /** CloudWatch bills a metric for each hour in which it gets data. */
  readonly metricHours: number;
  /** Those of them that name a cluster. The rest are the deployment's, however many it has. */
  readonly clusterMetricHours: number;
  /** Both ways and uncompressed, less what goes to S3 and DynamoDB, whose gateway endpoints are free. */
  readonly networkBytes: number;
}

const sum = (amounts: readonly number[]): number => amounts.reduce((total, amount) => total + amount, 0);

interface MetricLine extends Record<string, unknown> {
  readonly _aws: { Timestamp: number; CloudWatchMetrics: { Metrics: unknown; Dimensions: string[][] }[] };
}

function metricHoursIn(logs: readonly string[], dimension: string): number {
  const measured = logs
    .filter((line) => line.includes('"CloudWatchMetrics"'))
    .map((line): MetricLine => JSON.parse(line));
  const hours = measured.flatMap((line) =>
    line._aws.CloudWatchMetrics.flatMap(({ Metrics, Dimensions }) =>
      Dimensions.filter((names) => names.includes(dimension)).map((names) =>
        JSON.stringify([Math.floor(line._aws.Timestamp / HOUR_MS), Metrics, names.map((name) => line[name])]),
      ),
    ),
  );
  return new Set(hours).size;
}

function usageSoFar(world: World): Usage {
  const { hub, invocations, now } = world;
  const gbSeconds = (isRelay: boolean) =>
    sum(
      invocations
        .filter(({ functionName }) => (functionName === 'relay') === isRelay)
        .map(
          ({ memoryMb, startedAt, endedAt = now, initMs }) =>
            ((endedAt - startedAt + initMs) / SECOND_MS) * (memoryMb / 1024),
        ),
    );
  const { user, system } = process.cpuUsage();
  const bytesIn = (folder: RegExp) =>
    sum([...hub.bucket.objects].map(([path, { length }]) => (folder.test(path) ? length : 0)));
  const metered = [...hub.network.bytes].filter(([service]) => service !== 's3' && service !== 'dynamodb');
  return {
    invocations: invocations.length,
    relayGbSeconds: gbSeconds(true),
    waitingGbSeconds: gbSeconds(false),
    computingGbSeconds: ((user + system) / 1e6) * ONE_CORE_GB,
    messages: sum(invocations.map(({ messages }) => messages.length)),
    tableReadUnits: hub.table.units.read,
    tableWriteUnits: hub.table.units.write,
    bucketReads: world.calls('s3:GetObject').length,
    // A list costs as much as a write.
    bucketWrites: world.calls('s3:PutObject').length + world.calls('s3:List*').length,
    bucketBytes: bytesIn(/^\/joiner\/(?!history|ledger)/),
    historyBytes: bytesIn(/^\/joiner\/history/),
    ledgerBytes: bytesIn(/^\/joiner\/ledger/),
    events: hub.reports.length,
    logBytes: sum(hub.logs.map(({ length }) => length)) + invocations.length * PLATFORM_LOG_BYTES,
    metricHours: metricHoursIn(hub.logs, METRIC_DIMENSION),
    clusterMetricHours: metricHoursIn(hub.logs, CLUSTER_DIMENSION),
    networkBytes: sum(metered.map(([, bytes]) => bytes)),
  };
}

export function combine(a: Usage, b: Usage, how: (a: number, b: number) => number): Usage {
  const combined = { ...a };
  for (const name of Object.keys(a) as (keyof Usage)[]) combined[name] = how(a[name], b[name]);
  return combined;
}

/** What is used while `play` runs, scaled to one day of the world's time. */
export async function dailyUsage(world: World, play: () => Promise<void>): Promise<Usage> {
  const [before, from] = [usageSoFar(world), world.now];
  await play();
  return combine(usageSoFar(world), before, (after, earlier) => ((after - earlier) * DAY_MS) / (world.now - from));
}
