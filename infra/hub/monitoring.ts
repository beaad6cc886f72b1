import { Duration } from 'aws-cdk-lib';
import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import type { FunctionName } from '../../shared/deployment/functions.ts';
import type { Deployment } from '../../shared/deployment/schema.ts';
import {
  CLUSTER_DIMENSION,
  METRIC_DIMENSION,
  METRIC_NAMESPACE,
  type MetricName,
  PODS_WAIT_AT_MOST_SECONDS,
} from '../../shared/platform/telemetry.ts';
import type { HubQueues } from './queues.ts';

export interface MonitoringProps {
  readonly deployment: Deployment;
  readonly queues: HubQueues;
  readonly functions: Readonly<Record<FunctionName, IFunction>>;
}

/** Something that hurts: it gets an alarm and a graph. */
interface Symptom {
  readonly metric: cloudwatch.IMetric;
  readonly above: number;
  readonly forPeriods: number;
  readonly description: string;
}

const PERIOD = Duration.minutes(5);
/** Over a period. Seven loops that each look every second would send 2,100. */
const RUNAWAY_WAKES_PER_CLUSTER = 1500;

export const joinerMetric = (deployment: string, metricName: MetricName, statistic: string): cloudwatch.Metric =>
  new cloudwatch.Metric({
    namespace: METRIC_NAMESPACE,
    metricName,
    dimensionsMap: { [METRIC_DIMENSION]: deployment },
    statistic,
    period: PERIOD,
  });

/** Each cluster that a query groups by is a contributor to its alarm, so one alarm names any number of them. */
const byCluster = (
  deployment: string,
  name: MetricName,
  statistic: 'SUM' | 'MAX',
  period = PERIOD,
): cloudwatch.MathExpression =>
  new cloudwatch.MathExpression({
    label: name,
    expression: `SELECT ${statistic}(${name}) FROM SCHEMA("${METRIC_NAMESPACE}", "${CLUSTER_DIMENSION}", "${METRIC_DIMENSION}") WHERE "${METRIC_DIMENSION}" = '${deployment}' GROUP BY "${CLUSTER_DIMENSION}" ORDER BY ${statistic}() DESC`,
    period,
  });

function total(label: string, metrics: readonly cloudwatch.IMetric[]): cloudwatch.MathExpression {
  const usingMetrics = Object.fromEntries(metrics.map((metric, index) => [`m${index}`, metric]));
  const expression = `SUM([${Object.keys(usingMetrics)}])`;
  return new cloudwatch.MathExpression({ label, usingMetrics, expression, period: PERIOD });
}

function symptomsOf({ deployment, queues, functions }: MonitoringProps): Record<string, Symptom> {
  const own = (name: MetricName, statistic: 'SUM' | 'MAX', period?: Duration) =>
    byCluster(deployment.name, name, statistic, period);
  const relaySilent: Symptom = {
    metric: own('RelaySilent', 'SUM'),
    above: 0,
    forPeriods: 2,
    description:
      "The relay of the cluster that this alarm names is silent, so its pods wait for the minute tick. Read the relay function's log.",
  };
  return {
    PodsWaiting: {
      metric: own('PodsWaitingSeconds', 'MAX'),
      above: PODS_WAIT_AT_MOST_SECONDS,
      forPeriods: 1,
      description:
        'A pod has waited over ten minutes for a node, in the cluster that this alarm names. Run "joiner why pod NAME".',
    },
    ...(deployment.relay && { RelaySilent: relaySilent }),
    ClusterUnreachable: {
      metric: own('ClusterUnreachable', 'SUM'),
      above: 0,
      forPeriods: 2,
      description:
        'The cluster that this alarm names is not answering, so it is not being scaled. Run "joiner doctor".',
    },
    LaunchFailures: {
      metric: own('LaunchFailures', 'SUM'),
      above: 0,
      forPeriods: 3,
      description:
        'Launches have been failing for fifteen minutes, in the cluster that this alarm names. Run "joiner history --cluster NAME --since 1h".',
    },
    Stalled: {
      // A quiet cluster gets a pass only about every five minutes, and the alarm must not clear between two.
      metric: own('Stalled', 'SUM', Duration.minutes(10)),
      above: 0,
      forPeriods: 1,
      description: 'A drain, a rollout or a pool is held, in the cluster that this alarm names. Run "joiner status".',
    },
    DeadLetters: {
      metric: queues.deadLetters.metricApproximateNumberOfMessagesVisible(),
      above: 0,
      forPeriods: 1,
      description:
        'A message failed every delivery. Its body, in the dead-letter queue, names its cluster or its instance. Read it, then purge or redrive it.',
    },
    WakeRate: {
      metric: own('RapidWakes', 'SUM'),
      above: RUNAWAY_WAKES_PER_CLUSTER,
      forPeriods: 3,
      description:
        'The loops are waking each other without rest, in the cluster that this alarm names. Run "joiner pause" there, and read its logs.',
    },
    Throttled: {
      metric: total('Throttles', [functions.interrupt.metricThrottles(), functions.provision.metricThrottles()]),
      above: 0,
      forPeriods: 1,
      description:
        'Lambda refused to start a function, which delays every cluster. Raise "Concurrent executions" in Service Quotas: new accounts have 10.',
    },
  };
}

export class Monitoring extends Construct {
  readonly alarms: readonly cloudwatch.Alarm[];

  constructor(scope: Construct, id: string, props: MonitoringProps) {
    super(scope, id);
    const { name, alarmTopic } = props.deployment;
    const action = alarmTopic && new SnsAction(Topic.fromTopicArn(this, 'Topic', alarmTopic));
    const symptoms = Object.entries(symptomsOf(props));

    this.alarms = symptoms.map(([title, symptom]) => {
      const alarm = new cloudwatch.Alarm(this, title, {
        alarmName: `${name}-${title}`,
        alarmDescription: `${symptom.description} See docs/troubleshooting.md#${title.toLowerCase()} in Joiner's manual.`,
        metric: symptom.metric,
        threshold: symptom.above,
        comparisonOperator: cloudwatch.ComparisonOperator.GREATER_THAN_THRESHOLD,
        evaluationPeriods: symptom.forPeriods,
        treatMissingData: cloudwatch.TreatMissingData.NOT_BREACHING,
      });
      if (action) alarm.addAlarmAction(action);
      if (action) alarm.addOkAction(action);
      return alarm;
    });
    // A reference to an alarm itself would stop the stack from deploying on moto, which makes no alarms.
    const byName = symptoms.map(([title]) =>
      cloudwatch.Alarm.fromAlarmName(this, `${title}ByName`, `${name}-${title}`),
    );

    const byFunction = (title: string, metric: (of: IFunction) => cloudwatch.Metric) =>
      new cloudwatch.GraphWidget({
        title,
        left: Object.entries(props.functions).map(([label, each]) => metric(each).with({ label })),
      });
    const graphs = symptoms.map(
      ([title, { metric, above }]) =>
        new cloudwatch.GraphWidget({ title, left: [metric], leftAnnotations: [{ value: above }] }),
    );
    const money = new cloudwatch.GraphWidget({
      title: 'Dollars an hour',
      left: (['Cost', 'Saved'] as const).map((metric) =>
        joinerMetric(name, metric, 'Sum').with({ period: Duration.hours(1) }),
      ),
    });
    new cloudwatch.Dashboard(this, 'Dashboard', {
      dashboardName: name,
      widgets: [
        [new cloudwatch.AlarmStatusWidget({ title: 'Alarms', alarms: byName, width: 24 })],
        [...graphs, money, byFunction('Errors', (each) => each.metricErrors())],
      ],
    });
  }
}
