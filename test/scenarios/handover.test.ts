import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { simulate } from '../../sandbox/memory/world.ts';
import { clusterManifests } from '../../shared/config/manifests/cluster-manifests.ts';
import { toMicroTime } from '../../shared/kube/lease.ts';
import { deployment, ec2NodeClass, nodePool, pdb } from '../builders/index.ts';
import { runJoiner } from '../cli/run-joiner.ts';

const THEIR_CRDS = '../shared/upstream/karpenter/crds';
const POOL_HASH = 'karpenter.sh/nodepool-hash';
const CLASS_HASH = 'karpenter.k8s.aws/ec2nodeclass-hash';
const POOL_HASHES = { [POOL_HASH]: '6821555240594823858', [`${POOL_HASH}-version`]: 'v3' };
const CLASS_HASHES = { [CLASS_HASH]: '1204598712388123', [`${CLASS_HASH}-version`]: 'v6' };

const pool = (options = {}) =>
  nodePool('general', { consolidateAfter: 'Never', instanceTypes: ['m6i.large'], ...options });
const web = deployment('web', { replicas: 3, cpu: '1500m' });
const ids = (instances) => instances.map(({ id }) => id);
const conditionsOf = ({ status }) => Object.fromEntries(status.conditions.map(({ type, status }) => [type, status]));
const writes = (world, since) =>
  world.calls(
    ({ action, at }) => at > since && /^(kube:(create|patch|update|delete)|ec2:(Create|Terminate|Delete))/.test(action),
  );

/** Runs a command as the cluster's administrator, while the world's time goes by. */
async function joiner(world, ...args) {
  const running = runJoiner(args, { outside: { connect: () => world.endpoint.inside, clock: world.hub.clock } });
  const waiting = Symbol();
  while ((await Promise.race([running, setImmediate(waiting)])) === waiting) {
    if (args.includes('drain')) await world.advance({ seconds: 1 });
  }
  return running;
}

function holdKarpentersLease(world, forSeconds) {
  const spec = { holderIdentity: 'karpenter-0', leaseDurationSeconds: forSeconds, renewTime: toMicroTime(world.now) };
  const metadata = { name: 'karpenter-leader-election', namespace: 'kube-system' };
  world.apply({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata, spec });
}

/** Three nodes, with everything of Joiner's taken off them and Karpenter's hashes and Lease put in its place. */
async function karpentersCluster(options = {}) {
  const world = simulate([pool(), ec2NodeClass(), web], options);
  await world.settle();
  world.configure({ mode: 'observe' });
  holdKarpentersLease(world, 600);
  await world.advance({ minutes: 2 });

  const without = (map = {}) =>
    Object.fromEntries(Object.keys(map).flatMap((key) => (key.startsWith('joiner.sh/') ? [[key, null]] : [])));
  const restamp = (kind, { metadata }, hashes) =>
    world.patch(kind, metadata.name, {
      metadata: { labels: without(metadata.labels), annotations: { ...without(metadata.annotations), ...hashes } },
    });
  for (const claim of world.claims) restamp('NodeClaim', claim, { ...POOL_HASHES, ...CLASS_HASHES });
  for (const node of world.nodes) restamp('Node', node, { ...POOL_HASHES, ...CLASS_HASHES });
  restamp('NodePool', world.get('NodePool', 'general'), POOL_HASHES);
  restamp('EC2NodeClass', world.get('EC2NodeClass', 'default'), CLASS_HASHES);
  for (const { tags } of world.instances) for (const key of Object.keys(without(tags))) delete tags[key];
  world.delete('Lease', 'joiner-system/joiner');
  return world;
}

async function adopted(world) {
  holdKarpentersLease(world, 15);
  await world.advance({ seconds: 20 });
  const result = await joiner(world, 'adopt');
  expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining('Adopted 3 NodeClaims in 1 NodePool') });
  world.configure({ mode: 'active' });
  return result;
}

const theirManifests = () => {
  const theirs = readdirSync(THEIR_CRDS).map((file) => parse(readFileSync(`${THEIR_CRDS}/${file}`, 'utf8')));
  return [
    ...theirs,
    ...clusterManifests().filter(({ metadata }) => !theirs.some((crd) => crd.metadata.name === metadata.name)),
  ];
};
const CRD_SETS = [["Joiner's", () => undefined], ...(existsSync(THEIR_CRDS) ? [["Karpenter's", theirManifests]] : [])];

