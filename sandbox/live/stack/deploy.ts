import { z } from 'zod';
import { systemClock } from '../../../shared/platform/clock.ts';
import { QueueClient } from '../../../shared/state/backends/sqs.ts';
import type { Aws } from '../../aws/aws.ts';
import type { Credentials } from '../../aws/sts.ts';
import { createTimers } from '../../timers.ts';
import type { AwsEndpoint } from '../aws-endpoint.ts';
import { createFunction, type LambdaFunction } from '../lambda/function.ts';
import { pollQueue } from '../lambda/sqs-mapping.ts';
import { createAccessEntries, createRoles } from './access.ts';
import { callCustomResource, customProperties } from './custom-resources.ts';
import { startRules } from './rules.ts';
import { createStorage, type Storage, uploadFiles } from './storage.ts';
import { nameInArn, type Resource, type Resources, resourcesOf, type Stack } from './template.ts';

export interface DeployOptions {
  /** Every message reaches two invocations at once. */
  readonly deliverTwice?: boolean;
  /** How long a schedule's minute lasts. Each schedule also fires once at the start. @default 60_000 */
  readonly minuteMs?: number;
}

export interface Site {
  readonly aws: Aws;
  readonly endpoint: AwsEndpoint;
  log(source: string, line: string): void;
}

/** The stacks, running. Queues and functions go by their names in the template, such as `joiner-launch`. */
export interface Deployed extends Storage {
  readonly functions: ReadonlyMap<string, LambdaFunction>;
  /** Runs the installer's custom resources again, as a stack update or deletion would. */
  runInstaller(requestType: 'Update' | 'Delete'): Promise<void>;
  stop(): Promise<void>;
}

const lambdaFunction = z.object({
  Handler: z.string(),
  Role: z.string(),
  Timeout: z.number().default(3),
  MemorySize: z.number().default(128),
  Environment: z.object({ Variables: z.record(z.string(), z.string()) }).optional(),
});
const mapping = z.object({
  FunctionName: z.string(),
  EventSourceArn: z.string(),
  BatchSize: z.number().default(10),
  FunctionResponseTypes: z.array(z.string()).default([]),
});
const parameter = z.object({ Name: z.string(), Value: z.string() });

interface Hosted extends LambdaFunction {
  readonly credentials: Credentials;
}

function host({ aws, endpoint, log }: Site, resource: Resource<z.infer<typeof lambdaFunction>>): Hosted {
  const { name, arn, stack, properties, metadata } = resource;
  const role = aws.at(stack.accountId).iam.roles.get(nameInArn(properties.Role));
  if (!role) throw new Error(`The role of function ${name} does not exist.`);
  const session = { name: role.name, id: role.id, sessionName: name };
  const credentials = aws.sts.issue({ accountId: stack.accountId, role: session });
  const config = {
    name,
    arn,
    codeFolder: String(metadata['aws:asset:path']),
    handler: properties.Handler,
    timeoutSeconds: properties.Timeout,
    memoryMb: properties.MemorySize,
    environment: {
      ...properties.Environment?.Variables,
      ...endpoint.environment(credentials, stack.region),
      AWS_LAMBDA_FUNCTION_NAME: name,
      AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(properties.MemorySize),
    },
  };
  return Object.assign(
    createFunction(config, (line) => log(name, line)),
    { credentials },
  );
}

function installerOf(resources: Resources, find: (name: string) => LambdaFunction) {
  const steps = ['Preflight', 'Manifests'].flatMap((step) => resources(`Custom::Joiner${step}`, customProperties));
  const physicalIds = new Map<unknown, string>();
  return async (RequestType: 'Create' | 'Update' | 'Delete'): Promise<void> => {
    const providerOf = (step: (typeof steps)[number]) => find(nameInArn(step.properties.ServiceToken));
    for (const step of RequestType === 'Delete' ? steps.toReversed() : steps) {
      const PhysicalResourceId = physicalIds.get(step) ?? '';
      const request = RequestType === 'Create' ? { RequestType } : { RequestType, PhysicalResourceId };
      physicalIds.set(step, await callCustomResource(providerOf(step), step, request));
    }
    await Promise.all(steps.map((step) => providerOf(step).kill()));
  };
}

/** Brings up what the templates declare, and nothing else: the sandbox has no wiring of its own. */
export async function deploy(site: Site, stacks: readonly Stack[], options: DeployOptions = {}): Promise<Deployed> {
  const { aws, endpoint, log } = site;
  const { deliverTwice = false, minuteMs = 60_000 } = options;
  const queueUrl = (name: string) => `${endpoint.url}/${aws.accountId}/${name}`;
  const resources = resourcesOf(stacks, queueUrl);
  const timers = createTimers(systemClock);
  const { signal } = timers;

  await uploadFiles(endpoint, stacks);
  createRoles(aws, resources);
  createAccessEntries(aws, resources);
  const storage = await createStorage(endpoint, resources, queueUrl);
  const functions = new Map(
    resources('AWS::Lambda::Function', lambdaFunction).map((each) => [each.name, host(site, each)]),
  );
  const find = (name: string): Hosted => {
    const found = functions.get(name);
    if (!found) throw new Error(`The template has no function ${name}.`);
    return found;
  };
  const stop = async (): Promise<void> => {
    timers.stop();
    await Promise.all([...functions.values()].map((each) => each.kill()));
  };

  const runInstaller = installerOf(resources, find);
  await runInstaller('Create').catch(async (error: unknown) => {
    await stop();
    throw error;
  });
  for (const { stack, properties } of resources('AWS::SSM::Parameter', parameter)) {
    aws.at(stack.accountId, stack.region).ssm.parameters.set(properties.Name, properties.Value);
  }

  for (const { properties } of resources('AWS::Lambda::EventSourceMapping', mapping)) {
    const target = find(properties.FunctionName);
    void pollQueue({
      target,
      sqs: new QueueClient({ ...endpoint.clientConfig(target.credentials), cacheMiddleware: true }),
      queueUrl: queueUrl(nameInArn(properties.EventSourceArn)),
      queueArn: properties.EventSourceArn,
      batchSize: properties.BatchSize,
      reportsItemFailures: properties.FunctionResponseTypes.includes('ReportBatchItemFailures'),
      deliverTwice,
      signal,
      log: (line) => log(properties.FunctionName, line),
    });
  }
  const refused = (message: string) => signal.aborted || log('eventbridge', message);
  const send = (name: string, body: string) => void storage.send(name, body).catch((error) => refused(String(error)));
  startRules({ aws, timers, minuteMs, send, refused }, resources);

  return { ...storage, functions, runInstaller, stop };
}
