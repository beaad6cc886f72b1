import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';
import { runJoiner } from './run-joiner.ts';

const pathOf = (name) => fileURLToPath(new URL(`cases/${name}.yaml`, import.meta.url));
const run = (...names) =>
  runJoiner(['plan', ...names.flatMap((name) => ['-f', pathOf(name)]), '--now', '2026-09-01T12:00:00Z', '-o', 'json']);
const plan = async (...names) => (await run(...names)).json();

describe('a plan that does no harm', () => {
  it.each([
    ['a pod that nothing would make again', 'bare-pod', 'NoController'],
    ['a pod that is not safe to evict', 'safe-to-evict-false', 'DoNotDisrupt'],
    ["a StatefulSet's pod that is restarting", 'restarting-statefulset-pod', 'NotEmpty'],
    ['a pod that nothing can be bought for, past its expiry', 'expired-node-with-device-claim', 'LastReadyPod'],
    ['a pod whose only other home has not settled', 'move-onto-unsettled-node', 'NothingCheaper'],
    ['pods whose spread would block the drain', 'spread-deadlocks-drain', 'SpreadBlocksDrain'],
  ])('keeps the node of %s', async (_, name, code) => {
    const { disrupt, kept } = await plan(name);

    expect(disrupt).toEqual([]);
    expect(kept.find(({ node }) => node === 'n1').code).toBe(code);
  });

  it.each(['job-budget-never-allows', 'percent-budget-never-allows'])(
    'buys nothing for pods that can never be evicted: %s',
    async (name) => expect((await plan(name)).launch).toEqual([]),
  );

  it('lets an unready pod go while its PDB has the healthy pods that it asks for', async () => {
    expect((await plan('unready-pod-holds-node')).disrupt).toMatchObject([{ nodes: ['n1'] }]);
  });

  it('launches from a pool with a budget for Unhealthy', async () => {
    expect((await plan('budget-reason-unhealthy')).launch).toMatchObject([{ pods: ['default/web-0'] }]);
  });
});
