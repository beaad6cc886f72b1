import type { Context, SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { FUNCTIONS, type FunctionName, visibilitySeconds } from '../../shared/deployment/functions.ts';
import { type EpochMs, MINUTE_MS, SECOND_MS } from '../../shared/model/time.ts';
import type { Message, Sqs } from './aws/sqs.ts';
import { Container } from './container.ts';
import type { Random } from './random.ts';
import type { VirtualClock } from './virtual-clock.ts';

const POLL_MS = 15;
const COLD_START_MS = 400;
/** An eighth of an account's usual quota. */
const MAX_CONCURRENCY = 125;
const TICK = JSON.stringify({ version: 1, type: 'tick' });

export type Handler = (event: SQSEvent, context: Context) => Promise<SQSBatchResponse | undefined>;

export interface Invocation {
  readonly functionName: FunctionName;
  readonly startedAt: EpochMs;
  /** The cold start before it, if there was one. */
  readonly initMs: number;
  readonly memoryMb: number;
  readonly messages: readonly Message[];
  endedAt?: EpochMs;
  /** `failed` means that it threw, or reported a message as failed. */
  outcome?: 'done' | 'failed' | 'crashed' | 'timed-out';
  error?: unknown;
}

interface Warm {
  readonly container: Container;
  readonly handler: Handler;
}

export interface LambdaParts {
  readonly clock: VirtualClock;
  readonly random: Random;
  readonly sqs: Sqs;
  /** In place of the function's usual size. */
  memoryMb?(): number;
  /** What a function's index.ts does on a cold start. */
  load(container: Container): Handler;
}

const recordOf = ({ id, body, receives, sentAt, queue }: Message): SQSRecord => ({
  messageId: id,
  receiptHandle: `${id}-${receives}`,
  body,
  attributes: {
    ApproximateReceiveCount: String(receives),
    ApproximateFirstReceiveTimestamp: String(sentAt),
    SentTimestamp: String(sentAt),
    SenderId: 'world',
  },
  messageAttributes: {},
  md5OfBody: '',
  eventSource: 'aws:sqs',
  eventSourceARN: `arn:aws:sqs:us-east-1:111111111111:${queue}`,
  awsRegion: 'us-east-1',
});

/** One function with its queue, its schedule and its warm containers. */
export class Lambda {
  readonly invocations: Invocation[] = [];
  readonly #name: FunctionName;
  readonly #parts: LambdaParts;
  readonly #waiting: Message[] = [];
  readonly #warm: Warm[] = [];
  readonly #running = new Set<Container>();
  #isPolling = false;

  constructor(name: FunctionName, parts: LambdaParts) {
    this.#name = name;
    this.#parts = parts;
  }

  get isIdle(): boolean {
    return this.#running.size + this.#waiting.length === 0;
  }

  /** A schedule fires at some fixed second of its minute. */
  startSchedule(firstAfterMs: number): void {
    const { tickMinutes } = FUNCTIONS[this.#name];
    if (tickMinutes === undefined) return;
    this.#parts.clock.after(firstAfterMs, () => {
      this.#parts.sqs.send(this.#name, TICK);
      this.startSchedule(tickMinutes * MINUTE_MS);
    });
  }

  receive(message: Message): void {
    this.#waiting.push(message);
    this.#poll();
  }

  /** Kills whatever is running, and loses every warm container with its caches. */
  restart(): void {
    this.#warm.length = 0;
    for (const container of [...this.#running]) container.kill();
  }

  #poll(): void {
    if (this.#isPolling || this.#waiting.length === 0) return;
    this.#isPolling = true;
    this.#parts.clock.after(POLL_MS, () => {
      this.#isPolling = false;
      while (this.#waiting.length > 0 && this.#running.size < MAX_CONCURRENCY) {
        const batch = this.#waiting.splice(0, FUNCTIONS[this.#name].batchSize);
        this.#invoke(batch.map((message) => ({ ...message, receives: message.receives + 1 })));
      }
    });
  }

  #invoke(messages: readonly Message[]): void {
    const { clock, random, sqs, load } = this.#parts;
    const warm = this.#warm.pop();
    const container = warm?.container ?? new Container(this.#name, clock, random.fork());
    const handler = warm?.handler ?? container.enter(() => load(container));
    const initMs = warm ? 0 : COLD_START_MS;
    const invocation: Invocation = {
      functionName: this.#name,
      startedAt: clock.now() + initMs,
      initMs,
      memoryMb: this.#parts.memoryMb?.() ?? FUNCTIONS[this.#name].memoryMb,
      messages,
    };
    const deadline = invocation.startedAt + FUNCTIONS[this.#name].timeoutSeconds * SECOND_MS;
    const visibleAt = clock.now() + visibilitySeconds(this.#name) * SECOND_MS;

    const end = (outcome: Invocation['outcome'], failed: readonly Message[], error?: unknown) => {
      if (!this.#running.delete(container)) return;
      timeout.cancel();
      container.killed.removeEventListener('abort', die);
      Object.assign(invocation, { outcome, error, endedAt: clock.now() });
      for (const message of failed) sqs.returnAt(visibleAt, message);
      container.freeze();
      if (!container.isDead) this.#warm.push({ container, handler });
      this.#poll();
    };
    const die = () => end(clock.now() >= deadline ? 'timed-out' : 'crashed', messages);
    const finish = (response: SQSBatchResponse | undefined) => {
      const failed = messages.filter(({ id }) => response?.batchItemFailures.some((f) => f.itemIdentifier === id));
      end(failed.length > 0 ? 'failed' : 'done', failed);
    };
    const timeout = clock.after(deadline - clock.now(), () => container.kill());
    container.killed.addEventListener('abort', die);
    this.#running.add(container);
    this.invocations.push(invocation);
    container.thaw();
    container.after(initMs, () => {
      const result = container.enter(async () =>
        handler({ Records: messages.map(recordOf) }, this.#context(deadline, invocation.memoryMb)),
      );
      result.then(finish, (error) => end('failed', messages, error));
    });
  }

  #context(deadline: EpochMs, memoryMb: number): Context {
    const context: Partial<Context> = {
      functionName: this.#name,
      functionVersion: '$LATEST',
      invokedFunctionArn: `arn:aws:lambda:us-east-1:111111111111:function:${this.#name}`,
      memoryLimitInMB: String(memoryMb),
      awsRequestId: this.#parts.random.uuid(),
      getRemainingTimeInMillis: () => deadline - this.#parts.clock.now(),
    };
    return context as Context;
  }
}
