// @module-tag slow
import { describe, expect, it } from 'vitest';
import { ACCOUNT_ID, NODE_ROLE, REGION } from '../../sandbox/aws/aws.ts';
import { DISCOVERY_TAGS } from '../../sandbox/aws/region.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { conditionOf } from '../../shared/model/conditions.ts';
import { deployment, ec2NodeClass, nodePool } from '../builders/index.ts';

const M5 = { instanceTypes: ['m5.large'] };
const web = (options = {}) => deployment('web', { replicas: 1, cpu: '1', ...options });
const disk = (ebs) => ({ blockDeviceMappings: [{ deviceName: '/dev/xvda', ebs }] });
const condition = (world, kind, name, type = 'Ready') => conditionOf(world.get(kind, name), type);
const driftOf = (world) =>
  world.claims.map((claim) => claim.status?.conditions?.find(({ type }) => type === 'Drifted')?.reason).find(Boolean);

async function running(spec = {}, classOptions = {}) {
  const world = simulate([ec2NodeClass('default', { spec, ...classOptions }), nodePool('general', M5), web()], M5);
  await world.settle();
  return world;
}

describe('status', () => {
  it("shows what a class's selectors found, and a pool's use", async () => {
    const world = await running();

    const { status, metadata } = world.get('EC2NodeClass', 'default');
    expect(metadata.finalizers).toEqual(['karpenter.k8s.aws/termination']);
    expect(status.subnets.map(({ zone }) => zone)).toEqual(['us-east-1a', 'us-east-1b', 'us-east-1c']);
    expect(world.aws.iam.profiles.get(status.instanceProfile)).toMatchObject({ roleName: 'node-role' });
    expect(world.get('NodePool', 'general').status).toMatchObject({ nodes: 1, resources: { cpu: '2', nodes: '1' } });
    expect(condition(world, 'NodePool', 'general').status).toBe('True');

    world.scale('web', 0);
    await world.until(() => world.get('NodePool', 'general').status.resources.cpu === '0', { withinMinutes: 3 });
    expect(world.get('NodePool', 'general').status.nodes).toBe(0);
  });

  it('writes nothing once it is right', async () => {
    const world = await running();
    const writes = () => world.calls(({ by, action }) => by === 'resolve' && /^kube:patch|^s3:Put/.test(action)).length;
    const before = writes();

    await world.advance({ minutes: 6 });

    expect(before).toBeGreaterThan(0);
    expect(writes()).toBe(before);
  });

  it('names each broken class and pool, while a good pool works', async () => {
    const broken = {
      SubnetsNotFound: { subnetSelectorTerms: [{ tags: { team: 'none' } }] },
      SecurityGroupsNotFound: { securityGroupSelectorTerms: [{ name: 'none' }] },
      AMINotFound: { amiFamily: 'AL2023', amiSelectorTerms: [{ id: 'ami-0' }] },
      RoleNotFound: { role: 'none' },
      InstanceProfileNotFound: { role: undefined, instanceProfile: 'none' },
      PlacementGroupNotFound: { placementGroupSelector: { name: 'none' } },
      InvalidKubeletConfiguration: { kubelet: { kubeReserved: { cpu: '-1' } } },
      InvalidSpec: { kubelet: { podsPerCore: 'many' } },
      // https://github.com/aws/karpenter-provider-aws/issues/5915
      InvalidUserData: {
        amiSelectorTerms: [{ alias: 'bottlerocket@latest' }],
        userData: '[settings.kubernetes] max-pods = 9',
      },
    };
    const pairs = Object.entries(broken).flatMap(([reason, spec]) => [
      ec2NodeClass(reason.toLowerCase(), { spec }),
      nodePool(reason.toLowerCase(), { nodeClass: reason.toLowerCase(), weight: 50 }),
    ]);
    const typo = nodePool('typo', { nodeClass: 'defualt', weight: 50 });
    const world = simulate([...pairs, typo, ec2NodeClass(), nodePool('general'), web()], M5);

    await world.settle();

    for (const reason of Object.keys(broken)) {
      expect(condition(world, 'EC2NodeClass', reason.toLowerCase())).toMatchObject({ status: 'False', reason });
      expect(condition(world, 'NodePool', reason.toLowerCase())).toMatchObject({ status: 'False', reason });
    }
    expect(condition(world, 'NodePool', 'typo').message).toContain('Did you mean "default"?');
    expect(world.everLaunched.map(({ tags }) => tags['karpenter.sh/nodepool'])).toEqual(['general']);
  });

  // https://github.com/aws/karpenter-provider-aws/issues/5689, https://github.com/aws/karpenter-provider-aws/issues/3409
  it('refuses a pool with no spec, marks one that it cannot read, and launches a disk with a snapshot and no size', async () => {
    const { spec, ...bare } = nodePool('bare');
    const nodeClass = ec2NodeClass('default', { spec: disk({ snapshotID: 'snap-1' }) });
    const unreadable = nodePool('odd', { requirements: [{ key: 'size', operator: 'Gt', values: ['big'] }] });
    const world = simulate([nodeClass, unreadable, nodePool('general'), web()], M5);
    expect(() => world.apply({ ...bare, template: spec.template })).toThrow('spec: Required');

    await world.settle();

    expect(condition(world, 'NodePool', 'odd')).toMatchObject({
      status: 'False',
      message: expect.stringContaining('spec.template.spec.requirements[1]'),
    });
    expect(world.instances[0].launchedWith.BlockDeviceMappings).toEqual([
      { DeviceName: '/dev/xvda', Ebs: { SnapshotId: 'snap-1' } },
    ]);
  });

  it('keeps a deleted class until its claims have gone, then removes its instance profile', async () => {
    const world = await running();
    const { instanceProfile } = world.get('EC2NodeClass', 'default').status;

    world.delete('EC2NodeClass', 'default');
    await world.advance({ minutes: 2 });
    expect(world.reports('WaitingOnNodeClaimTermination')).toHaveLength(1);
    expect(world.aws.iam.profiles.has(instanceProfile)).toBe(true);
    world.delete('NodeClaim', world.claims[0].metadata.name);
    await world.until(() => !world.get('EC2NodeClass', 'default'));

    expect([...world.aws.iam.profiles.keys()]).toEqual(['node-role']);
    expect(world.everLaunched).toHaveLength(1);
  });

  it('makes nothing in AWS for a cluster that it only observes', async () => {
    const world = simulate([nodePool('general'), web()], { ...M5, mode: 'observe' });

    await world.advance({ minutes: 3 });

    expect(world.calls('ec2:DescribeSubnets')).not.toEqual([]);
    expect(world.calls(({ action }) => /^(iam|ec2):(?!Describe|Get|List)/.test(action))).toEqual([]);
  });
});

