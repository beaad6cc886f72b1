import { describe, expect, it } from 'vitest';
import { simulate } from '../../sandbox/memory/world.ts';
import { conditionOf } from '../../shared/model/conditions.ts';
import { deployment } from '../builders/index.ts';
import { example, kops, nodeScript } from '../providers/ec2/examples.ts';

const web = (options = {}) => deployment('web', { replicas: 2, onePer: 'kubernetes.io/hostname', ...options });

function kopsWorld() {
  const world = simulate([], { selfManaged: true });
  return { world, ...kops(world.aws, 'sandbox') };
}

const readiness = (world) => conditionOf(world.get('LaunchTemplateNodeClass', 'nodes'), 'Ready');

describe("kOps's own launch template", () => {
  it('gives nodes with its labels and disk, rolls them for a new version, and is never changed', async () => {
    const { world, update } = kopsWorld();
    const template = update();
    world.apply(
      ...example('kops-launch-template', 'sandbox'),
      web({ nodeSelector: { tier: 'web' }, requests: { 'ephemeral-storage': '80Gi' } }),
    );
    await world.settle();
    expect(world.instances.map(({ spec }) => spec.arch)).toEqual(['amd64', 'amd64']);
    expect(world.nodes.map(({ metadata }) => metadata.labels['karpenter.sh/nodepool'])).toEqual(['nodes', 'nodes']);

    update({ diskGib: 200 });
    await world.until(() => world.everLaunched.slice(0, 2).every(({ state }) => state === 'terminated'), {
      withinMinutes: 30,
    });
    await world.settle();

    expect(world.instances.map(({ tags }) => tags['aws:ec2launchtemplate:version'])).toEqual(['2', '2']);
    expect(world.everLaunched).toHaveLength(4);
    expect([...world.ec2.launchTemplates.values()]).toEqual([template]);
    expect(world.calls(({ action }) => /^eks:|(Create|Delete|Modify)LaunchTemplate/.test(action))).toEqual([]);
  });

  it('keeps to a pinned version', async () => {
    const { world, update } = kopsWorld();
    const [nodeClass, pool] = example('kops-launch-template', 'sandbox');
    update();
    world.apply({ ...nodeClass, spec: { ...nodeClass.spec, version: 1 } }, pool, web());
    await world.settle();

    update({ diskGib: 200 });
    await world.advance({ minutes: 6 });

    expect(world.everLaunched.map(({ tags }) => tags['aws:ec2launchtemplate:version'])).toEqual(['1', '1']);
  });

  it('buys no node for a pod that the taints in the template would turn away', async () => {
    const { world, update } = kopsWorld();
    update({ tags: { 'k8s.io/cluster-autoscaler/node-template/taint/dedicated': 'db:NoSchedule' } });
    world.apply(...example('kops-launch-template', 'sandbox'), web());
    await world.advance({ minutes: 1 });
    expect(world.everLaunched).toEqual([]);

    world.apply(web({ tolerations: [{ key: 'dedicated', value: 'db' }] }));
    await world.settle();

    expect(world.instances).toHaveLength(2);
  });

  it.each([
    ['is missing', undefined, 'LaunchTemplatesNotFound', /match no launch template/],
    [
      'asks for spot',
      { InstanceMarketOptions: { MarketType: 'spot' } },
      'LaunchTemplateUnusable',
      /sets a market type/,
    ],
    ['has lost its image', { ImageId: 'ami-0' }, 'LaunchTemplateUnusable', /ami-0, is not available/],
  ])('launches nothing, and says why, if it %s', async (_, data, reason, message) => {
    const { world, update } = kopsWorld();
    if (data) update({ data });
    world.apply(...example('kops-launch-template', 'sandbox'), web());

    await world.advance({ seconds: 30 });

    expect(readiness(world)).toMatchObject({ status: 'False', reason, message: expect.stringMatching(message) });
    expect(world.claims).toEqual([]);
  });
});

describe("kOps's node script", () => {
  function withScript(changes = {}) {
    const { world } = kopsWorld();
    const [nodeClass, pool] = example('kops-node-script', 'sandbox');
    world.apply(
      { ...nodeClass, spec: { ...nodeClass.spec, userData: nodeScript('sandbox'), ...changes } },
      pool,
      web(),
    );
    return world;
  }

  it('reaches the node unchanged, with the tags that kOps verifies', async () => {
    const world = withScript();

    await world.settle();

    const [{ launchedWith, tags }] = world.instances;
    expect(atob(launchedWith.UserData)).toBe(nodeScript('sandbox'));
    expect(tags).toMatchObject({ KubernetesCluster: 'sandbox', 'kops.k8s.io/instancegroup': 'nodes' });
    expect(world.reports('NodeClassWarning')).toEqual([]);
  });

  it('draws a warning without those tags', async () => {
    const world = withScript({ tags: { KubernetesCluster: 'sandbox' } });

    await world.advance({ seconds: 20 });

    expect(world.reports('NodeClassWarning')).toMatchObject([
      { message: expect.stringContaining('lacks kops.k8s.io/instancegroup') },
    ]);
  });
});
