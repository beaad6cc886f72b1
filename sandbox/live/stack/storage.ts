import { CreateTableCommand, DeleteItemCommand, DynamoDBClient, paginateScan } from '@aws-sdk/client-dynamodb';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { CreateQueueCommand, GetQueueAttributesCommand, SendMessageCommand } from '@aws-sdk/client-sqs';
import { z } from 'zod';
import { QueueClient } from '../../../shared/state/backends/sqs.ts';
import type { AwsEndpoint } from '../aws-endpoint.ts';
import type { Resources, Stack } from './template.ts';

export interface Storage {
  send(queueName: string, body: string): Promise<void>;
  /** How many messages are ready to be received. */
  waitingIn(queueName: string): Promise<number>;
  /** Gives the number of items that it deleted. */
  emptyTable(): Promise<number>;
}

const queue = z.object({
  VisibilityTimeout: z.number().default(30),
  RedrivePolicy: z.object({ deadLetterTargetArn: z.string(), maxReceiveCount: z.number() }).optional(),
});

const table = z.object({
  BillingMode: z.literal('PAY_PER_REQUEST'),
  AttributeDefinitions: z.array(z.object({ AttributeName: z.string(), AttributeType: z.enum(['S', 'N', 'B']) })),
  KeySchema: z.array(z.object({ AttributeName: z.string(), KeyType: z.enum(['HASH', 'RANGE']) })),
});

/** fauxqs keeps every queue in one account and region of its own. */
const inFauxqs = (arn: string): string => arn.replace(/:[^:]+:\d{12}:/, ':us-east-1:000000000000:');

export async function createStorage(
  endpoint: AwsEndpoint,
  resources: Resources,
  queueUrl: (name: string) => string,
): Promise<Storage> {
  const config = { ...endpoint.clientConfig(), cacheMiddleware: true };
  const [sqs, dynamodb, s3] = [new QueueClient(config), new DynamoDBClient(config), new S3Client(config)];
  const tables = resources('AWS::DynamoDB::Table', table);

  for (const { name, properties } of resources('AWS::SQS::Queue', queue)) {
    const { VisibilityTimeout, RedrivePolicy: redrive } = properties;
    const RedrivePolicy =
      redrive && JSON.stringify({ ...redrive, deadLetterTargetArn: inFauxqs(redrive.deadLetterTargetArn) });
    const Attributes = { VisibilityTimeout: String(VisibilityTimeout), RedrivePolicy };
    await sqs.send(new CreateQueueCommand({ QueueName: name, Attributes }));
  }
  for (const { name, properties } of tables)
    await dynamodb.send(new CreateTableCommand({ TableName: name, ...properties }));
  for (const { name } of resources('AWS::S3::Bucket', z.unknown()))
    await s3.send(new CreateBucketCommand({ Bucket: name }));

  return {
    async send(name, MessageBody) {
      await sqs.send(new SendMessageCommand({ QueueUrl: queueUrl(name), MessageBody }));
    },
    async waitingIn(name) {
      const command = new GetQueueAttributesCommand({ QueueUrl: queueUrl(name), AttributeNames: ['All'] });
      return Number((await sqs.send(command)).Attributes?.ApproximateNumberOfMessages);
    },
    async emptyTable() {
      let deleted = 0;
      for (const { name: TableName, properties } of tables) {
        const AttributesToGet = properties.KeySchema.map(({ AttributeName }) => AttributeName);
        for await (const { Items = [] } of paginateScan({ client: dynamodb }, { TableName, AttributesToGet })) {
          await Promise.all(Items.map((Key) => dynamodb.send(new DeleteItemCommand({ TableName, Key }))));
          deleted += Items.length;
        }
      }
      return deleted;
    },
  };
}

export async function uploadFiles(endpoint: AwsEndpoint, stacks: readonly Stack[]): Promise<void> {
  const s3 = new S3Client(endpoint.clientConfig());
  for (const { bucket: Bucket, key: Key, text: Body } of stacks.flatMap(({ files }) => files)) {
    await s3.send(new CreateBucketCommand({ Bucket }));
    await s3.send(new PutObjectCommand({ Bucket, Key, Body }));
  }
}
