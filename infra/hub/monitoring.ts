import { Duration } from 'aws-cdk-lib';
import * as cloudwatch from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { LOOPS } from '../../events/wake.ts';
import type { FunctionName } from '../../shared/deployment/functions.ts';
import type { Deployment } from '../../shared/deployment/schema.ts';
import {
  CLUSTER_DIMENSION,
  METRIC_DIMENSION,
  METRIC_NAMESPACE,
  type MetricName,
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
const stallsByCluster = (deployment: string): cloudwatch.MathExpression =>
  new cloudwatch.MathExpression({
    label: 'Stalled',
    expression: `SELECT SUM(Stalled) FROM SCHEMA("${METRIC_NAMESPACE}", "${CLUSTER_DIMENSION}", "${METRIC_DIMENSION}") WHERE "${METRIC_DIMENSION}" = '${deployment}' GROUP BY "${CLUSTER_DIMENSION}" ORDER BY SUM() DESC`,
    // A quiet cluster gets a pass only about every five minutes, and the alarm must not clear between two.
    period: Duration.minutes(10),
  });

function total(label: string, metrics: readonly cloudwatch.IMetric[]): cloudwatch.MathExpression {
  const usingMetrics = Object.fromEntries(metrics.map((metric, index) => [`m${index}`, metric]));
  const expression = `SUM([${Object.keys(usingMetrics)}])`;
  return new cloudwatch.MathExpression({ label, usingMetrics, expression, period: PERIOD });
}

function symptomsOf({ deployment, queues, functions }: MonitoringProps): Record<string, Symptom> {
  const own = (name: MetricName, statistic: string) => joinerMetric(deployment.name, name, statistic);
  const relaySilent: Symptom = {
    metric: own('RelaySilent', 'Sum'),
    above: 0,
    forPeriods: 2,
    description: "A cluster's relay is silent, so its pods wait for the minute tick. Read the relay function's log.",
  };
  return {
    PodsWaiting: {
      metric: own('PodsWaitingSeconds', 'Maximum'),
      above: 600,
      forPeriods: 1,
      description: 'A pod has waited over ten minutes for a node. Run "joiner why pod NAME".',
    },
    ...(deployment.relay && { RelaySilent: relaySilent }),
    ClusterUnreachable: {
      metric: own('ClusterUnreachable', 'Sum'),
      above: 0,
      forPeriods: 2,
      description: 'An API server is not answering, so that cluster is not being scaled. Run "joiner doctor".',
    },
    LaunchFailures: {
      metric: own('LaunchFailures', 'Sum'),
      above: 0,
      forPeriods: 3,
      description:
        'Launches have been failing for fifteen minutes. Run "kubectl get events --field-selector type=Warning".',
    },
    Stalled: {
      metric: stallsByCluster(deployment.name),
      above: 0,
      forPeriods: 1,
      description: 'A drain, a rollout or a pool is held, in the cluster that this alarm names. Run "joiner status".',
    },
    DeadLetters: {
      metric: queues.deadLetters.metricApproximateNumberOfMessagesVisible(),
      above: 0,
      forPeriods: 1,
      description: 'A message failed every delivery. Read it in the dead-letter queue, then purge or redrive it.',
    },
    WakeRate: {
      metric: total(
        'Wakes',
        LOOPS.map((loop) => queues.of[loop].metricNumberOfMessagesSent()),
      ),
      above: RUNAWAY_WAKES_PER_CLUSTER * deployment.clusters.length,
      forPeriods: 3,
      description:
        'The loops are waking each other without rest. Run "joiner pause" on the busy cluster and read its logs.',
    },
    Throttled: {
      metric: total('Throttles', [functions.interrupt.metricThrottles(), functions.provision.metricThrottles()]),
      above: 0,
      forPeriods: 1,
      description:
        'Lambda refused to start a function. Raise "Concurrent executions" in Service Quotas: new accounts have 10.',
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
        alarmDescription: symptom.description,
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
    new cloudwatch.Dashboard(this, 'Dashboard', {
      dashboardName: name,
      widgets: [
        [new cloudwatch.AlarmStatusWidget({ title: 'Alarms', alarms: byName, width: 24 })],
        [...graphs, byFunction('Errors', (each) => each.metricErrors())],
      ],
    });
  }
}
