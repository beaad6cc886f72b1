import { Stack, Tags } from 'aws-cdk-lib';
import type { IEventBus } from 'aws-cdk-lib/aws-events';
import { RecursiveLoop } from 'aws-cdk-lib/aws-lambda';
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import type { Construct } from 'constructs';
import { LOOPS } from '../../events/wake.ts';
import { relayMemoryFor } from '../../shared/config/relay-size.ts';
import { FUNCTIONS, type FunctionName } from '../../shared/deployment/functions.ts';
import { namesOf, roleArn } from '../../shared/deployment/names.ts';
import type { Deployment } from '../../shared/deployment/schema.ts';
import { BundledFunction } from '../bundled-function.ts';
import type { FunctionNetwork } from '../network.ts';
import { secretsOf } from '../secrets.ts';
import { FUNCTION_TAG } from '../site/assumed-role.ts';
import type { HubQueues } from './queues.ts';
import type { State } from './state.ts';

export interface Wiring {
  readonly deployment: Deployment;
  readonly state: State;
  readonly queues: HubQueues;
  readonly bus: IEventBus;
  readonly network?: FunctionNetwork;
}

/** One function, fed by its queue. Its own role reaches only the hub; it acts on a cluster through that cluster's role. */
export function addFunction(scope: Construct, name: FunctionName, wiring: Wiring): BundledFunction {
  const { deployment, state, queues, bus } = wiring;
  const names = namesOf(deployment.name);
  const stack = Stack.of(scope);
  const { timeoutSeconds, memoryMb, batchSize } = FUNCTIONS[name];

  const added = new BundledFunction(scope, name, {
    bundle: name,
    functionName: names.function(name),
    roleName: names.functionRole(name),
    timeoutSeconds,
    memoryMb: name === 'relay' ? (deployment.relayMemoryMb ?? relayMemoryFor(deployment.clusters.length)) : memoryMb,
    logRetentionDays: deployment.logRetentionDays,
    network: wiring.network,
    // A loop waits by sending itself a delayed message, which Lambda would cut off after 16 hops.
    recursiveLoop: RecursiveLoop.ALLOW,
    environment: {
      JOINER_DEPLOYMENT: deployment.name,
      JOINER_FUNCTION: name,
      JOINER_TABLE: state.table.tableName,
      JOINER_BUCKET: state.bucket.bucketName,
      JOINER_EVENT_BUS: bus.eventBusName,
      JOINER_QUEUES: stack.toJsonString(Object.fromEntries(LOOPS.map((loop) => [loop, queues.of[loop].queueUrl]))),
      JOINER_CLUSTERS: names.clustersPath,
      JOINER_RELAY: deployment.relay ? 'on' : 'off',
    },
  });
  added.function.addEventSource(new SqsEventSource(queues.of[name], { batchSize, reportBatchItemFailures: true }));
  Tags.of(added.role).add(FUNCTION_TAG, name);

  state.grantTo(name, added);
  const loopQueues = LOOPS.map((loop) => queues.of[loop].queueArn);
  added.allow(['sqs:SendMessage'], loopQueues);
  added.allow(['events:PutEvents'], [bus.eventBusArn]);
  const parameters = `arn:${stack.partition}:ssm:${stack.region}:${stack.account}:parameter${names.clustersPath}`;
  added.allow(['ssm:GetParametersByPath'], [parameters, `${parameters}/*`]);
  // Each of these roles trusts one deployment's functions, and that is what keeps the others out.
  const roles = [names.clusterRole('*'), names.poolsRole('*', '*')];
  added.allow(
    ['sts:AssumeRole'],
    roles.map((role) => roleArn(stack.partition, '*', role)),
  );
  // One statement each, so that CDK can spread many over several policies.
  for (const secretId of secretsOf(deployment)) added.allowSecret(secretId);
  return added;
}
