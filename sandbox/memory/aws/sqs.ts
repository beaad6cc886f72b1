import { createHash } from 'node:crypto';
import type { SendMessageBatchRequest, SendMessageRequest } from '@aws-sdk/client-sqs';
import { MAX_RECEIVES } from '../../../shared/deployment/functions.ts';
import { type EpochMs, SECOND_MS } from '../../../shared/model/time.ts';
import { AwsError, type Service } from '../../aws/call.ts';
import { jsonService } from '../../aws/json-protocol.ts';
import type { Random } from '../random.ts';
import type { VirtualClock } from '../virtual-clock.ts';

const MAX_DELAY_SECONDS = 900;
const MAX_BATCH = 10;

export interface Message {
  readonly id: string;
  readonly queue: string;
  readonly body: string;
  readonly sentAt: EpochMs;
  readonly receives: number;
}

/** Standard queues, named by the last part of their URL. Receiving is the Lambda host's business. */
export class Sqs {
  readonly deadLetters: Message[] = [];
  /** How late each copy of a message arrives, in milliseconds. No copies loses it, and two repeat it. */
  copiesOf = (_message: Message): readonly number[] => [0];
  onArrival = (_message: Message): void => {};
  readonly #clock: VirtualClock;
  readonly #random: Random;

  constructor(clock: VirtualClock, random: Random) {
    this.#clock = clock;
    this.#random = random;
  }

  readonly service: Service = jsonService({
    SendMessage: (input: SendMessageRequest) => this.#accept(input),
    SendMessageBatch: ({ QueueUrl, Entries = [] }: SendMessageBatchRequest) => {
      if (Entries.length === 0) throw new AwsError('EmptyBatchRequest', 'The batch is empty.');
      if (Entries.length > MAX_BATCH) throw new AwsError('TooManyEntriesInBatchRequest', 'Send 10 at most.');
      return {
        Failed: [],
        Successful: Entries.map((entry) => ({ Id: entry.Id, ...this.#accept({ QueueUrl, ...entry }) })),
      };
    },
  });

  send(queue: string, body: string, delayMs = 0): string {
    const message = { id: this.#random.id(16), queue, body, sentAt: this.#clock.now(), receives: 0 };
    for (const lateMs of this.copiesOf(message)) this.#clock.after(delayMs + lateMs, () => this.onArrival(message));
    return message.id;
  }

  /** For a message that was received and not deleted. */
  returnAt(visibleAt: EpochMs, message: Message): void {
    this.#clock.after(visibleAt - this.#clock.now(), () => {
      if (message.receives >= MAX_RECEIVES) this.deadLetters.push(message);
      else this.onArrival(message);
    });
  }

  #accept({ QueueUrl = '', MessageBody = '', DelaySeconds = 0 }: SendMessageRequest): object {
    if (!Number.isInteger(DelaySeconds) || DelaySeconds < 0 || DelaySeconds > MAX_DELAY_SECONDS) {
      throw new AwsError('InvalidParameterValue', `DelaySeconds must be from 0 to 900, not ${DelaySeconds}.`);
    }
    const MessageId = this.send(QueueUrl.split('/').at(-1) ?? '', MessageBody, DelaySeconds * SECOND_MS);
    return { MessageId, MD5OfMessageBody: createHash('md5').update(MessageBody).digest('hex') };
  }
}
