import { describe, expect, it } from 'vitest';
import { ACCELERATOR_PRELUDES } from '../../sandbox/seeds/accelerators.ts';
import { runSeed, STORIES } from '../../sandbox/seeds/run-seed.ts';
import { runServiceSeed } from '../../sandbox/seeds/service/run-seed.ts';

const range = (count, from = 1) => Array.from({ length: count }, (_, index) => from + index);

describe.each([
  ['ec2', 6],
  ['cluster-api', 6],
])('seeded faults on %s', (provider, count) => {
  it.each(range(count))('seed %i ends with every pod running and no machine leaked, doubled or lost', async (seed) => {
    const shortcut = seed % 3 > 0;
    const { world, failure } = await runSeed(seed, { provider, shortcut });
    const replay = `npm run seeds -- --provider ${provider} --seed ${seed}${shortcut ? ' --shortcut' : ''}`;
    expect(failure, replay).toBeUndefined();
    expect(world.pendingPods).toEqual([]);
  });
});

describe('seeded faults', () => {
  const MOVES = {
    emptiness: 'Empty',
    consolidation: 'Underutilized',
    drift: 'Drifted',
    surge: 'Drifted',
    expiry: 'Expired',
    'immediate expiry': 'Expired',
    repair: 'Unhealthy',
    'a static pool': 'ScaledIn',
    'a grown daemon': 'Drifted',
    'the return of spot': 'Underutilized',
  };

  it.each(Object.keys(ACCELERATOR_PRELUDES))('buy for %s through crashes', async (prelude) => {
    for (const seed of range(3)) {
      const { world, failure } = await runSeed(seed, { with: [prelude, 'crashes after calls'], shortcut: true });
      expect([failure, world.pendingPods]).toEqual([undefined, []]);
    }
  });

  // Not every seed gets as far as its move: a pod may hold the node, or the storm may take it first.
  it.each(Object.keys(STORIES.ec2.preludes).filter((name) => !(name in ACCELERATOR_PRELUDES)))(
    'carry a move for %s through crashes',
    { tags: 'slow' },
    async (move) => {
      for (const seed of range(10, 100)) {
        const { world, failure } = await runSeed(seed, { with: [move, 'crashes after calls'], shortcut: true });
        expect(failure).toBeUndefined();
        const removals = world
          .calls('kube:patch nodeclaims')
          .map(({ body }) => JSON.parse(body).metadata.annotations?.['joiner.sh/removal']);
        if (removals.some((removal) => removal && JSON.parse(removal).reason === MOVES[move])) return;
      }
      expect.unreachable(`No seed removed a node as ${MOVES[move]}.`);
    },
  );

  it('play the same way every time', async () => {
    const play = async () => {
      const { world } = await runSeed(7, { with: ['lost replies', 'throttling', 'overlapping invocations'] });
      return world.calls().map(({ at, by, action, path }) => `${at} ${by} ${action} ${path}`);
    };
    expect(await play()).toEqual(await play());
  });
});

// Any change to the code changes what a seed does, so each case searches, from a seed that has noticed before.
describe('the check can fail', () => {
  it.each([
    ['no-client-token', 1, { with: ['lost replies', 'stale reads'] }, /^One claim, one instance/],
    [
      'no-lease',
      1,
      { with: ['overlapping invocations', 'slow calls'], shortcut: false },
      /^(One pod, capacity once|Limits hold|One claim, one instance)/,
    ],
    ['no-orphan-guard', 1, { with: ['a claim ripped out'] }, /taken for an orphan/],
    ['no-budgets', 1, { with: ['emptiness'] }, /^No budget is exceeded/],
    ['no-do-not-disrupt', 10, { with: ['drift'] }, /was deleted under batch|^No PDB or do-not-disrupt/],
    ['no-delete-mark', 1, { with: ['emptiness'], provider: 'cluster-api' }, /^No innocent Machine goes/],
  ])('with %s', async (sabotage, from, ingredients, broken) => {
    const options = { shortcut: true, ...ingredients };
    for (const seed of range(60, from)) {
      const { failure } = await runSeed(seed, { ...options, sabotage });
      if (failure === undefined) continue;
      expect(failure).toMatch(broken);
      expect((await runSeed(seed, options)).failure).toBeUndefined();
      return;
    }
    expect.unreachable('No seed noticed.');
  });
});

describe('seeded hazards', () => {
  it.each([
    ...range(3).map((seed) => [seed, 'as drawn']),
    [132, 'pods that must share a node lose their pool'],
    [155, 'a good image comes with a bad edit'],
    [172, 'pods with affinity terminate on a dead node'],
    [187, 'a bad edit reaches nodes that no move launched'],
    [486, 'a machine is late on an image that is then set aside'],
    [519, 'a kubelet dies before its node is Initialized'],
    [555, "a bad edit reaches a deleted pool's node"],
    [642, 'a bad edit reaches every node that replaces a dead zone'],
  ])('seed %i keeps every workload serving: %s', async (seed) => {
    const { failure } = await runServiceSeed(seed, { shortcut: true });
    expect(failure, `npm run seeds -- --kind service --seed ${seed} --shortcut`).toBeUndefined();
  });

  it.each([
    [
      'no-pod-rules',
      ['drift', 'pods without an owner'],
      /^(No pod without an owner is lost|A pod that is not safe to evict stays)/,
    ],
    ['no-replacement-first', ['nodes that expire together'], /^Most pods serve/],
    ['no-recovery-check', ['a bad edit'], /^(Moves that fail are stopped|Most pods serve)/],
    ['no-failing-places', ['a dead zone'], /^Every pod that could run does/],
    ['no-repair', ['dead kubelets'], /^(Every pod that could run does|Dead nodes go|Moves finish)/],
    ['no-brake', ['a pod that never lands'], /^No runaway/],
  ])('notice %s', async (sabotage, hazards, broken) => {
    const options = { shortcut: true, with: hazards };
    for (const seed of range(10)) {
      const { failure } = await runServiceSeed(seed, { ...options, sabotage });
      if (failure === undefined) continue;
      expect(failure).toMatch(broken);
      expect((await runServiceSeed(seed, options)).failure).toBeUndefined();
      return;
    }
    expect.unreachable('No seed noticed.');
  });
});
