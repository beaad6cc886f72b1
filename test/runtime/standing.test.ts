import { describe, expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { toMicroTime } from '../../shared/kube/lease.ts';
import { KIND } from '../../shared/model/kinds.ts';
import { deployment, nodeClaim, nodePool } from '../builders/index.ts';
import { probe, wake, warmUp } from './probe.ts';

const switches = (data) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'joiner', namespace: 'joiner-system' },
  data,
});

const lease = (path, holderIdentity, renewedAt, leaseDurationSeconds = 15) => ({
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  metadata: { namespace: path.split('/')[0], name: path.split('/')[1] },
  spec: { holderIdentity, leaseDurationSeconds, renewTime: toMicroTime(renewedAt) },
});

const karpenterLease = (renewedAt, seconds) =>
  lease('kube-system/karpenter-leader-election', 'k-0', renewedAt, seconds);
const writes = (world) =>
  world.calls(({ action }) =>
    /^kube:(create|patch|update|delete)|^ec2:(?!Describe|Get)|^iam:(?!Get|List)/.test(action),
  );

async function modeWith(objects) {
  const world = simulate();
  world.apply(...objects(world.now));
  const passes = probe(world, 'launch');
  await world.advance({ seconds: 10 });
  return [passes.at(-1).mode, world.reports('ClusterOnlyObserved')[0]?.facts.code];
}

describe('one controller', () => {
  const stamped = (options) => nodeClaim('theirs', { annotations: { 'karpenter.sh/nodepool-hash': '1' }, ...options });
  const adopted = switches({ ownership: 'adopted' });

  it.each([
    ['nothing of Karpenter', () => [], 'active', undefined],
    ['its Lease, long dead', () => [karpenterLease(0)], 'observe', 'KarpenterInstalled'],
    ['its dead Lease, after adoption', () => [karpenterLease(0), adopted], 'active', undefined],
    [
      'its live Lease, even after adoption',
      (now) => [karpenterLease(now, 600), adopted],
      'observe',
      'KarpenterRunning',
    ],
    ['its claims', () => [stamped()], 'observe', 'KarpenterClaims'],
    ['its claims, after adoption', () => [stamped(), adopted], 'active', undefined],
    ['a release', () => [switches({ ownership: 'released' })], 'observe', 'Released'],
    [
      "another Joiner's live Lease",
      (now) => [lease('joiner-system/joiner', 'other/x', now, 600)],
      'observe',
      'OtherDeployment',
    ],
    ["another Joiner's dead Lease", () => [lease('joiner-system/joiner', 'other/x', 0, 600)], 'active', undefined],
  ])('a cluster with %s', async (_, objects, mode, code) => {
    expect(await modeWith(objects)).toEqual([mode, code]);
  });

  it("takes no notice of EKS Auto Mode's claims", async () => {
    const claim = stamped();
    claim.spec.nodeClassRef = { group: 'eks.amazonaws.com', kind: 'NodeClass', name: 'default' };
    expect(await modeWith(() => [claim])).toEqual(['active', undefined]);
  });

  it('stands back within seconds when Karpenter starts again', async () => {
    const world = simulate([adopted]);
    const passes = probe(world, 'launch');
    await warmUp(world, passes);
    world.apply(karpenterLease(world.now, 600));
    await world.advance({ seconds: 10 });
    wake(world, 'launch');
    await world.advance({ seconds: 1 });
    expect(passes.at(-1)).toMatchObject({ mode: 'observe' });
    expect(passes.at(-1).applied).toBeUndefined();
  });

  it('keeps its own Lease live in a cluster where nothing happens', async () => {
    const world = simulate();
    await world.advance({ minutes: 25 });
    const { spec } = world.get('Lease', 'joiner-system/joiner');
    expect(spec.holderIdentity).toBe('joiner/joiner');
    expect(world.now - Date.parse(spec.renewTime)).toBeLessThan(spec.leaseDurationSeconds * 500);
  });
});

describe('observe mode', () => {
  it('writes nothing to the cluster or to AWS, whatever a loop tries', async () => {
    const world = simulate([nodePool('general'), deployment('web', { replicas: 3 })], { mode: 'observe' });
    const passes = probe(world, 'collect', {
      read: (pass) =>
        Promise.allSettled([
          pass.kube.create(KIND.nodeClaim, nodeClaim('sneaked')),
          pass.providers.all[0].terminate(['i-0123456789abcdef0']),
        ]),
    });
    await world.advance({ minutes: 3 });

    expect(passes[0].input.map(({ reason }) => reason.message)).toEqual(
      Array(2).fill(expect.stringContaining('only observed')),
    );
    expect(writes(world)).toEqual([]);
  });
});

describe('pause', () => {
  it.each([
    ['true', true],
    ['True', true],
    ['yes', true],
    ['false', false],
  ])('paused: %j reaches the loops within seconds', async (paused, expected) => {
    const world = simulate();
    const passes = probe(world, 'disrupt');
    await warmUp(world, passes);
    world.apply(switches({ paused }));
    await world.advance({ seconds: 3 });
    expect(passes.at(-1).paused).toBe(expected);
  });

  it('outlasts an emptied table', async () => {
    const world = simulate([switches({ paused: 'true' })]);
    const passes = probe(world, 'disrupt');
    await warmUp(world, passes);
    world.emptyTable();
    await world.until(() => passes.length > 0);
    expect(passes[0].paused).toBe(true);
  });
});

describe('a pinned identity', () => {
  async function misdirected() {
    const world = simulate();
    const stranger = world.addCluster('stranger', [], { config: false });
    const passes = probe(world, 'collect');
    await warmUp(world, passes);
    world.endpoint.leadsTo = stranger.controlPlane;
    return { world, stranger, passes };
  }

  it('stops every pass while the address leads to another cluster, even with the table emptied', async () => {
    const { world, stranger, passes } = await misdirected();
    world.emptyTable();
    world.restart('collect');
    await world.advance({ minutes: 4 });

    expect(passes).toEqual([]);
    expect(stranger.get('Lease', 'joiner-system/joiner')).toBeUndefined();
    expect(world.reports('ClusterIdentityChanged')[0].message).toContain('delete clusters/sandbox/identity.json');

    world.endpoint.leadsTo = world.controlPlane;
    expect(await world.until(() => passes.length > 0)).toBeLessThan(10);
  });

  it('moves to a rebuilt cluster once the operator deletes it', async () => {
    const { world, stranger, passes } = await misdirected();
    await world.until(() => world.reports('ClusterIdentityChanged').length > 0);
    world.hub.bucket.objects.delete('/joiner/clusters/sandbox/identity.json');
    await world.until(() => passes.length > 0, { withinMinutes: 3 });
    expect(passes[0].pass.clusterUid).toBe(stranger.get('Namespace', 'kube-system').metadata.uid);
  });
});
