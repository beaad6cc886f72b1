import { DeleteMessageCommand, GetQueueUrlCommand, type Message, ReceiveMessageCommand } from '@aws-sdk/client-sqs';
import { FUNCTIONS, visibilitySeconds } from '../../shared/deployment/functions.ts';
import { SECOND_MS } from '../../shared/model/time.ts';
import { doze } from '../../shared/platform/clock.ts';
import type { Ports } from '../../shared/runtime/ports.ts';
import { QueueClient } from '../../shared/state/backends/sqs.ts';
import type { Invoke } from './invoke.ts';

const RETRY_MS = 5 * SECOND_MS;

export interface InterruptionQueue {
  /** Or its URL. */
  readonly name: string;
  readonly region?: string;
  readonly invoke: Invoke;
  readonly signal: AbortSignal;
  onMessage(message: { body: string; waitedMs: number; handled: boolean }): void;
}

/** Feeds an SQS queue's notices to interrupt until the signal aborts. One that fails stays for the queue to redeliver. */
export async function pollInterruptions({ aws, clock, logger }: Ports, queue: InterruptionQueue): Promise<void> {
  const { name, region, invoke, signal: abortSignal } = queue;
  const sqs = aws.client(QueueClient, { region });
  let QueueUrl = /^https?:/.test(name) ? name : undefined;

  async function receive(): Promise<Message[]> {
    QueueUrl ??= (await sqs.send(new GetQueueUrlCommand({ QueueName: name }), { abortSignal })).QueueUrl;
    const command = new ReceiveMessageCommand({
      QueueUrl,
      MaxNumberOfMessages: FUNCTIONS.interrupt.batchSize,
      WaitTimeSeconds: 20,
      VisibilityTimeout: visibilitySeconds('interrupt'),
      MessageSystemAttributeNames: ['SentTimestamp'],
    });
    return (await sqs.send(command, { abortSignal })).Messages ?? [];
  }

  async function handle(messages: readonly Message[]): Promise<void> {
    const receivedAt = clock.now();
    const handled = await invoke(messages.map(({ Body = '' }) => Body));
    for (const [index, { Body = '', ReceiptHandle, Attributes }] of messages.entries()) {
      const waitedMs = receivedAt - Number(Attributes?.SentTimestamp ?? receivedAt);
      if (handled[index]) await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
      queue.onMessage({ body: Body, waitedMs, handled: handled[index] ?? false });
    }
  }

  while (!abortSignal.aborted) {
    try {
      const messages = await receive();
      if (messages.length > 0) await handle(messages);
    } catch (error) {
      if (!abortSignal.aborted) logger.error(`Could not read interruption queue ${name}.`, { error });
      await doze(clock, RETRY_MS, abortSignal);
    }
  }
}