// https://github.com/aws/karpenter-provider-aws/issues/5521
it("warns of a node group's capacity label in a pool, and keeps it true of each node", async () => {
  const [theirs, ours] = ['eks.amazonaws.com/capacityType', 'karpenter.sh/capacity-type'];
  const pool = nodePool('copied', {
    capacityTypes: ['spot', 'on-demand'],
    requirements: { [theirs]: ['ON_DEMAND', 'SPOT'] },
  });
  const steady = deployment('steady', { cpu: '1', nodeSelector: { [theirs]: 'ON_DEMAND' } });
  const world = simulate([pool, web(), steady], M5);

  await world.settle({ quietSeconds: 5 });

  expect(world.nodes.map(({ metadata: { labels } }) => [labels[ours], labels[theirs]]).sort()).toEqual([
    ['on-demand', 'ON_DEMAND'],
    ['spot', 'SPOT'],
  ]);
  expect(world.reports('NodePoolWarning')).toMatchObject([{ message: expect.stringContaining(`Require ${ours}`) }]);
});

describe('drift', () => {
  it.each([
    // https://github.com/aws/karpenter-provider-aws/issues/5874
    ['NodeClassDrift', (world) => world.patch('EC2NodeClass', 'default', { spec: disk({ volumeSize: '200Gi' }) })],
    ['AMIDrift', (world) => world.ec2.publicImages.release()],
    ['SubnetDrift', (world) => Object.assign(world.instances[0].subnet, { Tags: [] })],
    ['SecurityGroupDrift', (world) => world.ec2.addSecurityGroup({ name: 'more', tags: DISCOVERY_TAGS })],
    ['ClusterCADrift', (world) => Object.assign(world.aws.eks.clusters.get('sandbox'), { caBundle: 'bmV3' })],
    [
      'PlacementGroupDrift',
      (world) => {
        world.ec2.placementGroups.push({
          GroupId: 'pg-1',
          GroupName: 'tight',
          State: 'available',
          Strategy: 'cluster',
        });
        world.patch('EC2NodeClass', 'default', { spec: { placementGroupSelector: { name: 'tight' } } });
      },
    ],
  ])('replaces a node once for %s', async (reason, change) => {
    const world = await running(disk({ volumeSize: '100Gi' }));

    change(world);
    await world.until(() => driftOf(world));
    expect(driftOf(world)).toBe(reason);
    await world.until(() => world.everLaunched[0].state === 'terminated');
    await world.advance({ minutes: 1 });

    expect(driftOf(world)).toBeUndefined();
    expect(world.everLaunched.map(({ state }) => state)).toEqual(['terminated', 'running']);
  });

  it('leaves a node alone when its class is applied again, breaks, or cannot be looked up', async () => {
    const world = await running(disk({ volumeSize: '1024Gi' }));

    world.apply(ec2NodeClass('default', { spec: { amiFamily: 'AL2023', ...disk({ volumeSize: '1Ti' }) } }));
    await world.advance({ minutes: 2 });
    world.fail('ec2:DescribeImages', { seconds: 180 });
    world.emptyTable();
    await world.advance({ minutes: 3 });
    expect(condition(world, 'EC2NodeClass', 'default').status).toBe('True');
    world.patch('EC2NodeClass', 'default', { spec: { securityGroupSelectorTerms: [{ name: 'none' }] } });
    await world.advance({ minutes: 3 });

    expect(world.reports('NodeClassRefreshFailed')).not.toEqual([]);
    expect(driftOf(world)).toBeUndefined();
    expect(world.everLaunched).toMatchObject([{ state: 'running' }]);
  });
});