describe.each(CRD_SETS)('the way in from Karpenter and out again, on %s CRDs', (_, manifests) => {
  it('goes from observe through adopt to active with nothing drifting, and hands back all that Karpenter needs', async () => {
    const world = await karpentersCluster({ manifests: manifests() });
    const original = ids(world.instances);
    const since = world.now;
    world.scale('web', 4);
    await world.advance({ minutes: 3 });
    expect(writes(world, since)).toEqual([]);
    expect(world.reports().filter(({ time }) => Date.parse(time) > since).length).toBeGreaterThan(0);

    await adopted(world);
    await world.settle();
    await world.advance({ minutes: 12 });
    expect(ids(world.instances)).toEqual([...original, expect.any(String)]);
    expect(world.claims.map((claim) => conditionsOf(claim).Drifted)).toEqual([
      undefined,
      undefined,
      undefined,
      undefined,
    ]);

    expect(await joiner(world, 'release')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Released 4 NodeClaims'),
    });
    const releasedAt = world.now;
    world.scale('web', 5);
    await world.advance({ minutes: 6 });
    expect(writes(world, releasedAt)).toEqual([]);

    // With no hash version on a pool or class, Karpenter stamps its own hash on each claim that has no Drifted condition.
    expect(world.get('NodePool', 'general').metadata.annotations).not.toHaveProperty([`${POOL_HASH}-version`]);
    expect(world.get('EC2NodeClass', 'default').metadata.annotations).not.toHaveProperty([`${CLASS_HASH}-version`]);
    expect(world.get('EC2NodeClass', 'default').metadata.finalizers).toEqual(['karpenter.k8s.aws/termination']);
    expect(world.claims).toHaveLength(4);
    for (const claim of world.claims) {
      const instance = world.instances.find(({ id }) => claim.status.providerID.endsWith(`/${id}`));
      const node = world.get('Node', claim.status.nodeName);
      const labels = { 'karpenter.sh/nodepool': 'general', 'karpenter.k8s.aws/ec2nodeclass': 'default' };
      expect(Object.keys(claim.metadata.annotations ?? {}).filter((key) => /hash|joiner/.test(key))).toEqual([]);
      expect(conditionsOf(claim)).toMatchObject({ Launched: 'True', Registered: 'True', Initialized: 'True' });
      expect(conditionsOf(claim)).not.toHaveProperty('Drifted');
      expect(claim.status.imageID).toBe(instance.image.ImageId);
      expect(claim.metadata).toMatchObject({
        finalizers: ['karpenter.sh/termination'],
        ownerReferences: [{ kind: 'NodePool', name: 'general' }],
        labels: {
          ...labels,
          'karpenter.sh/capacity-type': 'on-demand',
          'node.kubernetes.io/instance-type': 'm6i.large',
        },
      });
      expect(node.metadata).toMatchObject({
        finalizers: ['karpenter.sh/termination'],
        ownerReferences: [{ kind: 'NodeClaim', uid: claim.metadata.uid }],
        labels: { ...labels, 'karpenter.sh/registered': 'true', 'karpenter.sh/initialized': 'true' },
      });
      expect(instance.tags).toMatchObject({
        ...labels,
        'kubernetes.io/cluster/sandbox': 'owned',
        'eks:eks-cluster-name': 'sandbox',
      });
    }
  });
});

describe('adoption', () => {
  it('waits for Karpenter to stop, and even then Joiner only observes until it is told', async () => {
    const world = await karpentersCluster();
    const since = world.now;
    world.configure({ mode: 'active' });
    world.scale('web', 4);

    expect(await joiner(world, 'adopt')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('scale deployment karpenter --replicas=0'),
    });
    await world.advance({ minutes: 9 });
    world.delete('Lease', 'kube-system/karpenter-leader-election');
    expect(await joiner(world, 'adopt', '--dry-run')).toMatchObject({
      code: 0,
      stdout: 'Would adopt 3 NodeClaims in 1 NodePool.\n',
    });
    await world.advance({ minutes: 5 });

    expect(writes(world, since)).toEqual([]);
  });

  it('steps aside within seconds if Karpenter starts again', async () => {
    const world = await karpentersCluster();
    await adopted(world);
    await world.advance({ minutes: 3 });
    holdKarpentersLease(world, 3600);
    await world.advance({ seconds: 11 });
    const since = world.now;
    world.scale('web', 5);
    await world.advance({ minutes: 5 });
    expect(writes(world, since)).toEqual([]);
  });

  it.each([POOL_HASH, CLASS_HASH])('goes on to replace the one node whose %s was already out of date', async (hash) => {
    const world = await karpentersCluster();
    const [stale, ...fresh] = world.claims.map(({ metadata }) => metadata.name);
    world.patch('NodeClaim', stale, { metadata: { annotations: { [hash]: '1' } } });

    expect((await adopted(world)).stderr).toContain(`due to be replaced: ${stale}.`);
    await world.advance({ minutes: 6 });

    expect(world.claims.map(({ metadata }) => metadata.name)).toEqual(expect.arrayContaining(fresh));
    expect(world.get('NodeClaim', stale)).toBeUndefined();
    expect(world.everLaunched).toHaveLength(4);
  });

  it.each([
    ['pool', () => pool({ nodeLabels: { team: 'a' } })],
    ['class', () => ec2NodeClass('default', { spec: { tags: { team: 'a' } } })],
  ])('lets a later change to the %s drift the adopted nodes', async (_, changed) => {
    const world = await karpentersCluster();
    const original = ids(world.instances);
    await adopted(world);
    await world.advance({ minutes: 2 });
    world.apply(changed());
    await world.until(() => ids(world.instances).every((id) => !original.includes(id)), { withinMinutes: 30 });
    await world.settle();
    expect(world.instances).toHaveLength(3);
  });
});

