import { describe, expect, it } from 'vitest';
import { runSeed, STORIES } from '../../sandbox/seeds/run-seed.ts';

const range = (count, from = 1) => Array.from({ length: count }, (_, index) => from + index);

describe('seeded faults', () => {
  it.each(range(20))('seed %i ends with every pod running and no machine leaked, doubled or lost', async (seed) => {
    const { world, failure } = await runSeed(seed);
    expect(failure, `npm run seeds -- --seed ${seed}`).toBeUndefined();
    expect(world.pendingPods).toEqual([]);
  });

  const MOVES = {
    emptiness: 'Empty',
    consolidation: 'Underutilized',
    drift: 'Drifted',
    surge: 'Drifted',
    expiry: 'Expired',
    'expiry that replaces first': 'Expired',
    repair: 'Unhealthy',
    'a static pool': 'ScaledIn',
    'a grown daemon': 'Drifted',
    'the return of spot': 'Underutilized',
  };

  // Not every seed gets as far as its move: a pod may hold the node, or the storm may take it first.
  it.each(Object.keys(STORIES.ec2.preludes))('a move for %s is carried through crashes', async (move) => {
    for (const seed of range(10, 100)) {
      const { world, failure } = await runSeed(seed, { with: [move, 'crashes after calls'], shortcut: true });
      expect(failure).toBeUndefined();
      const removals = world
        .calls('kube:patch nodeclaims')
        .map(({ body }) => JSON.parse(body).metadata.annotations?.['joiner.sh/removal']);
      if (removals.some((removal) => removal && JSON.parse(removal).reason === MOVES[move])) return;
    }
    expect.unreachable(`No seed removed a node as ${MOVES[move]}.`);
  });

  it('plays a seed the same way every time', async () => {
    const play = async () => {
      const { world } = await runSeed(7, { with: ['lost replies', 'throttling', 'overlapping invocations'] });
      return world.calls().map(({ at, by, action, path }) => `${at} ${by} ${action} ${path}`);
    };
    expect(await play()).toEqual(await play());
  });
});

describe('the check can fail', () => {
  it.each([
    ['no-client-token', ['lost replies', 'stale reads'], /^One claim, one instance/],
    [
      'no-lease',
      ['overlapping invocations', 'slow calls'],
      /^(One pod, capacity once|Limits hold|One claim, one instance)/,
    ],
    ['no-orphan-guard', ['a claim ripped out'], /taken for an orphan/],
  ])('with %s', async (sabotage, ingredients, broken) => {
    for (const seed of range(40)) {
      const { failure } = await runSeed(seed, { sabotage, with: ingredients, shortcut: true });
      if (failure === undefined) continue;
      expect(failure).toMatch(broken);
      expect((await runSeed(seed, { with: ingredients, shortcut: true })).failure).toBeUndefined();
      return;
    }
    expect.unreachable('No seed noticed.');
  });
});