describe('sizes that real nodes report', () => {
  // https://github.com/aws/karpenter-provider-aws/issues/7060
  it('waste one node at most when the estimate is too high, and outlast it', async () => {
    const instanceTypes = ['c6g.medium', 'c6g.large'];
    const nodeClass = ec2NodeClass('default', { spec: { amiSelectorTerms: [{ alias: 'bottlerocket@latest' }] } });
    const world = simulate([nodeClass, nodePool('general'), web({ cpu: '100m', memory: '1380Mi' })], { instanceTypes });
    await world.settle();
    world.scale('web', 0);
    await world.until(() => world.instances.length === 0);

    for (const name of ['provision', 'resolve']) world.restart(name);
    world.scale('web', 1);
    await world.settle();

    expect(world.everLaunched.map(({ spec }) => spec.name)).toEqual(['c6g.medium', 'c6g.large', 'c6g.large']);
  });

  // https://github.com/aws/karpenter-provider-aws/issues/6611
  it('let one node do for two when the estimate is too low', async () => {
    const options = { instanceTypes: ['i4i.32xlarge'], nodes: { quirks: () => ({ memoryMib: 1_015_885 }) } };
    const world = simulate([nodePool('general'), web({ replicas: 4, cpu: '31', memory: '240954Mi' })], options);
    await world.until(() => world.everLaunched.length === 2);

    await world.until(() => world.instances.length === 1 && world.pendingPods.length === 0, { withinMinutes: 30 });
    world.scale('web', 8);
    await world.settle();

    expect(world.everLaunched).toHaveLength(3);
  });

  it('are dropped when the class changes what fits', async () => {
    const world = await running({ kubelet: { maxPods: 2 } });

    world.patch('EC2NodeClass', 'default', { spec: { kubelet: { maxPods: 20 } } });
    await world.until(() => world.everLaunched[0].state === 'terminated');
    world.apply(deployment('small', { replicas: 30, cpu: '10m' }));
    await world.settle();

    expect(world.everLaunched).toHaveLength(3);
  });
});

