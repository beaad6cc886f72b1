import type { LogItem } from '@aws-lambda-powertools/logger';
import { Logger } from '@aws-lambda-powertools/logger';
import type { ConstructorOptions } from '@aws-lambda-powertools/logger/types';
import { Metrics } from '@aws-lambda-powertools/metrics';
import type { Outgoing } from '../../events/outgoing.ts';
import type { ClusterView, ViewEntry } from '../model/cluster-view.ts';
import type { Clock } from './clock.ts';

/** Takes one line of JSON. */
export type LogWriter = (line: string) => void;

export const METRIC_NAMESPACE = 'Joiner';
export const METRIC_DIMENSION = 'Deployment';
/** Lets an alarm name the cluster. */
export const CLUSTER_DIMENSION = 'Cluster';

/** Few, since CloudWatch bills for each. The cluster is in the log line. */
export const METRIC_UNITS = {
  PodsWaitingSeconds: 'Seconds',
  RelaySilent: 'Count',
  ClusterUnreachable: 'Count',
  LaunchFailures: 'Count',
  Stalled: 'Count',
  RapidWakes: 'Count',
  Cost: 'None',
  Saved: 'None',
} as const;
export type MetricName = keyof typeof METRIC_UNITS;

export const PODS_WAIT_AT_MOST_SECONDS = 600;

/** CloudWatch bills each series for the hours in which it has data, so a cluster has its own only while an alarm may need it. */
function dimensionsOf(name: MetricName, value: number): string[][] {
  const [whole, byCluster] = [[METRIC_DIMENSION], [METRIC_DIMENSION, CLUSTER_DIMENSION]];
  if (name === 'Cost' || name === 'Saved') return [whole];
  if (name === 'PodsWaitingSeconds' && value <= PODS_WAIT_AT_MOST_SECONDS) return [whole];
  return name === 'Stalled' || name === 'RapidWakes' ? [byCluster] : [whole, byCluster];
}

/** Where figures go. A host that can afford more series than CloudWatch takes the optional parts too. */
export interface Meter {
  measure(cluster: string, name: MetricName, value: number): void;
  reported?(event: Outgoing): void;
  viewed?(cluster: string, view: ClusterView): void;
  /** An object came, changed or went while the relay watched. */
  changed?(cluster: string, before?: ViewEntry, after?: ViewEntry): void;
  mirrored?(cluster: string, isWhole: boolean): void;
  decided?(cluster: string, loop: string, durationMs: number): void;
}

class RoutedLogger extends Logger {
  readonly #write: LogWriter;

  constructor(write: LogWriter, options?: ConstructorOptions) {
    super(options);
    this.#write = write;
  }

  protected override createLogger(options?: ConstructorOptions): Logger {
    return new RoutedLogger(this.#write, options);
  }

  protected override printLog(level: number, log: LogItem): void {
    // The base class may log from its constructor, before this one has run.
    if (#write in this) {
      log.prepareForPrint();
      this.#write(JSON.stringify(log.getAttributes(), this.getJsonReplacer()));
    } else super.printLog(level, log);
  }
}

export const createLogger = (serviceName: string, write?: LogWriter): Logger =>
  write ? new RoutedLogger(write, { serviceName }) : new Logger({ serviceName });

/** Embedded metric format: a log line that CloudWatch turns into a metric. */
export const cloudWatchMeter = (deployment: string, clock: Clock, write: LogWriter): Meter => ({
  measure(cluster, name, value) {
    // A metric is billed only for the hours in which it has data, and the alarms take none as all clear.
    if (value === 0) return;
    const metrics = new Metrics({ namespace: METRIC_NAMESPACE });
    // Powertools adds a `service` dimension, which would multiply the series.
    metrics.clearDefaultDimensions();
    metrics
      .addDimensions({ [METRIC_DIMENSION]: deployment, [CLUSTER_DIMENSION]: cluster })
      .addMetadata('cluster', cluster);
    const line = metrics.addMetric(name, METRIC_UNITS[name], value).serializeMetrics();
    const CloudWatchMetrics = line._aws.CloudWatchMetrics.map((each) => ({
      ...each,
      Dimensions: dimensionsOf(name, value),
    }));
    write(JSON.stringify({ ...line, _aws: { Timestamp: clock.now(), CloudWatchMetrics } }));
  },
});
