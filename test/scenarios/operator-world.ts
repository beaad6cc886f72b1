import { setImmediate } from 'node:timers/promises';
import { Container } from '../../sandbox/memory/container.ts';
import { runJoiner } from '../cli/run-joiner.ts';

/** Runs a command as the cluster's administrator. With `aws`, it has credentials too, and the world's time goes by. */
export async function runJoinerIn(world, args: string[], { aws = false, ...options } = {}) {
  const { hub } = world;
  const outside = { connect: () => world.endpoint.inside, clock: hub.clock };
  if (!aws) return runJoiner(args, { outside, ...options });
  const reach = hub.outsideFor(new Container('resolve', hub.clock, hub.random)).aws;
  const running = runJoiner(args, {
    outside: { ...outside, aws: reach },
    env: { AWS_REGION: 'us-east-1' },
    ...options,
  });
  const waiting = Symbol();
  while ((await Promise.race([running, setImmediate(waiting)])) === waiting) await world.advance({ seconds: 0.05 });
  return running;
}
