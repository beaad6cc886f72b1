import { randomInt } from 'node:crypto';
import type { Logger } from '@aws-lambda-powertools/logger';
import { z } from 'zod';
import { type Connect, connect } from '../cluster/connect.ts';
import { type AwsAccess, type AwsOverrides, createAwsAccess } from './aws.ts';
import type { Backends } from './backends/backends.ts';
import { dynamoTable } from './backends/dynamodb.ts';
import { eventBridgeBus } from './backends/eventbridge.ts';
import { s3Bucket } from './backends/s3.ts';
import { sqsQueues } from './backends/sqs.ts';
import { ssmDirectory } from './backends/ssm.ts';
import { type Cache, createCache } from './cached.ts';
import { type Clock, systemClock } from './clock.ts';
import { type Connections, createConnections } from './connections.ts';
import { cloudWatchMeter, createLogger, type LogWriter, type Meter } from './telemetry.ts';

/** All that a function reaches the world through. One value is one warm function, with its clients and caches. */
export interface Ports extends Backends {
  readonly deployment: string;
  /** Tells this deployment from any other of its name, in the Lease that marks a cluster as its own. */
  readonly controllerId: string;
  readonly functionName: string;
  readonly relayOn: boolean;
  /** Set by a host whose copies elect a leader. False while this copy cannot be sure that it is the one. */
  readonly mayWrite?: () => boolean;
  readonly aws: AwsAccess;
  readonly connections: Connections;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly meter: Meter;
  /** Unique lower-case letters and digits. */
  newId(length: number): string;
  cache<Value>(type: CacheType<Value>): Cache<Value>;
}

/** Names a cache by its own identity, so that the values live with the ports and not in a module. */
export interface CacheType<Value> {
  readonly lifeMs: number;
  /** Only carries the type. */
  readonly value?: Value;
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
  const write = outside.logWriter ?? ((line) => process.stdout.write(`${line}\n`));
  return {
    ...base,
    deployment: env.JOINER_DEPLOYMENT,
    controllerId: `${env.JOINER_DEPLOYMENT}/${env.JOINER_BUCKET}`,
    relayOn: env.JOINER_RELAY === 'on',
    meter: cloudWatchMeter(env.JOINER_DEPLOYMENT, clock, write),
    table: dynamoTable(aws, env.JOINER_TABLE),
    bucket: s3Bucket(aws, env.JOINER_BUCKET),
    queues: sqsQueues(aws, env.JOINER_QUEUES),
    bus: eventBridgeBus(aws, env.JOINER_EVENT_BUS),
    clusters: ssmDirectory(aws, env.JOINER_CLUSTERS, clock, logger),
  };
}
