import type { Context, SQSRecord } from 'aws-lambda';
import { FUNCTIONS, type FunctionName } from '../../shared/deployment/functions.ts';
import { SECOND_MS } from '../../shared/model/time.ts';
import { withTimeout } from '../../shared/platform/clock.ts';
import type { Ports } from '../../shared/runtime/ports.ts';
import type { SqsHandler } from '../../shared/runtime/sqs-handler.ts';

/** Hands message bodies to a function, and says of each whether it was dealt with. */
export type Invoke = (bodies: readonly string[]) => Promise<boolean[]>;

/** Calls a handler as Lambda would, with the same time limit. Handlers read no more of a record or context than this. */
export function invokerOf(name: FunctionName, ports: Ports, createHandler: (ports: Ports) => SqsHandler): Invoke {
  const { clock, logger, newId } = ports;
  const handler = createHandler(ports);
  const timeoutMs = FUNCTIONS[name].timeoutSeconds * SECOND_MS;
  return async (bodies) => {
    const endsAt = clock.now() + timeoutMs;
    const Records = bodies.map((body, index) => ({ messageId: `${index}`, body }) as SQSRecord);
    const context = { awsRequestId: newId(12), getRemainingTimeInMillis: () => endsAt - clock.now() } as Context;
    try {
      const { batchItemFailures } = await withTimeout(clock, timeoutMs, () => handler({ Records }, context));
      return Records.map(({ messageId }) => !batchItemFailures.some((each) => each.itemIdentifier === messageId));
    } catch (error) {
      logger.error(`A call to ${name} did not finish.`, { error });
      return bodies.map(() => false);
    }
  };
}
