import { expect, it } from 'vitest';
import { isReady } from '../../sandbox/memory/kube/objects.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { POD_ANNOTATION } from '../../sandbox/nodes/pod-runner.ts';
import { deployment, nodePool } from '../builders/index.ts';

const CRASHING = { phase: 'Running', containerStatuses: [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }] };

it('gives a bad image a Ready Node, whose pods crash', async () => {
  const nodes = { quirks: () => ({ podsCrash: true }) };
  const world = simulate([nodePool('general'), deployment('web')], { shortcut: true, nodes });
  await world.until(() => world.pods[0]?.status?.phase === 'Running');
  expect([world.nodes.map(isReady), world.pods.map(isReady)]).toEqual([[true], [false]]);
  expect(world.pods[0]?.status).toMatchObject(CRASHING);
});

it('crashes a Ready pod when its annotation says so', async () => {
  const web = deployment('web', { annotations: { [POD_ANNOTATION.crashAfter]: '20s' } });
  const world = simulate([nodePool('general'), web], { shortcut: true });
  await world.until(() => world.pods.some(isReady));
  expect(await world.until(() => !world.pods.some(isReady))).toBe(20);
  expect(world.pods[0]?.status).toMatchObject(CRASHING);
});
