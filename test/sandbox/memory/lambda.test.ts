import { describe, expect, it } from 'vitest';
import { Sqs } from '../../../sandbox/memory/aws/sqs.ts';
import { Lambda } from '../../../sandbox/memory/lambda.ts';
import { Random } from '../../../sandbox/memory/random.ts';
import { VirtualClock } from '../../../sandbox/memory/virtual-clock.ts';
import { FUNCTIONS, MAX_RECEIVES, visibilitySeconds } from '../../../shared/deployment/functions.ts';

function host(handle) {
  const [clock, random] = [new VirtualClock(0), new Random(1)];
  const sqs = new Sqs(clock, random);
  const containers = [];
  const load = (container) => {
    containers.push(container);
    return (event, context) => handle(event.Records, container.clock, context);
  };
  const lambda = new Lambda('launch', { clock, random, sqs, load });
  sqs.onArrival = (message) => lambda.receive(message);
  const outcomes = () => lambda.invocations.map(({ outcome }) => outcome);
  return { sqs, lambda, containers, outcomes, runTo: (seconds) => clock.runUntil(seconds * 1000) };
}

describe('the Lambda host', () => {
  it('stops a function at its timeout, and delivers its message again once that is visible', async () => {
    const finished = [];
    const { sqs, lambda, outcomes, runTo } = host(async ([{ attributes }], clock) => {
      await clock.sleep(attributes.ApproximateReceiveCount === '1' ? 3_600_000 : 1);
      finished.push(attributes.ApproximateReceiveCount);
    });
    sqs.send('launch', 'slow');
    await runTo(7200);

    const [first, second] = lambda.invocations;
    expect(outcomes()).toEqual(['timed-out', 'done']);
    expect(first.endedAt - first.startedAt).toBe(FUNCTIONS.launch.timeoutSeconds * 1000);
    expect(second.startedAt - first.startedAt).toBeGreaterThanOrEqual(visibilitySeconds('launch') * 1000);
    expect(finished).toEqual(['2']);
  });

  it('retries only the message that failed, until it is dead-lettered', async () => {
    const seen = [];
    const { sqs, runTo } = host(async (records) => {
      seen.push(...records.map(({ body }) => body));
      const failed = records.filter(({ body }) => body === 'bad');
      return { batchItemFailures: failed.map(({ messageId }) => ({ itemIdentifier: messageId })) };
    });
    sqs.send('launch', 'good');
    sqs.send('launch', 'bad');
    await runTo(3600);

    expect(seen).toEqual(['good', ...Array(MAX_RECEIVES).fill('bad')]);
    expect(sqs.deadLetters.map(({ body }) => body)).toEqual(['bad']);
  });

  it('gives invocations that overlap a container each, and reuses one that is free', async () => {
    const { sqs, containers, outcomes, runTo } = host((_, clock) => clock.sleep(2000));
    for (const delayMs of [0, 1000, 10_000]) sqs.send('launch', 'wake', delayMs);
    await runTo(60);

    expect([outcomes(), containers.length]).toEqual([['done', 'done', 'done'], 2]);
  });

  it('freezes unfinished work until the next invocation', async () => {
    const wokeAt = [];
    const { sqs, runTo } = host(async (_, clock) => void clock.sleep(1000).then(() => wokeAt.push(clock.now())));
    sqs.send('launch', 'wake');
    sqs.send('launch', 'wake', 30_000);
    await runTo(60);

    expect(wokeAt.map((at) => Math.floor(at / 1000))).toEqual([30]);
  });

  it('gives a function virtual timers, and leaves everyone else the real ones', async () => {
    const times = [];
    const { sqs, runTo } = host(async () => {
      times.push(Date.now());
      clearTimeout(setTimeout(() => times.push('cancelled'), 1));
      await new Promise((resolve) => setTimeout(resolve, 10_000));
      times.push(Date.now());
    });
    sqs.send('launch', 'wake');
    await runTo(60);

    expect(times).toEqual([times[0], times[0] + 10_000]);
    expect(Date.now()).toBeGreaterThan(Date.UTC(2025, 0));
  });
});
