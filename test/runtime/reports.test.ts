import { describe, expect, it } from 'vitest';
import { outgoingOf, sampleOf } from '../../events/outgoing.ts';
import { REASONS } from '../../events/report.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { probe, wake } from './probe.ts';

const about = (name) => ({
  reason: 'PassFailed',
  message: `Something about ${name}.`,
  regarding: [{ kind: 'Pod', namespace: 'default', name, uid: `uid-${name}` }],
  facts: { loop: 'launch' },
});

function reporting(reports) {
  const world = simulate([], { relay: false });
  const passes = probe(world, 'launch', { apply: (pass) => reports.forEach(pass.report) });
  return { world, passes };
}

describe('a report', () => {
  it('goes to EventBridge, the object and the log, and is not repeated for half an hour', async () => {
    const { world } = reporting([about('web'), about('web')]);
    await world.advance({ minutes: 29 });

    expect(world.reports('PassFailed')).toMatchObject([
      { version: 1, function: 'launch', observing: false, ...about('web') },
    ]);
    expect(world.list('Event')).toMatchObject([
      { type: 'Warning', reason: 'PassFailed', involvedObject: { apiVersion: 'v1', kind: 'Pod', uid: 'uid-web' } },
    ]);
    expect(world.hub.logs.filter((line) => line.includes('Something about web.'))).toHaveLength(1);

    await world.advance({ minutes: 2 });
    expect(world.reports('PassFailed')).toHaveLength(2);
  });

  it('that does not fit in one pass is said in the next', async () => {
    const { world } = reporting(Array.from({ length: 600 }, (_, index) => about(`web-${index}`)));
    await world.advance({ seconds: 30 });
    expect(world.reports('PassFailed')).toHaveLength(500);
    expect(world.list('Event')).toHaveLength(100);
    wake(world, 'launch');
    await world.advance({ seconds: 10 });
    expect(new Set(world.reports('PassFailed').map(({ message }) => message)).size).toBe(600);
  });

  it('that cannot be published costs the pass nothing', async () => {
    const { world, passes } = reporting([about('web')]);
    world.fail('events:PutEvents');
    world.fail('kube:create events', { status: 403 });
    await world.advance({ seconds: 50 });
    expect(passes).toHaveLength(1);
    expect(world.invocations.filter(({ outcome }) => outcome !== 'done')).toEqual([]);
  });
});

it.each(Object.keys(REASONS))('%s has a sample that its schema accepts', (reason) => {
  expect(outgoingOf(reason).safeParse(sampleOf(reason)).error).toBeUndefined();
});
