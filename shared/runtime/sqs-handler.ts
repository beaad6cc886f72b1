import { BatchProcessor, EventType, processPartialResponse } from '@aws-lambda-powertools/batch';
import { injectLambdaContext } from '@aws-lambda-powertools/logger/middleware';
import middy from '@middy/core';
import type { Context, SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import type { EpochMs } from '../model/time.ts';
import type { Ports } from './ports.ts';

export type SqsHandler = (event: SQSEvent, context: Context) => Promise<SQSBatchResponse>;

export interface Invocation {
  readonly records: readonly SQSRecord[];
  /** When it will be stopped. */
  readonly endsAt: EpochMs;
  readonly memoryMb: number;
}

/** Handles a batch's messages side by side. One that throws is retried alone, and in the end dead-lettered. */
export function createSqsHandler(
  ports: Ports,
  begin: (invocation: Invocation) => (record: SQSRecord) => Promise<unknown>,
): SqsHandler {
  // Passes keep their own deadlines, by the Clock, so middy's timer is off.
  return middy<SQSEvent, SQSBatchResponse>({ timeoutEarlyInMillis: 0 })
    .use(injectLambdaContext(ports.logger))
    .handler((event, context) => {
      const endsAt = ports.clock.now() + context.getRemainingTimeInMillis();
      const handle = begin({ records: event.Records, endsAt, memoryMb: Number(context.memoryLimitInMB) });
      const handleLoudly = async (record: SQSRecord): Promise<unknown> => {
        try {
          return await handle(record);
        } catch (error) {
          ports.logger.error('A message failed, and will come again.', { messageId: record.messageId, error });
          throw error;
        }
      };
      // A processor keeps its batch in its own fields, so invocations that overlap cannot share one.
      const processor = new BatchProcessor(EventType.SQS);
      return processPartialResponse(event, handleLoudly, processor, { context, throwOnFullBatchFailure: false });
    });
}
