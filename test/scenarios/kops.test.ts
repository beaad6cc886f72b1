import { Readable } from 'node:stream';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { SANDBOX_CREDENTIALS } from '../../sandbox/aws/sts.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { conditionOf } from '../../shared/model/conditions.ts';
import { digest } from '../../shared/model/digest.ts';
import { deployment } from '../builders/index.ts';
import { runJoiner } from '../cli/run-joiner.ts';
import { example, kops, nodeScript, objectsIn, UBUNTU } from '../providers/ec2/examples.ts';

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

describe('the objects that kOps 1.36 delivers', () => {
  function delivered(changes = {}) {
    const { world } = kopsWorld();
    const tags = {
      KubernetesCluster: 'sandbox',
      'k8s.io/cluster-autoscaler/node-template/label/node-role.kubernetes.io/node': '',
      'kops.k8s.io/instancegroup': 'nodes',
    };
    const spec = {
      amiFamily: 'Custom',
      amiSelectorTerms: [{ name: 'ubuntu-noble', owner: UBUNTU }],
      instanceProfile: 'nodes.sandbox',
      kubelet: { maxPods: 50, kubeReserved: { cpu: '500m', memory: '1G' } },
      securityGroupSelectorTerms: [{ tags: { KubernetesCluster: 'sandbox', Name: 'nodes.sandbox' } }],
      subnetSelectorTerms: [{ tags: { KubernetesCluster: 'sandbox' } }],
      tags,
      userData: nodeScript('sandbox'),
      ...changes,
    };
    const template = {
      metadata: { labels: { 'node-role.kubernetes.io/node': '' } },
      spec: {
        nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'nodes' },
        requirements: [{ key: 'kubernetes.io/os', operator: 'In', values: ['linux'] }],
      },
    };
    world.apply(
      { apiVersion: 'karpenter.k8s.aws/v1', kind: 'EC2NodeClass', metadata: { name: 'nodes' }, spec },
      {
        apiVersion: 'karpenter.sh/v1',
        kind: 'NodePool',
        metadata: { name: 'nodes' },
        spec: { template, limits: { nodes: '10' } },
      },
      web(),
    );
    return world;
  }

  it('work as they are', async () => {
    const world = delivered();
    await world.settle();
    const [{ launchedWith, tags }] = world.instances;
    expect(atob(launchedWith.UserData)).toBe(nodeScript('sandbox'));
    expect(tags).toMatchObject({ KubernetesCluster: 'sandbox', 'kops.k8s.io/instancegroup': 'nodes' });
    expect(world.reports('NodeClassWarning')).toEqual([]);
  });

  it('draw a warning without the tags that kOps verifies', async () => {
    const world = delivered({ tags: { KubernetesCluster: 'sandbox' } });
    await world.advance({ seconds: 20 });
    expect(world.reports('NodeClassWarning')).toMatchObject([
      { message: expect.stringContaining('lacks kops.k8s.io/instancegroup') },
    ]);
  });
});

