// @module-tag slow
import { expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { deployment, nodePool } from '../builders/index.ts';

it('launches and drains more than one pass can, through throttling, with no pass running into its timeout', async () => {
  const replicas = 60;
  const objects = [nodePool('general'), deployment('web', { replicas, cpu: '1' })];
  const world = simulate(objects, { instanceTypes: ['c6i.large'], shortcut: true });
  world.inject(({ action }) => /^kube:(create|patch|delete) (nodeclaims|nodes|pods)/.test(action), { delayMs: 2500 });
  for (const action of ['ec2:CreateFleet', 'ec2:TerminateInstances'])
    world.fail(action, { code: 'RequestLimitExceeded', status: 503, times: 4 });
  const longestSeconds = (name) =>
    Math.max(
      ...world.invocations
        .filter(({ functionName, endedAt }) => functionName === name && endedAt)
        .map(({ startedAt, endedAt }) => (endedAt - startedAt) / 1000),
    );

  await world.settle({ quietSeconds: 1 });
  expect(world.nodes).toHaveLength(replicas);
  world.delete('NodePool', 'general');
  await world.until(() => world.instances.length + world.claims.length === 0);

  expect(world.everLaunched).toHaveLength(replicas);
  expect(Math.min(longestSeconds('launch'), longestSeconds('terminate'))).toBeGreaterThan(12);
  expect(world.invocations.filter(({ outcome }) => outcome === 'timed-out')).toEqual([]);
});
