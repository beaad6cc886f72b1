import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { CreateQueueCommand } from '@aws-sdk/client-sqs';
import { LOOPS } from '../../events/wake.ts';
import { createAws } from '../../sandbox/aws/aws.ts';
import type { Instance } from '../../sandbox/aws/ec2/state.ts';
import { serveAws } from '../../sandbox/live/aws-endpoint.ts';
import { systemClock } from '../../shared/platform/clock.ts';
import { createPorts, type Ports } from '../../shared/runtime/ports.ts';
import { QueueClient } from '../../shared/state/backends/sqs.ts';

export const CLUSTER = 'sandbox';

export interface BareDeployment {
  environmentOf(functionName: string): Record<string, string>;
  /** For looking into the table and the bucket. */
  readonly ports: Ports;
  stop(): Promise<void>;
}

/** A table, a bucket and queues that nothing polls, so that a function runs only when it is invoked by hand. */
export async function deployBare(
  server: string,
  instances: readonly Instance[],
  names: readonly string[] = [CLUSTER],
): Promise<BareDeployment> {
  const aws = createAws({ clock: systemClock });
  for (const instance of instances) aws.ec2.instances.set(instance.id, instance);
  const endpoint = await serveAws(aws);
  const config = { ...endpoint.clientConfig(), cacheMiddleware: true };
  const table = new CreateTableCommand({
    TableName: 'joiner',
    BillingMode: 'PAY_PER_REQUEST',
    AttributeDefinitions: ['pk', 'sk'].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
    KeySchema: [
      { AttributeName: 'pk', KeyType: 'HASH' },
      { AttributeName: 'sk', KeyType: 'RANGE' },
    ],
  });
  await new DynamoDBClient(config).send(table);
  await new S3Client(config).send(new CreateBucketCommand({ Bucket: 'joiner' }));
  const queues: Record<string, string | undefined> = {};
  for (const QueueName of LOOPS)
    queues[QueueName] = (await new QueueClient(config).send(new CreateQueueCommand({ QueueName }))).QueueUrl;

  const kubeconfig = {
    clusters: [{ name: CLUSTER, cluster: { server, 'insecure-skip-tls-verify': true } }],
    contexts: [{ name: CLUSTER, context: { cluster: CLUSTER } }],
    'current-context': CLUSTER,
  };
  const join = {
    endpoint: 'https://sandbox.invalid',
    caBundle: 'Y2E=',
    kubernetesVersion: '1.34',
    serviceCidr: '172.20.0.0/16',
  };
  for (const name of names) {
    const ec2 = { region: aws.region, clusterName: name, join };
    const cluster = { version: 1, name, connections: { nodes: { secretId: name } }, ec2 };
    aws.secrets.secrets.set(name, JSON.stringify(kubeconfig));
    aws.ssm.parameters.set(`/joiner/${name}`, JSON.stringify(cluster));
  }

  const environmentOf = (functionName: string) => ({
    ...endpoint.environment(),
    JOINER_DEPLOYMENT: 'joiner',
    JOINER_FUNCTION: functionName,
    JOINER_TABLE: 'joiner',
    JOINER_BUCKET: 'joiner',
    JOINER_EVENT_BUS: 'default',
    JOINER_CLUSTERS: '/joiner',
    JOINER_QUEUES: JSON.stringify(queues),
  });
  async function stop(): Promise<void> {
    aws.stop();
    await endpoint.stop();
  }
  return { environmentOf, ports: createPorts(environmentOf('bench'), { aws: config }), stop };
}
