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
/** Only `Stalled` has it, so that its alarm can name the cluster. */
export const CLUSTER_DIMENSION = 'Cluster';

/** Few, since CloudWatch bills for each. The cluster is in the log line. */
export const METRIC_UNITS = {
  PodsWaitingSeconds: 'Seconds',
  RelaySilent: 'Count',
  ClusterUnreachable: 'Count',
  LaunchFailures: 'Count',
  Stalled: 'Count',
} as const;
export type MetricName = keyof typeof METRIC_UNITS;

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
    metrics.addDimension(METRIC_DIMENSION, deployment).addMetadata('cluster', cluster);
    if (name === 'Stalled') metrics.addDimension(CLUSTER_DIMENSION, cluster);
    const line = metrics.addMetric(name, METRIC_UNITS[name], value).serializeMetrics();
    write(JSON.stringify({ ...line, _aws: { ...line._aws, Timestamp: clock.now() } }));
  },
});