describe('reservations', () => {
  const reservation = (id: string, count: number) => ({
    CapacityReservationId: id,
    OwnerId: '111111111111',
    InstanceType: 'm5.large',
    InstancePlatform: 'Linux/UNIX',
    InstanceMatchCriteria: 'targeted',
    AvailabilityZone: 'us-east-1b',
    State: 'active',
    TotalInstanceCount: count,
    AvailableInstanceCount: count,
    Tags: [{ Key: 'team', Value: 'shop' }],
  });

  it('are used up before anything is bought, and a node goes when its reservation does', async () => {
    const nodeClass = ec2NodeClass('default', {
      spec: { capacityReservationSelectorTerms: [{ tags: { team: 'shop' } }] },
    });
    const pool = nodePool('general', { capacityTypes: ['reserved', 'on-demand'] });
    const world = simulate([nodeClass, pool, web({ replicas: 4, onePer: 'kubernetes.io/hostname' })], M5);
    world.ec2.reservations.push(reservation('cr-a', 2), reservation('cr-b', 1));
    const used = () => world.instances.map((each) => each.reservation?.CapacityReservationId ?? 'none').sort();

    await world.settle();
    await world.advance({ minutes: 3 });
    expect(used()).toEqual(['cr-a', 'cr-a', 'cr-b', 'none']);
    expect(
      world.nodes.map(({ metadata }) => metadata.labels['karpenter.k8s.aws/capacity-reservation-id'] ?? 'none').sort(),
    ).toEqual(used());

    world.ec2.reservations[1].State = 'expired';
    await world.until(() => String(used()) === 'cr-a,cr-a,none,none');
  });
});

describe('overlays', () => {
  const overlay = (name: string, spec: object) => ({
    apiVersion: 'karpenter.sh/v1alpha1',
    kind: 'NodeOverlay',
    metadata: { name },
    spec: { requirements: [{ key: 'joiner.sh/instance-family', operator: 'In', values: ['m5'] }], ...spec },
  });

  it('change which type is bought, and the loser of a clash says so', async () => {
    const overlays = [overlay('b', { priceAdjustment: '-50%' }), overlay('a', { price: '9' })];
    const world = simulate([...overlays, nodePool('general'), web()], { instanceTypes: ['m5.large', 'c6i.large'] });

    await world.settle();
    await world.advance({ minutes: 3 });

    expect(world.everLaunched.map(({ spec }) => spec.name)).toEqual(['m5.large']);
    expect(condition(world, 'NodeOverlay', 'b').status).toBe('True');
    expect(condition(world, 'NodeOverlay', 'a')).toMatchObject({ status: 'False', reason: 'Conflict' });
  });
});

it.each(['al2@latest', 'windows2022@latest'])('tells a node of %s where DNS is', async (alias) => {
  const world = simulate([
    ec2NodeClass('default', { spec: { role: NODE_ROLE, amiSelectorTerms: [{ alias }] } }),
    nodePool('general'),
    deployment('web'),
  ]);
  const { clusters } = world.aws.at(ACCOUNT_ID, REGION).eks;
  clusters.set('sandbox', { ...clusters.get('sandbox'), serviceCidr: '172.21.0.0/16' });
  await world.until(() => world.everLaunched.length > 0, { withinMinutes: 1 });

  expect(Buffer.from(world.everLaunched[0].launchedWith.UserData, 'base64').toString()).toContain('172.21.0.');
});

it('unwraps a PowerShell block that a persist tag follows', async () => {
  const userData = '<powershell>\nSet-TimeZone -Id UTC\n</powershell>\n<persist>true</persist>\n';
  const world = simulate([
    ec2NodeClass('default', { spec: { amiSelectorTerms: [{ alias: 'windows2022@latest' }], userData } }),
    nodePool('general'),
    deployment('web', { nodeSelector: { 'kubernetes.io/os': 'windows' } }),
  ]);
  await world.advance({ seconds: 20 });

  const [machine] = world.everLaunched;

  const text = Buffer.from(machine.launchedWith.UserData ?? '', 'base64').toString();
  const whatRuns = text.match(/<powershell>.*?<\/powershell>/gs)?.join('\n');
  expect(whatRuns).toContain('Set-TimeZone');
  expect(whatRuns).toContain('Start-EKSBootstrap.ps1');
});
