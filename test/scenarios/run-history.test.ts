import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { afterAll, expect, it } from 'vitest';
import { Container } from '../../sandbox/memory/container.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { deployment, nodePool } from '../builders/index.ts';
import { runJoiner } from '../cli/run-joiner.ts';
import { nameOf } from './disruption-world.ts';
import { runJoinerIn } from './operator-world.ts';

const folder = mkdtempSync(join(tmpdir(), 'joiner-run-history-'));
afterAll(() => rmSync(folder, { recursive: true }));
const config = join(folder, 'joiner.yaml');
writeFileSync(config, JSON.stringify({ region: 'us-east-1', clusters: [{ name: 'sandbox' }] }));

it('keeps the history of "joiner run" in a folder, where history and why find it', async () => {
  const world = simulate([nodePool('general'), deployment('web', { cpu: '1' })], { config: false, relay: false });
  const container = new Container('run', world.hub.clock, world.hub.random.fork());
  const stopping = new AbortController();
  const outside = world.hub.outsideFor(container);
  container.enter(() =>
    runJoiner(['run', '--config', config, '--history', folder], { outside, signal: stopping.signal }),
  );
  /** The disk takes real time, which the world's clock would run past. */
  async function until(condition) {
    for (let seconds = 0; !(await condition()); seconds++) {
      expect(seconds).toBeLessThan(1200);
      await world.advance({ seconds: 1 });
      await setTimeout(2);
    }
  }
  await until(() => world.nodes.length > 0 && world.pendingPods.length === 0);
  const node = nameOf(world.nodes[0]);
  world.scale('web', 0);
  await until(() => world.claims.length === 0);
  await until(async () =>
    (await runJoinerIn(world, ['history', '--from', folder, '--node', node])).stdout.includes('Terminated'),
  );
  container.enter(() => stopping.abort());

  for (const { metadata } of world.list('Event')) world.delete('Event', `${metadata.namespace}/${metadata.name}`);
  const { stdout } = await runJoinerIn(world, ['why', 'node', node, '--from', folder, '--offline']);
  expect(stdout).toMatch(/Gone\n.*\(Empty\)/);
});

it('refuses a folder that cannot be made', async () => {
  const { code, stderr } = await runJoiner(['run', '--config', config, '--history', config]);
  expect([code, stderr]).toEqual([1, expect.stringContaining('Name a folder')]);
});
