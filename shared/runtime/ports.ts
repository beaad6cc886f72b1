import { randomInt } from 'node:crypto';
import { z } from 'zod';
import { type Connections, createConnections } from '../cluster/connections.ts';
import { type Connect, connect } from '../kube/connect.ts';
import { type AwsOverrides, createAwsAccess } from '../platform/aws.ts';
import { type Clock, systemClock } from '../platform/clock.ts';
import type { CacheType } from '../platform/ports.ts';
import { type Cache, createCache } from '../platform/ports.ts';
import { cloudWatchMeter, createLogger, type LogWriter } from '../platform/telemetry.ts';
import type { StatePorts } from '../state/backends/backends.ts';
import { dynamoTable } from '../state/backends/dynamodb.ts';
import { eventBridgeBus } from '../state/backends/eventbridge.ts';
import { s3Bucket } from '../state/backends/s3.ts';
import { sqsQueues } from '../state/backends/sqs.ts';
import { ssmDirectory } from '../state/backends/ssm.ts';

/** All that a function reaches the world through. One value is one warm function, with its clients and caches. */
export interface Ports extends StatePorts {
  readonly deployment: string;
  readonly relayOn: boolean;
  /** Set by a host whose copies elect a leader. False while this copy cannot be sure that it is the one. */
  readonly mayWrite?: () => boolean;
  readonly connections: Connections;
}

/** What a host may supply in place of the real thing. */
export interface Outside {
  readonly clock?: Clock;
  readonly newId?: (length: number) => string;
  readonly aws?: AwsOverrides;
  readonly connect?: Connect;
  readonly logWriter?: LogWriter;
}

/** No vowels, so that no name spells a word. */
const ID_LETTERS = 'bcdfghjklmnpqrstvwxz2456789';
const randomId = (length: number): string =>
  Array.from({ length }, () => ID_LETTERS[randomInt(ID_LETTERS.length)]).join('');

/** The ports that are the same under every host. */
export function createBasePorts(
  self: { readonly functionName: string; readonly region: string },
  outside: Outside,
): Pick<Ports, 'functionName' | 'aws' | 'connections' | 'clock' | 'logger' | 'newId' | 'cache'> {
  const { functionName, region } = self;
  const { clock = systemClock, newId = randomId } = outside;
  const aws = createAwsAccess({ ...outside.aws, region, sessionName: functionName });
  const caches = new Map<CacheType<unknown>, Cache<unknown>>();
  return {
    functionName,
    aws,
    clock,
    newId,
    connections: createConnections({ aws, clock, connect: outside.connect ?? connect }),
    logger: createLogger(functionName, outside.logWriter),
    cache<Value>(type: CacheType<Value>) {
      if (!caches.has(type)) caches.set(type, createCache(clock, type.lifeMs));
      return caches.get(type) as Cache<Value>;
    },
  };
}

const environment = z.object({
  AWS_REGION: z.string(),
  JOINER_DEPLOYMENT: z.string(),
  JOINER_FUNCTION: z.string(),
  JOINER_TABLE: z.string(),
  JOINER_BUCKET: z.string(),
  JOINER_EVENT_BUS: z.string(),
  JOINER_CLUSTERS: z.string(),
  JOINER_RELAY: z.enum(['on', 'off']).default('on'),
  JOINER_QUEUES: z
    .string()
    .transform((text): unknown => JSON.parse(text))
    .pipe(z.record(z.string(), z.string())),
});

/** A Lambda function's ports. Nothing is called, and no client made, until it is first needed. */
export function createPorts(variables: Readonly<Record<string, string | undefined>>, outside: Outside = {}): Ports {
  const env = environment.parse(variables);
  const base = createBasePorts({ functionName: env.JOINER_FUNCTION, region: env.AWS_REGION }, outside);
  const { aws, clock, logger } = base;
  const bucket = s3Bucket(aws, env.JOINER_BUCKET);
  const write = outside.logWriter ?? ((line) => process.stdout.write(`${line}\n`));
  return {
    ...base,
    deployment: env.JOINER_DEPLOYMENT,
    controllerId: `${env.JOINER_DEPLOYMENT}/${env.JOINER_BUCKET}`,
    relayOn: env.JOINER_RELAY === 'on',
    meter: cloudWatchMeter(env.JOINER_DEPLOYMENT, clock, write),
    table: dynamoTable(aws, env.JOINER_TABLE),
    bucket,
    archive: bucket,
    archivedAt: { bucket: env.JOINER_BUCKET, region: env.AWS_REGION },
    queues: sqsQueues(aws, env.JOINER_QUEUES),
    bus: eventBridgeBus(aws, env.JOINER_EVENT_BUS),
    clusters: ssmDirectory(aws, env.JOINER_CLUSTERS, clock, logger),
  };
}
