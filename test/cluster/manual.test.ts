// @module-tag slow
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { censusOf } from '../../sandbox/demo/live-stage.ts';
import { freePort } from '../../sandbox/live/loopback.ts';
import { startSandbox, startWorld, type World } from '../../sandbox/live/sandbox.ts';
import { deployment } from '../builders/index.ts';
import { commandsFor } from '../docs/commands.ts';
import { PAGES } from '../docs/pages.ts';
import { openShell } from '../docs/shell.ts';
import { FEW_TYPES } from './short-story.ts';

const [DEPLOYING, RUNNING] = ['docs/deploy.md', 'docs/run.md'];
const ASKS_FIRST = /--launch|^joiner uninstall/;

function readersTerminal(open: () => Promise<World>, entry: (world: World) => object) {
  const reader = { shell: openShell(), world: undefined };
  beforeAll(async () => {
    const { shell } = reader;
    reader.world = await open();
    Object.assign(shell.env, reader.world.endpoint.environment());
    shell.useCluster(reader.world.controlPlane.kubeconfig, ['production', 'edge']);
    writeFileSync(join(shell.folder, 'joiner.yaml'), JSON.stringify({ clusters: [entry(reader.world)] }));
  });
  afterAll(async () => {
    await reader.world?.stop();
    reader.shell.close();
  });
  return reader;
}

describe("the manual's commands, on a deployment", () => {
  const reader = readersTerminal(
    async () => {
      const sandbox = await startSandbox({ instanceTypes: FEW_TYPES, clusters: [{ name: 'production' }] });
      const census = censusOf(sandbox, sandbox.stopped);
      await sandbox.apply(readFileSync('examples/plan/pools.yaml', 'utf8'));
      const stopped = { namespace: 'kube-system', replicas: 0 };
      await sandbox.apply([deployment('web'), deployment('karpenter', stopped)]);
      await sandbox.until('a pod to run', () => census().running === 1);
      return sandbox;
    },
    ({ entry }) => entry,
  );
  it("finds the first launch in the bucket's history, from the deployment's name and from its Lease", async () => {
    const listed = await reader.shell.start('joiner history --reason Nominated -o json').ended;
    expect(JSON.parse(listed.stdout).records).toMatchObject([{ cluster: 'production', facts: { pods: 1 } }]);
    const { stderr } = await reader.shell.start('joiner why node never-was --since 1h').ended;
    expect(stderr).toContain('the history since 1h does not tell of it');
    expect(reader.world.logs.filter((line) => /ledger|keep the history/.test(line))).toEqual([]);
  });

  // Last, because that page ends by uninstalling.
  const pages = [...PAGES.filter((page) => page !== DEPLOYING && page !== RUNNING), DEPLOYING];

  it.for(commandsFor('cluster', pages))('$command', async ({ command }) => {
    const { code, stdout, stderr } = await reader.shell.start(ASKS_FIRST.test(command) ? `${command} --yes` : command)
      .ended;

    expect(code, stdout + stderr).toBe(0);
  });
});

describe("the manual's commands, for a plain process", () => {
  const reader = readersTerminal(
    async () => {
      const world = await startWorld({
        instanceTypes: FEW_TYPES,
        clusters: [{ name: 'production', selfManaged: true }],
      });
      await world.kubectl('create', 'namespace', 'edge');
      return world;
    },
    ({ entry }) => ({ name: 'production', kubeconfig: { file: 'kubeconfig' }, join: entry.join }),
  );

  it.for(commandsFor('cluster', [RUNNING]))('$command', async ({ command }) => {
    const address = `127.0.0.1:${await freePort()}`;
    const { child, ended } = reader.shell.start(command.replace('127.0.0.1:8080', address));
    if (command.startsWith('joiner run')) {
      const isReady = async () => (await fetch(`http://${address}/readyz`).catch(() => undefined))?.ok;
      await reader.world.until('it to be ready', isReady).finally(() => child.kill());
    }
    const { code, stderr } = await ended;

    expect(code, stderr).toBe(0);
  });
});
