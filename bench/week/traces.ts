import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import { seededRandom, shuffled } from '../../shared/model/random.ts';
import { sumBy } from '../../shared/model/ranking.ts';
import { SECOND_MS, utcTimeOf } from '../../shared/model/time.ts';

/** The traces may not be redistributed, so they are read from beside the checkout. */
export const TRACES_FOLDER = fileURLToPath(new URL('../../../shared/data/traces', import.meta.url));
export const WEEK_SECONDS = 7 * 24 * 3600;
/** A trace is sampled until about this many pods run on average. */
const MEAN_PODS = 60;

export interface Service {
  readonly name: string;
  readonly requests: Readonly<Record<string, string>>;
  /** From the start of the week, in order. The first is at zero. */
  readonly replicas: readonly (readonly [atSeconds: number, count: number])[];
}

type Row = Readonly<Record<string, string>>;
const rowsOf = (name: string): Row[] =>
  parse(gunzipSync(readFileSync(`${TRACES_FOLDER}/${name}.csv.gz`)), { columns: true });

const meanOf = ({ replicas }: Service): number =>
  sumBy(replicas.entries(), ([index, [at, count]]) => count * ((replicas[index + 1]?.[0] ?? WEEK_SECONDS) - at)) /
  WEEK_SECONDS;

/** An empty time is outside the trace. Times are rounded to the minute. */
function replicasOf(rows: readonly Row[], from: number): Service['replicas'] {
  const timeOf = (text: string | undefined, otherwise: number) =>
    Math.max(0, 60 * Math.round(((text ? Number(text) : otherwise) - from) / 60));
  const lives = rows.map((row) => [timeOf(row.creation_time, 0), timeOf(row.deletion_time, Infinity)] as const);
  const times = [...new Set([0, ...lives.flat()])].filter((at) => at < WEEK_SECONDS).sort((a, b) => a - b);
  return times.map((at) => [at, lives.filter(([start, end]) => start <= at && at < end).length]);
}

/** In a seeded order, leaving out any service that alone would be a fifth of the cluster. */
function sampled(services: readonly Service[]): Service[] {
  let pods = 0;
  return shuffled(services, seededRandom(1)).filter((service) => {
    const mean = meanOf(service);
    if (mean === 0 || mean > MEAN_PODS / 5 || pods >= MEAN_PODS) return false;
    pods += mean;
    return true;
  });
}

const gpus = (count = '0'): Service['requests'] => (Number(count) > 0 ? { 'nvidia.com/gpu': count } : {});

export const TRACES: Readonly<Record<string, () => Service[]>> = {
  /** Days 10 to 16. Each application's role is a Deployment. */
  'alibaba-dlrm-2025': () =>
    sampled(
      [...Map.groupBy(rowsOf('alibaba-dlrm-2025'), (row) => `${row.app_name}-${row.role}`)].map(([name, rows]) => ({
        name: name.toLowerCase().replace('_', '-'),
        requests: {
          cpu: rows[0]?.cpu_request ?? '',
          memory: `${Math.ceil(Number(rows[0]?.memory_request))}Gi`,
          ...gpus(rows[0]?.gpu_request),
        },
        replicas: replicasOf(rows, 10 * 24 * 3600),
      })),
    ),
  /** Days 140 to 146. Each pod is a Deployment, and a shared GPU counts whole. */
  'alibaba-gpu-2023': () =>
    sampled(
      rowsOf('alibaba-gpu-2023').map((row) => ({
        name: row.name ?? '',
        requests: { cpu: `${row.cpu_milli}m`, memory: `${row.memory_mib}Mi`, ...gpus(row.num_gpu) },
        replicas: replicasOf([row], 140 * 24 * 3600),
      })),
    ),
  /** The week from 6 March 2023 in region 2. Each instance type is a Deployment, scaled in proportion. */
  'snowflake-hourly'() {
    const from = Date.UTC(2023, 2, 6);
    const rows = rowsOf('snowflake-hourly')
      .map((row) => ({
        region: row.REGION_NUM,
        type: row.INSTANCE_TYPE ?? '',
        usage: Number(row.NORM_USAGE),
        at: (utcTimeOf(row.USAGE_HOUR ?? '') - from) / SECOND_MS,
      }))
      .filter(({ region, at }) => region === '2' && at >= 0 && at < WEEK_SECONDS);
    const scale = (MEAN_PODS * 168) / sumBy(rows, ({ usage }) => usage);
    return [...Map.groupBy(rows, ({ type }) => type)].map(([type, own], index) => ({
      name: `type-${type.toLowerCase()}`,
      requests: { cpu: '1500m', memory: `${[3, 6, 12][index % 3]}Gi` },
      replicas: own.sort((a, b) => a.at - b.at).map(({ at, usage }) => [at, Math.round(usage * scale)] as const),
    }));
  },
};
