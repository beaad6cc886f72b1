// @module-tag slow
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { HANDLERS } from '../../sandbox/memory/handlers.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { clusterManifests } from '../../shared/config/manifests/cluster-manifests.ts';
import { deployment, nodePool } from '../builders/index.ts';

const FIRST_RELEASE = '5b48122';
const inHistory = spawnSync('git', ['cat-file', '-e', `${FIRST_RELEASE}^{commit}`]).status === 0;

async function firstRelease() {
  const folder = resolve('.cache/first-release');
  mkdirSync(folder, { recursive: true });
  const paths = ['events', 'functions', 'shared', 'sandbox/memory/handlers.ts', 'package.json'];
  execFileSync('tar', ['-x', '-C', folder], {
    input: execFileSync('git', ['archive', FIRST_RELEASE, ...paths], { maxBuffer: 2 ** 28 }),
  });
  const modules = ['sandbox/memory/handlers.ts', 'shared/runtime/ports.ts', 'shared/manifests/cluster-manifests.ts'];
  return Object.assign({}, ...(await Promise.all(modules.map((path) => import(`${folder}/${path}`)))));
}

it.skipIf(!inHistory)(
  "takes over from the first release's own code, with no node replaced and nothing stored lost",
  async () => {
    const [old, current] = [await firstRelease(), { ...HANDLERS }];
    onTestFinished(() => void Object.assign(HANDLERS, current));
    Object.assign(HANDLERS, old.HANDLERS);
    const web = deployment('web', { replicas: 3, cpu: '1', onePer: 'kubernetes.io/hostname' });
    const world = simulate([nodePool('general'), web], { manifests: old.clusterManifests() });
    const { hub } = world;
    hub.portsFor = (container) => old.createPorts(hub.environmentOf(container.functionName), hub.outsideFor(container));
    await world.settle();
    await world.advance({ minutes: 20 });
    const running = () => [
      world.everLaunched.map(({ id, state }) => [id, state]),
      world.pods.map(({ metadata }) => metadata.uid),
    ];
    const pin = () => String(hub.bucket.objects.get('/joiner/clusters/sandbox/identity.json'));
    const stored = () => [...hub.bucket.objects.keys(), ...hub.table.items.map(({ sk }) => sk.S)];
    const before = { running: running(), pin: pin(), stored: stored(), reports: hub.reports.length };
    expect([world.instances.length, stored().filter((key) => key.startsWith('/joiner/history/'))]).toEqual([3, []]);

    Object.assign(HANDLERS, current);
    delete hub.portsFor;
    for (const name of hub.lambdas.keys()) world.restart(name);
    world.apply(...clusterManifests());
    await world.advance({ minutes: 40 });

    expect([running(), pin(), world.errors]).toEqual([before.running, before.pin, []]);
    expect(stored()).toEqual(expect.arrayContaining(before.stored));
    expect(hub.reports.slice(before.reports).filter(({ reason }) => /Drift|Disrupt|Failed/.test(reason))).toEqual([]);
    world.scale('web', 4);
    await world.settle();
    expect(world.instances).toHaveLength(4);
  },
);
