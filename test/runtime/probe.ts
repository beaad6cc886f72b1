import { Lambda } from '../../sandbox/memory/lambda.ts';
import { createLoopHandler } from '../../shared/runtime/loop-handler.ts';

/** Hosts a loop of the test's own in place of a real one, under the real runner. Gives the passes that it makes. */
export function probe(world, loop, { read, apply, preview } = {}) {
  const { hub } = world;
  const passes = [];
  const spec = {
    loop,
    async read(pass) {
      const record = { at: world.now, cluster: pass.cluster.name, mode: pass.mode, paused: pass.paused, pass };
      passes.push(record);
      record.input = await read?.(pass, passes.length);
      return record;
    },
    decide: () => ({}),
    async apply(pass, _decision, record) {
      record.applied = true;
      const next = await apply?.(pass, passes.length);
      record.endedAt = world.now;
      return next;
    },
    preview,
  };
  const load = (container) => createLoopHandler(hub.portsFor(container), spec);
  hub.lambdas.set(loop, new Lambda(loop, { clock: hub.clock, random: hub.random.fork(), sqs: hub.sqs, load }));
  return passes;
}

export const wake = (world, loop, cluster = 'sandbox') => world.send(loop, { version: 1, type: 'wake', cluster });

/** Lets the first ticks pass and forgets them, leaving most of a minute before the next. */
export async function warmUp(world, ...probes) {
  await world.advance({ seconds: 10 });
  for (const passes of probes) passes.length = 0;
}

export const metrics = (world, name) =>
  world.hub.logs
    .filter((line) => line.includes('CloudWatchMetrics') && line.includes(name))
    .map((line) => JSON.parse(line));
