import { Duration } from 'aws-cdk-lib';
import { Rule, RuleTargetInput, Schedule } from 'aws-cdk-lib/aws-events';
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import { Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import type { LoopMessage } from '../../events/wake.ts';
import {
  byFunction,
  FUNCTION_NAMES,
  FUNCTIONS,
  type FunctionName,
  MAX_RECEIVES,
  visibilitySeconds,
} from '../../shared/deployment/functions.ts';
import type { Names } from '../../shared/deployment/names.ts';

const TICK: LoopMessage = { version: 1, type: 'tick' };
const PRIVATE = { encryption: QueueEncryption.SQS_MANAGED, enforceSSL: true };

/** A queue for each function, and the schedules that wake the loops when nothing else does. */
export class HubQueues extends Construct {
  readonly deadLetters: Queue;
  readonly of: Readonly<Record<FunctionName, Queue>>;

  constructor(scope: Construct, id: string, { names, relay }: { names: Names; relay: boolean }) {
    super(scope, id);
    this.deadLetters = new Queue(this, 'DeadLetters', {
      ...PRIVATE,
      queueName: names.queue('dead-letters'),
      retentionPeriod: Duration.days(14),
    });
    this.of = byFunction((name) => this.addQueue(name, names));

    for (const name of FUNCTION_NAMES) {
      const { tickMinutes } = FUNCTIONS[name];
      if (tickMinutes === undefined || (name === 'relay' && !relay)) continue;
      new Rule(this, `${name}-tick`, {
        description: `Wakes Joiner's ${name} loop`,
        schedule: Schedule.rate(Duration.minutes(tickMinutes)),
        targets: [new SqsQueue(this.of[name], { message: RuleTargetInput.fromObject(TICK) })],
      });
    }
  }

  private addQueue(name: FunctionName, names: Names): Queue {
    return new Queue(this, name, {
      ...PRIVATE,
      queueName: names.queue(name),
      visibilityTimeout: Duration.seconds(visibilitySeconds(name)),
      // A wake is worthless once a later tick exists, but a maintenance notice stays true for days.
      retentionPeriod: name === 'interrupt' ? Duration.days(4) : Duration.hours(3),
      deadLetterQueue: { queue: this.deadLetters, maxReceiveCount: MAX_RECEIVES },
    });
  }
}
