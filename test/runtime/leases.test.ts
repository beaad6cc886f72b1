import { describe, expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { metrics, probe, wake, warmUp } from './probe.ts';

/** With the relay on and nothing happening, a loop is woken by the test alone for five minutes. */
async function quietWorld(behaviour = {}) {
  const world = simulate();
  let armed = false;
  const passes = probe(world, 'launch', { apply: (...args) => (armed ? behaviour.apply?.(...args) : undefined) });
  await warmUp(world, passes);
  armed = true;
  return { world, passes, startAt: world.now };
}

const secondsAfter = (startAt, passes) => passes.map(({ at }) => Math.floor((at - startAt) / 1000));

describe("a loop's lease", () => {
  it('turns wakes that come during a pass into exactly one more, straight after it', async () => {
    const { world, passes } = await quietWorld({ apply: (pass) => pass.clock.sleep(5000) });
    for (let second = 0; second < 4; second++) {
      wake(world, 'launch');
      await world.advance({ seconds: 1 });
    }
    await world.advance({ minutes: 2 });

    expect(passes).toHaveLength(2);
    expect(passes[1].at).toBeGreaterThan(passes[0].endedAt);
    expect(passes[1].at - passes[0].endedAt).toBeLessThan(1000);
  });

  it('answers a batch of wakes for one cluster with one pass', async () => {
    const { world, passes } = await quietWorld();
    for (let count = 0; count < 5; count++) wake(world, 'launch');
    await world.advance({ seconds: 30 });
    expect(passes).toHaveLength(1);
  });

  it('keeps a wake that met a holder who then died, until the lease has run out', async () => {
    const { world, passes, startAt } = await quietWorld({
      apply: (pass, count) => pass.clock.sleep(count === 1 ? 9000 : 0),
    });
    wake(world, 'launch');
    await world.advance({ seconds: 1 });
    wake(world, 'launch');
    await world.advance({ seconds: 1 });
    world.restart('launch');
    await world.advance({ seconds: 21 });

    // The dead holder's own message comes back only after 25 seconds.
    expect(passes).toHaveLength(2);
    expect(secondsAfter(startAt, passes)[1]).toBeGreaterThanOrEqual(20);
  });

  it('is not lost to its own write when the reply goes missing', async () => {
    const { world, passes } = await quietWorld();
    world.inject((call) => call.by === 'launch' && call.action === 'dynamodb:PutItem', { lose: 'reply' }, { times: 1 });
    wake(world, 'launch');
    await world.advance({ seconds: 3 });
    expect(passes).toHaveLength(1);
  });

  it('refuses a write once the deadline has passed', async () => {
    const late = { metadata: { name: 'late', namespace: 'default' }, involvedObject: {} };
    const { world } = await quietWorld({
      async apply(pass, count) {
        if (count > 1) return;
        await pass.clock.sleep(pass.deadline - pass.clock.now());
        await pass.kube.create(KIND.event, late);
      },
    });
    wake(world, 'launch');
    await world.advance({ seconds: 30 });

    expect(world.get('Event', 'late')).toBeUndefined();
    expect(world.reports('PassFailed')[0].message).toContain('ran out of time');
  });

  it('is waited out when the table is emptied under its holder', async () => {
    const { world, passes, startAt } = await quietWorld({
      apply: (pass, count) => pass.clock.sleep(count === 1 ? 15_000 : 0),
    });
    wake(world, 'launch');
    await world.advance({ seconds: 1 });
    world.emptyTable();
    wake(world, 'launch');
    await world.advance({ seconds: 40 });

    expect(passes[1].at).toBeGreaterThan(passes[0].endedAt);
    expect(passes[0].pass.storeLostAt).toBeUndefined();
    expect(passes[1].pass.storeLostAt).toBeGreaterThan(startAt);
  });
});

describe('the capacity lease', () => {
  function contenders(world, work) {
    const results = [];
    for (const loop of ['provision', 'disrupt']) {
      const apply = async (pass) => void results.push(await pass.withLease('capacity', () => work(pass)));
      probe(world, loop, { apply });
      wake(world, loop);
    }
    return results;
  }

  it('goes to one of two loops that ask at once, and is free again afterwards', async () => {
    const { world } = await quietWorld();
    const results = contenders(world, (pass) => pass.clock.sleep(2000).then(() => 'held'));
    await world.advance({ seconds: 5 });
    wake(world, 'disrupt');
    await world.advance({ seconds: 5 });
    expect(results).toEqual(['busy', 'held', 'held']);
  });

  it('tells its holder whether anyone has held it since the pass began', async () => {
    const world = simulate();
    const idle = [];
    const take = (pass) => pass.withLease('capacity', async ({ wasUnused }) => idle.push(wasUnused));
    const passes = probe(world, 'provision', { apply: (pass) => take(pass).then(() => take(pass)) });
    await warmUp(world, passes);
    idle.length = 0;
    wake(world, 'provision');
    await world.advance({ seconds: 1 });
    expect(idle).toEqual([true, false]);
  });

  it('goes to no one for a whole lease after the table is emptied', async () => {
    const { world } = await quietWorld();
    const outcomes = [];
    probe(world, 'provision', {
      async apply(pass) {
        if (outcomes.length === 0) world.emptyTable();
        outcomes.push([world.now, await pass.withLease('capacity', async () => 'held')]);
        return { lookAgainAt: world.now + 5000 };
      },
    });
    wake(world, 'provision');
    await world.until(() => outcomes.at(-1)?.[1] === 'held');
    expect(outcomes.at(-1)[0] - outcomes[0][0]).toBeGreaterThanOrEqual(60_000);
  });
});

describe("a loop's timer", () => {
  it('fires once, at the time last asked for', async () => {
    const asks = [20_000, 40_000];
    const { world, passes, startAt } = await quietWorld({
      apply: (pass, count) => asks[count - 1] && { lookAgainAt: pass.clock.now() + asks[count - 1] },
    });
    wake(world, 'launch');
    await world.advance({ seconds: 5 });
    wake(world, 'launch');
    await world.advance({ minutes: 3 });
    expect(secondsAfter(startAt, passes)).toEqual([0, 5, 45]);
  });

  it('is made up for by the next tick when its message is lost', async () => {
    const { world, passes } = await quietWorld({
      apply: (pass, count) => (count === 1 ? { lookAgainAt: pass.clock.now() + 5000 } : undefined),
    });
    const toNowhere = (body) => body.replace('/launch', '/collect');
    world.inject(
      (call) => call.by === 'launch' && call.action === 'sqs:SendMessage',
      { editRequest: toNowhere },
      { times: 1 },
    );
    wake(world, 'launch');
    await world.advance({ seconds: 30 });
    expect(passes).toHaveLength(1);
    await world.advance({ seconds: 30 });
    expect(passes).toHaveLength(2);
  });
});

describe('ticks', () => {
  it('cost one query each while the relay is healthy, and a pass every five minutes', async () => {
    const { world, passes } = await quietWorld();
    const before = world.calls().length;
    await world.advance({ minutes: 4 });
    const calls = world
      .calls()
      .slice(before)
      .filter(({ by, action }) => by === 'launch' && !action.startsWith('ssm'));
    expect(calls.map(({ action }) => action)).toEqual(Array(4).fill('dynamodb:Query'));

    await world.advance({ minutes: 7 });
    expect(passes).toHaveLength(2);
  });

  it('run every minute with the relay off', async () => {
    const world = simulate([], { relay: false });
    const passes = probe(world, 'launch');
    await world.advance({ minutes: 5 });
    expect(passes).toHaveLength(5);
  });
});

describe('a failure', () => {
  it.each(['refuses', 'hangs'])('is retried within seconds of an API server that %s coming back', async (how) => {
    const world = simulate([], { relay: false });
    const passes = probe(world, 'launch');
    await warmUp(world, passes);
    const end = world.apiOutage({ how });
    wake(world, 'launch');
    await world.advance({ seconds: 115 });
    expect(passes).toEqual([]);
    end();

    expect(await world.until(() => passes.length > 0)).toBeLessThan(how === 'hangs' ? 25 : 10);
    expect(world.reports('ClusterUnreachable')).not.toEqual([]);
    expect(metrics(world, 'ClusterUnreachable')[0]).toMatchObject({
      _aws: { CloudWatchMetrics: [{ Namespace: 'Joiner', Dimensions: [['Deployment'], ['Deployment', 'Cluster']] }] },
      Deployment: 'joiner',
      ClusterUnreachable: 1,
    });
    expect(world.deadLetters).toEqual([]);
  });

  it('in one cluster does not delay another', async () => {
    const world = simulate();
    world.addCluster('other');
    const passes = probe(world, 'launch');
    await warmUp(world, passes);
    world.apiOutage({ how: 'hangs' });
    wake(world, 'launch');
    wake(world, 'launch', 'other');
    expect(await world.until(() => passes.some(({ cluster }) => cluster === 'other'))).toBeLessThan(1);
  });

  it('to read a message sends that one alone to the dead-letter queue', async () => {
    const { world, passes } = await quietWorld();
    world.send('launch', '{"type":"wake"');
    wake(world, 'launch');
    wake(world, 'launch', 'removed-long-ago');
    await world.advance({ seconds: 270 });
    expect(passes).toHaveLength(1);
    expect(world.deadLetters.map(({ body }) => body)).toEqual(['{"type":"wake"']);
  });
});
