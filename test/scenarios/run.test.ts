import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { readRunConfig } from '../../cli/run/run-config.ts';
import { serve } from '../../cli/run/serve.ts';
import { simulateClusterApi } from '../../sandbox/cluster-api/in-memory.ts';
import { clusterApiClass, clusterApiClassRef, machineGroup } from '../../sandbox/cluster-api/manifests.ts';
import { Container } from '../../sandbox/memory/container.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { deployment, nodePool } from '../builders/index.ts';
import { runJoiner } from '../cli/run-joiner.ts';

const directory = mkdtempSync(join(tmpdir(), 'joiner-run-'));
afterAll(() => rmSync(directory, { recursive: true }));

function configFile(config) {
  const path = join(directory, 'joiner.yaml');
  writeFileSync(path, JSON.stringify(config));
  return path;
}

/** A cluster that no Lambda function is told about. */
const unserved = (
  objects = [nodePool('general'), deployment('web', { replicas: 3, cpu: '2', onePer: 'kubernetes.io/hostname' })],
) => simulate(objects, { config: false, relay: false });

function start(world, cluster = {}) {
  const config = readRunConfig(configFile({ region: 'us-east-1', clusters: [{ name: 'sandbox', ...cluster }] }), {});
  const name = `copy-${world.hub.random.id(4)}`;
  const container = new Container(name, world.hub.clock, world.hub.random.fork());
  const stopping = new AbortController();
  const copy = {
    stopped: false,
    terminate: () => container.enter(() => stopping.abort()),
    kill: () => container.kill(),
    calls: (action = /./) => world.calls((call) => call.by === name && action.test(call.action)),
    name,
  };
  const outside = world.hub.outsideFor(container);
  container
    .enter(() => serve(config, { outside, signal: stopping.signal }))
    .then(() => Object.assign(copy, { stopped: true }));
  return copy;
}

const ACTS = /^ec2:|^kube:(create|patch|delete) (?!leases)/;

describe('joiner run', () => {
  it('scales a cluster up and back to zero with no queue, table or bucket', async () => {
    const world = unserved();
    const copy = start(world);
    await world.settle();
    expect(world.instances).toHaveLength(3);

    world.scale('web', 0);
    await world.until(() => world.instances.length === 0);
    expect(copy.calls(/^(sqs|dynamodb|s3|events):/)).toEqual([]);
    expect(world.errors).toEqual([]);
  });

  it('of two copies one acts, and the other takes over within seconds of a clean stop', async () => {
    const world = unserved();
    const copies = [start(world), start(world)];
    await world.settle();
    const [leader, ...others] = copies.filter((copy) => copy.calls(ACTS).length > 0);
    expect(others).toEqual([]);

    leader.terminate();
    world.scale('web', 4);
    expect(await world.until(() => world.claims.length === 4)).toBeLessThan(10);
    expect(leader.stopped).toBe(true);
    await world.settle();
    expect(world.everLaunched).toHaveLength(4);
  });

  it('a leader that is cut off has stopped writing before the other begins', async () => {
    const world = unserved();
    const first = start(world);
    await world.settle();
    const second = start(world);
    world.fail((call) => call.by === first.name && call.path.includes('joiner-leader'));
    for (let replicas = 4; replicas < 24; replicas++) {
      world.scale('web', replicas);
      await world.advance({ seconds: 3 });
    }
    await world.settle();

    const writes = /^ec2:(Create|Terminate)|^kube:(create|patch|delete) node/;
    expect(first.calls(writes).at(-1).at).toBeLessThan(second.calls(writes)[0].at);
    expect(world.everLaunched).toHaveLength(23);
  });

  const web = deployment('web', { replicas: 1, cpu: '1.5' });
  const PROVIDERS = {
    EC2() {
      const options = { config: false, relay: false, instanceTypes: ['c6i.large'], nodes: { registerMs: 2000 } };
      const world = simulate([nodePool('general'), web], options);
      return { world, everMade: () => world.everLaunched, leftovers: () => world.instances };
    },
    'Cluster API'() {
      const { world, controllers, disagreements } = simulateClusterApi(
        [
          clusterApiClass(),
          nodePool('general', { nodeClass: clusterApiClassRef() }),
          ...machineGroup('small', { cpu: 2, memoryGib: 8 }),
          web,
        ],
        { config: false, relay: false, bootMs: 2000 },
      );
      writeFileSync(join(directory, 'kubeconfig'), 'server: https://sandbox.invalid');
      const cluster = { kubeconfig: { file: 'kubeconfig' }, clusterApi: { namespace: 'default' } };
      return { world, cluster, everMade: () => controllers.everMade, leftovers: disagreements };
    },
  };

  it.each(Object.keys(PROVIDERS))(
    'on %s loses nothing when it is killed after any write, and started again with an empty store',
    { tags: 'slow' },
    async (provider) => {
      const isWrite = (call) =>
        /^ec2:(Create|Terminate)|^kube:(create|patch|delete) (node(?!pools)|pod|machine)/.test(call.action);
      let writes = 0;
      for (let killed = true; killed; writes++) {
        const { world, cluster, everMade, leftovers } = PROVIDERS[provider]();
        let seen = 0;
        world.crashOnce({ after: (call) => isWrite(call) && seen++ === writes });
        start(world, cluster);
        world.checks.push(() => {
          if (world.crashes.length > 0 && world.checks.pop()) start(world, cluster);
        });
        await world.until(() => world.pods.length === 1 && world.pendingPods.length === 0);
        world.scale('web', 0);
        await world.until(() => world.claims.length + world.nodes.length === 0 && leftovers().length === 0);
        expect(everMade(), `killed after write ${writes}`).toHaveLength(1);
        if (cluster)
          expect(world.calls(({ by, action }) => by.startsWith('copy') && !action.startsWith('kube:'))).toEqual([]);
        killed = world.crashes.length > 0;
      }
      expect(writes).toBeGreaterThan(10);
    },
  );

  it('in observe mode writes nothing, not even a Lease', async () => {
    const world = unserved();
    const copy = start(world, { mode: 'observe' });
    await world.advance({ minutes: 2 });
    expect(world.hub.logs.join()).toContain('WouldLaunch');
    expect(copy.calls(/^kube:(create|patch|delete)|^(ec2|iam):(?!Describe|Get|List)/)).toEqual([]);
  });
});

describe('its config', () => {
  const stopped = AbortSignal.abort();

  it('warns of a missing interruption queue, and of keys that only the stack reads', async () => {
    const path = configFile({ region: 'us-east-1', relayMemoryMb: 512, clusters: [{ name: 'prod' }] });
    const { code, stderr } = await runJoiner(['run', '--config', path], { signal: stopped });
    expect(code).toBe(0);
    expect(stderr).toContain('clusters[0].interruptionQueue is not set');
    expect(stderr).toContain('relayMemoryMb is for "cdk deploy"');
  });

  it('needs a region for EC2, and none for Cluster API', async () => {
    const ec2 = await runJoiner(['run', '--config', configFile({ clusters: [{ name: 'prod' }] })], { signal: stopped });
    expect(ec2).toMatchObject({ code: 1, stderr: expect.stringContaining('set AWS_REGION') });

    const cluster = { name: 'edge', kubeconfig: { file: 'edge.yaml' }, clusterApi: { namespace: 'edge' } };
    expect(readRunConfig(configFile({ clusters: [cluster] }), {})).toMatchObject({
      warnings: [],
      clusters: [{ cluster: { connections: { nodes: { file: join(directory, 'edge.yaml') } } } }],
    });
  });
});