describe('release', () => {
  const templates = { group: 'joiner.sh', kind: 'LaunchTemplateNodeClass', name: 'kops' };

  it.each([
    ['kind', [pool({ nodeClass: templates })], 'Karpenter has no LaunchTemplateNodeClass.'],
    [
      'label',
      [pool({ requirements: { 'joiner.sh/instance-cpu': ['2'] } })],
      'does not know the label joiner.sh/instance-cpu',
    ],
    [
      'account',
      [pool(), ec2NodeClass('default', { annotations: { 'joiner.sh/account': 'team' } })],
      'launches in account "team"',
    ],
  ])('refuses a pool whose %s only Joiner knows', async (_, objects, problem) => {
    const world = simulate(objects);
    const { code, stderr } = await joiner(world, 'release');
    expect(code).toBe(1);
    expect(stderr).toMatch(/^Error: NodePool\/general: spec\.template\.spec\./);
    expect(stderr).toContain(problem);
    expect(world.get('ConfigMap', 'joiner-system/joiner')).toBeUndefined();
  });

  it('waits for a launch under way', async () => {
    const world = simulate([pool(), web]);
    await world.until(() => world.claims.length > 0);
    expect(await joiner(world, 'release')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('A launch or a move is under way.'),
    });
  });

  it('names the settings that Karpenter will ignore', async () => {
    const world = simulate([pool({ annotations: { 'joiner.sh/max-price-per-hour': '5' } })]);
    expect((await joiner(world, 'release', '--dry-run')).stderr).toContain(
      'ignores the annotation joiner.sh/max-price-per-hour on NodePool/general',
    );
  });
});

describe('pause', () => {
  it('stops purchases and moves at once, still replaces a reclaimed node, and ends at once', async () => {
    const world = simulate([pool({ capacityTypes: ['spot'], consolidateAfter: '0s' }), web]);
    await world.settle();
    await joiner(world, 'pause');
    world.apply(deployment('batch', { replicas: 1, cpu: '1500m' }));
    await world.advance({ minutes: 5 });
    expect(world.everLaunched).toHaveLength(3);
    world.delete('Deployment', 'batch');

    world.ec2.reclaim(world.instances[0].id);
    await world.settle();
    expect(world.everLaunched).toHaveLength(4);

    world.scale('web', 1);
    await world.advance({ minutes: 6 });
    expect(world.instances).toHaveLength(3);

    world.scale('web', 4);
    await world.advance({ minutes: 1 });
    await joiner(world, 'resume');
    expect(await world.until(() => world.everLaunched.length === 5)).toBeLessThan(10);
  });
});

describe('uninstall', () => {
  const finalizers = (world) =>
    ['Node', 'NodeClaim', 'EC2NodeClass']
      .flatMap((kind) => world.list(kind))
      .flatMap(({ metadata }) => metadata.finalizers ?? []);

  it('asks first', async () => {
    const world = simulate([pool(), web]);
    await world.settle();
    expect(await joiner(world, 'uninstall', '--nodes', 'keep')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Add --yes'),
    });
    expect(finalizers(world)).toHaveLength(7);
  });

  it('can leave the nodes running, so that even deleting the pool takes none', async () => {
    const world = simulate([pool(), web]);
    await world.settle();

    expect(await joiner(world, 'uninstall', '--nodes', 'keep', '--yes')).toMatchObject({ code: 0 });
    world.delete('NodePool', 'general');
    await world.advance({ minutes: 12 });

    expect(finalizers(world)).toEqual([]);
    expect([world.claims.length, world.nodes.length, world.instances.length]).toEqual([0, 3, 3]);
    expect(world.pendingPods).toEqual([]);
  });

  it('can drain the nodes, held up by a PDB, and buys no replacement', async () => {
    const world = simulate([pool(), web, pdb('web', { minAvailable: 1 })]);
    await world.settle();

    const held = await joiner(world, 'uninstall', '--nodes', 'drain', '--timeout', '5m', '--yes');
    expect(held).toMatchObject({ code: 1, stderr: expect.stringContaining('Still draining after 5m') });
    expect(world.instances).toHaveLength(1);

    world.delete('PodDisruptionBudget', 'web');
    expect(await joiner(world, 'uninstall', '--nodes', 'drain', '--yes')).toMatchObject({ code: 0 });
    await world.advance({ minutes: 5 });
    expect([world.claims, world.nodes, world.instances, finalizers(world)]).toEqual([[], [], [], []]);
    expect(world.everLaunched).toHaveLength(3);
  });
});
