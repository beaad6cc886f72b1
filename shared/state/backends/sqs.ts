import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import type { LoopName } from '../../../events/wake.ts';
import { SECOND_MS } from '../../model/time.ts';
import type { AwsAccess, AwsClientConfig } from '../../platform/aws.ts';
import { MAX_DELAY_MS, type Queues } from './backends.ts';

/** Goes to the configured endpoint, not to the host in a queue's URL. */
export class QueueClient extends SQSClient {
  constructor(config: AwsClientConfig) {
    super({ ...config, useQueueUrlAsEndpoint: false });
  }
}

export const sqsQueues = (aws: AwsAccess, urls: Readonly<Partial<Record<LoopName, string>>>): Queues => ({
  async send(loop, message, delayMs = 0) {
    const QueueUrl = urls[loop];
    if (!QueueUrl) throw new Error(`JOINER_QUEUES names no queue for ${loop}.`);
    const DelaySeconds = Math.ceil(Math.min(Math.max(delayMs, 0), MAX_DELAY_MS) / SECOND_MS);
    const command = new SendMessageCommand({ QueueUrl, DelaySeconds, MessageBody: JSON.stringify(message) });
    await aws.client(QueueClient).send(command);
  },
});
