import { readFileSync } from 'node:fs';
import { App, Stack } from 'aws-cdk-lib';
import { expect, it } from 'vitest';
import { Joiner } from '../../infra/index.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { systemClock } from '../../shared/platform/clock.ts';
import { cloudWatchMeter } from '../../shared/platform/telemetry.ts';
import { deployment, nodePool } from '../builders/index.ts';
import { inspect } from '../infra/synth.ts';

const stack = new Stack(new App(), 'Hub');
new Joiner(stack, 'Joiner', { clusters: [{ name: 'main' }] });
const alarms = inspect(stack)
  .all('AWS::CloudWatch::Alarm')
  .map(({ Properties }) => ({ ...Properties, query: Properties.Metrics?.[0].Expression ?? '' }));

it('sends whoever is on call to an entry that exists', () => {
  const headings = [...readFileSync('docs/troubleshooting.md', 'utf8').matchAll(/^### (\w+)/gm)];
  const linked = alarms.map(({ AlarmDescription }) => /troubleshooting\.md#(\w+)/.exec(AlarmDescription)?.[1]);
  expect(linked.sort()).toEqual(headings.map(([, title]) => title.toLowerCase()).sort());
});

it("groups by cluster every alarm but the deployment's own two, over a series that the functions send", () => {
  const [grouped, others] = [true, false].map((wanted) =>
    alarms.filter(({ query }) => query.includes('GROUP BY "Cluster"') === wanted),
  );
  expect(others.map(({ AlarmName }) => AlarmName)).toEqual(['joiner-DeadLetters', 'joiner-Throttled']);
  for (const { query, Threshold } of grouped) {
    const [, metric, schema] = /\((\w+)\) FROM SCHEMA\((.*?)\)/.exec(query);
    const lines = [];
    cloudWatchMeter('joiner', systemClock, (line) => lines.push(JSON.parse(line))).measure(
      'main',
      metric,
      Threshold + 1,
    );
    const [{ Namespace, Dimensions }] = lines[0]._aws.CloudWatchMetrics;
    expect(Dimensions.map((names) => [Namespace, ...names.toSorted()])).toContainEqual(JSON.parse(`[${schema}]`));
    expect(lines[0]).toMatchObject({ Cluster: 'main', Deployment: 'joiner' });
  }
});

it('counts the wakes of a loop that gets no rest, and none of a quiet one', async () => {
  const world = simulate([nodePool('general'), deployment('web')], { shortcut: true });
  const rapid = () => world.hub.logs.filter((line) => line.includes('"RapidWakes":1')).length;
  await world.advance({ minutes: 6 });
  const settled = rapid();
  await world.advance({ minutes: 10 });
  expect(rapid()).toBe(settled);
  for (let seconds = 0; seconds < 20; seconds++) {
    world.send('launch', { version: 1, type: 'wake', cluster: 'sandbox' });
    await world.advance({ seconds: 1 });
  }
  expect(rapid() - settled).toBeGreaterThan(15);
});
