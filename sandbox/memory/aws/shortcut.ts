import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { EventBridgeClient } from '@aws-sdk/client-eventbridge';
import { S3Client } from '@aws-sdk/client-s3';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { SQSClient } from '@aws-sdk/client-sqs';
import { SSMClient } from '@aws-sdk/client-ssm';
import type { AwsAccess } from '../../../shared/runtime/aws.ts';
import { REGION } from '../../aws/aws.ts';
import { SANDBOX_CREDENTIALS } from '../../aws/sts.ts';
import type { AwsRequest, AwsResponse } from '../../aws/wire.ts';
import type { Container } from '../container.ts';
import { type AwsSide, sendToAws } from './sdk.ts';

const BOOKKEEPING = Object.entries({
  dynamodb: DynamoDBClient,
  events: EventBridgeClient,
  s3: S3Client,
  secretsmanager: SecretsManagerClient,
  sqs: SQSClient,
  ssm: SSMClient,
});
const MAX_ATTEMPTS = 3;
const FIRST_BACK_OFF_MS = 100;

interface Command {
  readonly input: { readonly Bucket?: string; readonly Key?: string; readonly Body?: Uint8Array };
}

function requestOf(service: string, command: Command): AwsRequest {
  const authorization = `Credential=${SANDBOX_CREDENTIALS.accessKeyId}//${REGION}/${service}`;
  const headers = { authorization, 'x-amz-target': command.constructor.name.replace(/Command$/, '') };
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

function outputOf(service: string, { status, headers, body }: AwsResponse): object {
  if (status === 200)
    return service === 's3' ? { Body: { transformToByteArray: async () => body } } : JSON.parse(String(body));
  const name = headers['x-amzn-errortype'] ?? /<Code>(\w+)/.exec(String(body))?.[1];
  throw Object.assign(new Error(name), { name, $metadata: { httpStatusCode: status } });
}

function isTransient(error: unknown): boolean {
  const { name, $metadata } = Object(error);
  return !$metadata || $metadata.httpStatusCode >= 500 || name === 'ThrottlingException';
}

/**
 * Takes the commands for the deployment's own table, queues, bucket, bus and parameters straight to the stand-ins,
 * through the same faults and with the SDK's three tries. Inside the SDK they cost as much as all else in a seed.
 */
export function takeShortcut(access: AwsAccess, side: AwsSide, container: Container): void {
  async function send(service: string, command: Command, attempt = 1): Promise<object> {
    try {
      return outputOf(service, await sendToAws(side, container, service, requestOf(service, command)));
    } catch (error) {
      if (attempt === MAX_ATTEMPTS || !isTransient(error)) throw error;
      await container.clock.sleep(container.random.next() * FIRST_BACK_OFF_MS * 2 ** (attempt - 1));
      return send(service, command, attempt + 1);
    }
  }

  const throughSdk = access.client;
  access.client = (Client, target) => {
    const [service] = BOOKKEEPING.find(([, Base]) => Object(Client) === Base || Client.prototype instanceof Base) ?? [];
    if (!service || target) return throughSdk(Client, target);
    return { send: (command: Command) => send(service, command) } as InstanceType<typeof Client>;
  };
}
