import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { EC2Client } from '@aws-sdk/client-ec2';
import { EKSClient } from '@aws-sdk/client-eks';
import { EventBridgeClient } from '@aws-sdk/client-eventbridge';
import { S3Client } from '@aws-sdk/client-s3';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { SQSClient } from '@aws-sdk/client-sqs';
import { SSMClient } from '@aws-sdk/client-ssm';
import { memo } from '../../../shared/model/memo.ts';
import type { AwsAccess } from '../../../shared/platform/aws.ts';
import { REGION } from '../../aws/aws.ts';
import { AwsError } from '../../aws/call.ts';
import { SANDBOX_CREDENTIALS } from '../../aws/sts.ts';
import type { AwsRequest, AwsResponse } from '../../aws/wire.ts';
import type { Container } from '../container.ts';
import type { Refusal, Reply } from '../network.ts';
import type { DynamoDb } from './dynamo-db.ts';
import { type AwsSide, sendToAws } from './sdk.ts';

const BOOKKEEPING = Object.entries({
  dynamodb: DynamoDBClient,
  eks: EKSClient,
  events: EventBridgeClient,
  s3: S3Client,
  secretsmanager: SecretsManagerClient,
  sqs: SQSClient,
  ssm: SSMClient,
});
/** Read over and over, and dear to write as XML and to parse again. */
const EC2_READS = /^Describe(Instances|InstanceStatus|Subnets|SecurityGroups|Images|LaunchTemplates)$/;
const MAX_ATTEMPTS = 3;
const FIRST_BACK_OFF_MS = 100;
/** An EKS token is signed with the client's own hash. */
const config = { sha256: new EKSClient({ region: REGION }).config.sha256 };

interface Command {
  readonly input: {
    readonly name?: string;
    readonly Bucket?: string;
    readonly Key?: string;
    readonly Body?: Uint8Array;
  };
}

const operationOf = (command: Command): string => command.constructor.name.slice(0, -'Command'.length);

const failure = (name: string | undefined, httpStatusCode: number): Error =>
  Object.assign(new Error(name), { name, $metadata: { httpStatusCode } });

function requestOf(service: string, command: Command): AwsRequest {
  const authorization = `Credential=${SANDBOX_CREDENTIALS.accessKeyId}//${REGION}/${service}`;
  const headers = { authorization, 'x-amz-target': operationOf(command) };
  if (service === 'ec2') {
    const direct = { operation: operationOf(command), input: command.input };
    return { method: 'POST', path: '/', query: {}, headers, body: JSON.stringify(command.input), command: direct };
  }
  if (service === 'eks')
    return { method: 'GET', path: `/clusters/${command.input.name}`, query: {}, headers, body: '' };
  if (service !== 's3') return { method: 'POST', path: '/', query: {}, headers, body: JSON.stringify(command.input) };
  const { Bucket, Key, Body } = command.input;
  return {
    method: Body ? 'PUT' : 'GET',
    path: `/${Bucket}/${Key}`,
    query: {},
    headers,
    body: Body ? Buffer.from(Body) : '',
  };
}

function outputOf(service: string, { status, headers, body, output }: AwsResponse): object {
  if (output) return output;
  if (status === 200)
    return service === 's3' ? { Body: { transformToByteArray: async () => body } } : JSON.parse(String(body));
  throw failure(headers['x-amzn-errortype'] ?? /<Code>([\w.]+)/.exec(String(body))?.[1], status);
}

/** Two calls in five are to the table, so they are not written out as text. A put's body is its key, which may be edited. */
async function askTable({ network }: AwsSide, table: DynamoDb, from: Container, command: Command): Promise<object> {
  const operation = operationOf(command);
  const refuse = ({ status, code }: Refusal): Reply & { output?: object } => ({ status, body: code });
  const input = Object(command.input);
  const key: string = input.Item?.sk.S ?? '';
  function perform(body: string | Buffer): ReturnType<typeof refuse> {
    const edited = body === key ? input : { ...input, Item: { ...input.Item, sk: { S: body } } };
    try {
      return { status: 200, body: '', output: table.operations[operation]?.(edited) };
    } catch (error) {
      if (error instanceof AwsError) return refuse(error);
      throw error;
    }
  }
  const call = { action: `dynamodb:${operation}`, path: '/', body: key };
  const { status, body, output } = await network.send(from, call, { perform, refuse });
  if (!output) throw failure(String(body), status);
  return output;
}

function isTransient(error: unknown): boolean {
  const { name, $metadata } = Object(error);
  return !$metadata || $metadata.httpStatusCode >= 500 || name === 'ThrottlingException';
}

/**
 * Takes the commands for the deployment's own table, queues, bucket, bus and parameters, for EKS, and EC2's commonest reads, straight to the stand-ins,
 * through the same faults and with the SDK's three tries. Inside the SDK they cost as much as all else in a seed.
 */
export function takeShortcut(access: AwsAccess, side: AwsSide, table: DynamoDb, container: Container): void {
  async function send(service: string, command: Command, attempt = 1): Promise<object> {
    try {
      if (service === 'dynamodb') return await askTable(side, table, container, command);
      return outputOf(service, await sendToAws(side, container, service, requestOf(service, command)));
    } catch (error) {
      if (attempt === MAX_ATTEMPTS || !isTransient(error)) throw error;
      await container.clock.sleep(container.random.next() * FIRST_BACK_OFF_MS * 2 ** (attempt - 1));
      return send(service, command, attempt + 1);
    }
  }

  const throughSdk = access.client;
  const clients = new Map<unknown, object | undefined>();
  /** Paginators insist on the real class. */
  function ec2Client(): object {
    const client = throughSdk(EC2Client);
    const sendThroughSdk = client.send.bind(client) as (command: Command, ...rest: unknown[]) => unknown;
    const route = (command: Command, ...rest: unknown[]) =>
      EC2_READS.test(operationOf(command)) ? send('ec2', command) : sendThroughSdk(command, ...rest);
    return Object.assign(client, { send: route });
  }
  function clientFor(Client: new (config: never) => unknown): object | undefined {
    if (Object(Client) === EC2Client) return ec2Client();
    const [service] = BOOKKEEPING.find(([, Base]) => Object(Client) === Base || Client.prototype instanceof Base) ?? [];
    if (service === undefined) return undefined;
    const route = (command: Command) =>
      operationOf(command) === 'ListObjectsV2'
        ? Object(throughSdk(Object(Client))).send(command)
        : send(service, command);
    return { config, send: route };
  }
  access.client = (Client, target) => {
    const isHome = !target?.roleArn && (target?.region ?? REGION) === REGION;
    const client = isHome ? memo(clients, Client, () => clientFor(Client)) : undefined;
    return (client as InstanceType<typeof Client> | undefined) ?? throughSdk(Client, target);
  };
}
