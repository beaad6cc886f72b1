import {
  type AttributeValue,
  DeleteItemCommand,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
} from '@aws-sdk/client-dynamodb';
import { SECOND_MS } from '../../model/time.ts';
import type { AwsAccess } from '../../platform/aws.ts';
import type { Row, Table } from './backends.ts';

type Item = Record<string, AttributeValue>;

const keyOf = (cluster: string, key: string): Item => ({ pk: { S: cluster }, sk: { S: key } });

const itemOf = (cluster: string, key: string, { value, revision, expiresAt }: Row): Item => ({
  ...keyOf(cluster, key),
  json: { S: value },
  revision: { S: revision },
  ...(expiresAt !== undefined && { expires: { N: `${Math.ceil(expiresAt / SECOND_MS)}` } }),
});

const rowOf = ({ json, revision, expires }: Item): Row => ({
  value: json?.S ?? 'null',
  revision: revision?.S ?? '',
  expiresAt: expires?.N === undefined ? undefined : Number(expires.N) * SECOND_MS,
});

export function dynamoTable(aws: AwsAccess, TableName: string): Table {
  const client = (): DynamoDBClient => aws.client(DynamoDBClient);
  return {
    async get(cluster, key) {
      const command = new GetItemCommand({ TableName, Key: keyOf(cluster, key), ConsistentRead: true });
      const { Item } = await client().send(command);
      return Item && rowOf(Item);
    },

    async query(cluster, keyPrefix) {
      const rows = new Map<string, Row>();
      let ExclusiveStartKey: Item | undefined;
      do {
        const page = await client().send(
          new QueryCommand({
            TableName,
            KeyConditionExpression: 'pk = :cluster AND begins_with(sk, :prefix)',
            ExpressionAttributeValues: { ':cluster': { S: cluster }, ':prefix': { S: keyPrefix } },
            ConsistentRead: true,
            ExclusiveStartKey,
          }),
        );
        for (const item of page.Items ?? []) rows.set(item.sk?.S ?? '', rowOf(item));
        ExclusiveStartKey = page.LastEvaluatedKey;
      } while (ExclusiveStartKey);
      return rows;
    },

    async put(cluster, key, row) {
      await client().send(new PutItemCommand({ TableName, Item: itemOf(cluster, key, row) }));
    },

    async swap(cluster, key, revision, row) {
      // The SDK repeats a write whose reply was lost, and the repeat must not lose to the first try.
      const unchanged = revision === undefined ? 'attribute_not_exists(pk)' : 'revision = :before';
      const command = new PutItemCommand({
        TableName,
        Item: itemOf(cluster, key, row),
        ConditionExpression: `${unchanged} OR revision = :after`,
        ExpressionAttributeValues: {
          ':after': { S: row.revision },
          ...(revision !== undefined && { ':before': { S: revision } }),
        },
      });
      try {
        await client().send(command);
        return true;
      } catch (error) {
        if (error instanceof Error && error.name === 'ConditionalCheckFailedException') return false;
        throw error;
      }
    },

    async delete(cluster, key) {
      await client().send(new DeleteItemCommand({ TableName, Key: keyOf(cluster, key) }));
    },
  };
}
