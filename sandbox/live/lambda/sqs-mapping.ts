import { setTimeout } from 'node:timers/promises';
import { DeleteMessageBatchCommand, type Message, ReceiveMessageCommand, type SQSClient } from '@aws-sdk/client-sqs';
import { z } from 'zod';
import type { LambdaFunction } from './function.ts';

export interface Mapping {
  readonly target: LambdaFunction;
  /** Signed with the function's role, which is how Lambda polls. */
  readonly sqs: SQSClient;
  readonly queueUrl: string;
  readonly queueArn: string;
  readonly batchSize: number;
  readonly reportsItemFailures: boolean;
  /** Each batch also goes to a second invocation, at the same time. */
  readonly deliverTwice: boolean;
  readonly signal: AbortSignal;
  log(line: string): void;
}

/** Lambda starts each mapping with five. */
const POLLERS = 5;
const RETRY_MS = 1000;

const batchResponse = z.object({ batchItemFailures: z.array(z.object({ itemIdentifier: z.string() })) });

/** Feeds a queue to a function until the signal aborts. A message that fails returns after its visibility timeout. */
export async function pollQueue(mapping: Mapping): Promise<void> {
  const { sqs, queueUrl: QueueUrl, batchSize, signal, log } = mapping;
  const batches = new Set<Promise<unknown>>();
  const complain = (error: unknown) => signal.aborted || log(`Polling ${QueueUrl} failed: ${error}`);
  const receive = { QueueUrl, MaxNumberOfMessages: batchSize, WaitTimeSeconds: 20 };
  while (!signal.aborted) {
    try {
      const command = new ReceiveMessageCommand({ ...receive, MessageSystemAttributeNames: ['All'] });
      const { Messages = [] } = await sqs.send(command, { abortSignal: signal });
      if (Messages.length === 0 || signal.aborted) continue;
      const batch: Promise<unknown> = deliver(mapping, Messages)
        .catch(complain)
        .finally(() => batches.delete(batch));
      batches.add(batch);
      if (batches.size >= POLLERS) await Promise.race(batches);
    } catch (error) {
      complain(error);
      await setTimeout(RETRY_MS, undefined, { signal }).catch(() => {});
    }
  }
}

async function deliver(mapping: Mapping, messages: readonly Message[]): Promise<void> {
  const { target, sqs, queueUrl: QueueUrl, queueArn, signal, log } = mapping;
  const Records = messages.map((message) => ({
    messageId: message.MessageId,
    receiptHandle: message.ReceiptHandle,
    body: message.Body,
    md5OfBody: message.MD5OfBody,
    attributes: message.Attributes,
    messageAttributes: {},
    eventSource: 'aws:sqs',
    eventSourceARN: queueArn,
    awsRegion: queueArn.split(':')[3],
  }));
  const [{ result, error }] = await Promise.all([
    target.invoke({ Records }),
    mapping.deliverTwice && target.invoke({ Records }),
  ]);
  if (signal.aborted) return;
  if (error) return log(`The invocation failed: ${error}`);
  const failures = mapping.reportsItemFailures ? batchResponse.safeParse(result).data?.batchItemFailures : [];
  const Entries = messages
    .filter(({ MessageId }) => !failures?.some(({ itemIdentifier }) => itemIdentifier === MessageId))
    .map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
  if (Entries.length > 0) await sqs.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }));
}