describe('a KopsNodeClass', () => {
  const STORE = '/my-state-store/sandbox';

  function withState(group = {}, kubelet = {}) {
    const world = simulate([], {
      selfManaged: true,
    });
    kops(world.aws, 'sandbox');
    const put = (key, value) =>
      world.hub.bucket.objects.set(
        `${STORE}/${key}`,
        Buffer.from(typeof value === 'string' ? value : stringify(value)),
      );
    function update(changes = {}, settings = {}, name = 'nodes') {
      const subnets = world.ec2.zones.slice(0, 2).map(({ name }) => ({ name, type: 'Private' }));
      const config = {
        KubeletConfig: { nodeLabels: { tier: 'web' }, taints: ['karpenter.sh/unregistered=:NoExecute'], ...settings },
      };
      const spec = {
        role: 'Node',
        manager: 'Karpenter',
        image: 'ubuntu/ubuntu-noble',
        subnets: [subnets[1].name],
        ...changes,
      };
      put('cluster-completed.spec', {
        metadata: { name: 'sandbox' },
        spec: { subnets, cloudLabels: { team: 'shop' } },
      });
      put(`instancegroup/${name}`, { metadata: { name }, spec });
      put(`igconfig/node/${name}/nodeupconfig.yaml`, config);
      put(`igconfig/node/${name}/nodeupscript.sh`, `${nodeScript('sandbox')}# ${digest(config)}\n`);
    }
    update(group, kubelet);
    return { world, update, put };
  }
  const ready = (world) => conditionOf(world.get('KopsNodeClass', 'nodes'), 'Ready');

  it('launches what the group says, and rolls its nodes when the group changes', async () => {
    const { world, update } = withState({ cloudLabels: { old: 'yes' } }, { taints: ['dedicated=web:NoSchedule'] });
    world.apply(
      ...example('kops'),
      web({ nodeSelector: { tier: 'web' }, tolerations: [{ key: 'dedicated', value: 'web' }] }),
    );
    await world.settle();
    expect(world.instances).toHaveLength(2);
    const [{ launchedWith, tags, zone }] = world.instances;
    expect(atob(launchedWith.UserData)).toContain(nodeScript('sandbox'));
    expect(tags).toMatchObject({ team: 'shop', old: 'yes', 'joiner.sh/kopsnodeclass': 'nodes' });
    expect([zone, launchedWith.BlockDeviceMappings[0].Ebs.VolumeSize]).toEqual([world.ec2.zones[1], 128]);
    expect(world.nodes[0].spec.taints).toMatchObject([{ key: 'dedicated' }]);
    expect(JSON.stringify(world.get('KopsNodeClass', 'nodes'))).not.toContain('NODEUP');

    update({ rootVolumeSize: 200 }, { maxPods: 60 });
    await world.until(() => world.everLaunched.slice(0, 2).every(({ state }) => state === 'terminated'), {
      withinMinutes: 30,
    });
    await world.settle();
    expect(world.everLaunched).toHaveLength(4);
    expect(
      world.instances.map((each) => [each.tags.old, each.launchedWith.BlockDeviceMappings[0].Ebs.VolumeSize]),
    ).toEqual([
      [undefined, 200],
      [undefined, 200],
    ]);
    expect(world.reports('NodeClassWarning')).toEqual([]);
  });

  it('never launches with a script that kOps has since replaced', async () => {
    const { world, put } = withState();
    world.apply(...example('kops'));
    await world.advance({ seconds: 15 });
    expect(ready(world).status).toBe('True');
    put('igconfig/node/nodes/nodeupscript.sh', `${nodeScript('sandbox')}# newer\n`);
    world.apply(web({ replicas: 1 }));
    await world.settle();
    expect(world.everLaunched.map(({ launchedWith }) => atob(launchedWith.UserData).endsWith('# newer\n'))).toEqual([
      true,
    ]);
  });

  it.each([
    [{ manager: 'CloudGroup' }, /needs role: Node, manager: Karpenter/],
    [{ image: 'ubuntu/none' }, /status\.instanceGroup\.launchSpec\.amiSelectorTerms match no/],
    [{ rootVolumeSize: 'big' }, /instancegroup\/nodes: It is not as kOps writes it/],
  ])('says why a group with %o cannot be used', async (group, message) => {
    const { world } = withState(group);
    world.apply(...example('kops'), web());
    await world.advance({ seconds: 30 });
    expect([ready(world).message, world.claims]).toEqual([expect.stringMatching(message), []]);
  });

  it('keeps its nodes when the state store cannot be read', async () => {
    const { world } = withState();
    world.apply(...example('kops'), web());
    await world.settle();
    world.hub.bucket.objects.delete(`${STORE}/instancegroup/nodes`);
    await world.advance({ minutes: 5 });
    expect([ready(world).reason, world.instances.length, world.everLaunched.length]).toEqual([
      'StateStoreUnreadable',
      2,
      2,
    ]);
  });

  it('is printed with its pool by "joiner kops"', async () => {
    const { world, update } = withState({ machineType: 'm6i.large', maxSize: 5 });
    update({ manager: undefined }, {}, 'asg');
    update({ role: 'Master', manager: undefined }, {}, 'control-plane');
    const handle = async (request) => {
      const { status, headers, body } = await world.aws.handleWith(world.hub.bucket.service, { ...request, body: '' });
      return { response: { statusCode: status, headers, body: Readable.from([Buffer.from(body)]) } };
    };
    const aws = { endpoint: 'http://127.0.0.1:0', credentials: { ...SANDBOX_CREDENTIALS }, requestHandler: { handle } };
    const { stdout, stderr } = await runJoiner(['kops', 'sandbox', '--state', 's3://my-state-store'], {
      outside: { aws },
    });
    expect(stderr).toContain('Group asg is left out');
    world.apply(...objectsIn(stdout), web());
    await world.settle();
    expect(world.instances.map(({ spec }) => spec.name)).toEqual(['m6i.large', 'm6i.large']);
  });
});
