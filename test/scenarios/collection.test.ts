import { describe, expect, it } from 'vitest';
import { simulate, type World } from '../../sandbox/memory/world.ts';
import { deployment, nodePool } from '../builders/index.ts';

const web = (replicas: number) => deployment('web', { replicas, onePer: 'kubernetes.io/hostname' });
const pool = nodePool('general', { consolidateAfter: 'Never' });

/** Instances that never join, and whose claims then vanish with no finalizer run. */
async function withOrphans(count: number, options = {}) {
  const world = simulate([pool, web(count)], {
    shortcut: true,
    nodes: { quirks: () => ({ neverRegisters: true }) },
    ...options,
  });
  await world.until(() => world.claims.filter(({ status }) => status?.providerID).length === count);
  world.scale('web', 0);
  await world.advance({ seconds: 10 });
  for (const { metadata } of world.claims) {
    world.patch('NodeClaim', metadata.name, { metadata: { finalizers: [] } });
    world.delete('NodeClaim', metadata.name);
  }
  return world;
}

describe('an orphan instance', () => {
  it('is terminated once it has looked like one for five minutes, and no more than ten in an hour', async () => {
    const world = await withOrphans(12);
    expect(await world.until(() => world.instances.length < 12)).toBeGreaterThan(300);
    await world.advance({ minutes: 10 });
    expect(world.instances).toHaveLength(2);
    expect(world.reports('OrphanKept').map(({ facts }) => facts.code)).toEqual(['HourlyCap', 'HourlyCap']);
  });

  it('is left for an hour after the table is emptied', async () => {
    const world = await withOrphans(1);
    world.emptyTable();
    expect(await world.until(() => world.instances.length === 0, { withinMinutes: 70 })).toBeGreaterThan(3599);
  });

  it('is none while its Node is Ready', async () => {
    const world = simulate([pool, web(1)]);
    await world.settle();
    const [[claim], [node]] = [world.claims, world.nodes];
    world.patch('Node', node.metadata.name, { metadata: { ownerReferences: [] } });
    world.patch('NodeClaim', claim.metadata.name, { metadata: { finalizers: [] } });
    world.delete('NodeClaim', claim.metadata.name);
    await world.advance({ minutes: 12 });

    expect(world.instances).toHaveLength(1);
    expect(world.reports('OrphanKept')).toMatchObject([{ facts: { code: 'NodeReady' } }]);
  });
});

it('removes a claim whose Node was forced away', async () => {
  const world = simulate([pool, web(1)]);
  await world.settle();
  const [[node], [instance]] = [world.nodes, world.instances];
  world.scale('web', 0);
  world.patch('Node', node.metadata.name, { metadata: { finalizers: [] } });
  world.delete('Node', node.metadata.name);
  await world.until(() => instance.state === 'terminated');
  expect(world.reports('OrphanClaimRemoved')).toMatchObject([{ facts: { lost: 'node' } }]);
});

describe('nothing is terminated and no claim deleted', () => {
  const keepItems = (count: number) => ({
    editReply(body: string) {
      // A kind with no CRD is answered in plain text.
      if (!body.startsWith('{')) return body;
      const list = JSON.parse(body);
      return JSON.stringify({ ...list, items: list.items.slice(0, count) });
    },
  });
  const noInstances = {
    editReply: (body: string) => body.replace(/<reservationSet>.*<\/reservationSet>/s, '<reservationSet/>'),
  };
  const lists =
    (...plurals: string[]) =>
    ({ action }) =>
      plurals.some((plural) => action === `kube:list ${plural}`);
  const lies: Record<string, (world: World) => void> = {
    'an empty list from EC2': (world) => world.inject('ec2:DescribeInstances', noInstances),
    'a partial list from EC2': (world) =>
      world.inject('ec2:DescribeInstances', {
        editReply: (body) =>
          body.replaceAll(world.instances[0].id, 'i-0aaaaaaaaaaaaaaaa').replaceAll('sandbox', 'other'),
      }),
    'a failed list from EC2': (world) => world.fail('ec2:DescribeInstances'),
    'empty lists of claims and Nodes': (world) => world.inject(lists('nodeclaims', 'nodes'), keepItems(0)),
    'empty lists of everything': (world) => world.inject('kube:list *', keepItems(0)),
    'partial lists of claims and Nodes': (world) => world.inject(lists('nodeclaims', 'nodes'), keepItems(1)),
    'an empty list of Nodes': (world) => world.inject(lists('nodes'), keepItems(0)),
    'an empty list of pods': (world) => world.inject(lists('pods'), keepItems(0)),
    'an empty list of pools': (world) => world.inject(lists('nodepools', 'ec2nodeclasses'), keepItems(0)),
    'a list of pods whose second page fails': (world) => {
      const firstPage = (body: string) =>
        JSON.stringify({ items: [], metadata: { ...JSON.parse(body).metadata, continue: 'x' } });
      world.inject(lists('pods'), ({ path }) => (path.includes('continue=') ? undefined : { editReply: firstPage }));
    },
    'failed lists from Kubernetes': (world) => world.fail('kube:list *'),
    'the wrong cluster behind the endpoint': (world) => {
      world.endpoint.leadsTo = world.addCluster('other', [pool], { config: false }).controlPlane;
    },
  };

  it.each(Object.keys(lies))('by %s', async (lie) => {
    // With the relay off every pass lists, so every loop hears the lie.
    const world = simulate([nodePool('general', { consolidateAfter: '0s' }), web(3)], { relay: false, shortcut: true });
    await world.settle();
    const sweeps = () => world.calls(({ by }) => by === 'collect').length;
    const before = sweeps();
    lies[lie](world);
    await world.advance({ minutes: 8 });

    expect(sweeps()).toBeGreaterThan(before);
    expect(world.calls('ec2:TerminateInstances')).toEqual([]);
    expect(world.calls('kube:delete *')).toEqual([]);
  });
});
