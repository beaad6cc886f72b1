import { describe, expect, it } from 'vitest';
import { DEFAULT_SETTINGS } from '../../../shared/model/settings.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../../shared/model/time.ts';
import { bundledCatalog } from '../../../shared/providers/ec2/catalog/bundled.ts';
import { offlineMarket } from '../../../shared/providers/ec2/catalog/offline-market.ts';
import { ec2NodeClass } from '../../builders/index.ts';
import { choice, ec2World } from './rig.ts';

const FEW = { instanceTypes: ['m5.large', 'm6g.large', 'g4dn.xlarge', 'inf2.xlarge', 'm4.large', 'c5n.9xlarge'] };
const withSpec = (spec, options = {}) => ec2NodeClass('default', { spec, ...options });
const offering = (offer, type: string, zone: string, capacityType: string) =>
  offer.types
    .find(({ name }) => name === type)
    ?.offerings.find((each) => each.zone === zone && each.capacityType === capacityType);

describe('live data', () => {
  it('gives the sizes and labels of the bundled catalog, over several pages', async () => {
    const instanceTypes = bundledCatalog()
      .specs.filter((_, index) => index % 11 === 0)
      .map(({ name }) => name);
    const world = ec2World({ instanceTypes });

    const { offer } = await world.rig();

    const [offline] = offlineMarket([ec2NodeClass()], DEFAULT_SETTINGS).market.values();
    const essence = ({ types }) =>
      types
        .filter(({ name }) => instanceTypes.includes(name))
        .map((type) => [
          type.name,
          type.labels,
          type.allocatable,
          offering({ types: [type] }, type.name, 'us-east-1a', 'on-demand'),
        ])
        .sort(([a], [b]) => (a < b ? -1 : 1));
    expect(essence(offer)).toEqual(essence(offline));
    expect(world.count('ec2:DescribeInstanceTypes')).toBeGreaterThan(1);
  });

  it("follows EC2's offerings and spot prices, asking again only when they are old", async () => {
    const world = ec2World(FEW);
    world.ec2.notOffered.add('m5.large/us-east-1b');
    await world.rig();
    world.ec2.spotPrices.set('m5.large/us-east-1a', 0.011);

    expect(offering((await world.rig()).offer, 'm5.large', 'us-east-1a', 'spot').pricePerHour).not.toBe(0.011);
    await world.advance(HOUR_MS);
    const { offer } = await world.rig();

    expect(offering(offer, 'm5.large', 'us-east-1a', 'spot').pricePerHour).toBe(0.011);
    expect(offering(offer, 'm5.large', 'us-east-1b', 'on-demand')).toBeUndefined();
    expect(world.count('ec2:DescribeInstanceTypes')).toBe(1);
  });

  it('falls back on bundled prices and says so, then keeps live ones through an outage', async () => {
    const world = ec2World(FEW);
    Object.assign(world.ec2.onDemandPrices, { 'm5.large': 0.5 });
    const priceAndWarnings = async () => {
      const { offer, resolved } = await world.rig();
      return [offering(offer, 'm5.large', 'us-east-1a', 'on-demand').pricePerHour, resolved.warnings];
    };

    const mend = world.refuse(/GetProducts/, 'AccessDeniedException', 400);
    expect(await priceAndWarnings()).toEqual([
      0.096,
      [expect.stringMatching(/on-demand prices \(AccessDeniedException\).*2026-07-20/)],
    ]);
    mend();
    await world.advance(6 * MINUTE_MS);
    expect(await priceAndWarnings()).toEqual([0.5, []]);
    world.refuse(/GetProducts|DescribeInstanceTypes/);
    world.hub.table.empty();

    expect(await priceAndWarnings()).toEqual([0.5, []]);
  });

  it('asks neither Pricing nor EKS for an isolated cluster whose config says how to join', async () => {
    const join = {
      endpoint: 'https://own.invalid',
      caBundle: 'Y2E=',
      kubernetesVersion: '1.33',
      serviceCidr: 'fd00::/108',
    };
    const world = ec2World({ ...FEW, settings: { isolatedVpc: true, podNetworking: 'overlay' }, ec2Config: { join } });

    await (await world.rig()).launch({ choices: [choice('m5.large')] });

    const [{ launchedWith, image }] = world.ec2.alive;
    expect(atob(launchedWith.UserData)).toMatch(/apiServerEndpoint: https:\/\/own.invalid.*maxPods: 110/s);
    expect(launchedWith.NetworkInterfaces).toMatchObject([{ Ipv6AddressCount: 1 }]);
    expect(image.Name).toContain('/1.33/');
    expect(world.calls.filter((action) => /^(eks|pricing|api\.pricing):/.test(action))).toEqual([]);
  });
});

describe('images', () => {
  const imageFor = ({ offer }, type = 'm5.large') => offer.types.find(({ name }) => name === type)?.accepts.AMIDrift[0];
  const selecting = (amiSelectorTerms, options = {}) => withSpec({ amiFamily: 'AL2023', amiSelectorTerms }, options);

  it.each([
    ['al2023@latest', 'm6g.large', 'amazon-linux-2023/arm64/standard/recommended'],
    ['al2023@v20260701', 'g4dn.xlarge', 'x86_64/nvidia/amazon-eks-node-al2023-x86_64-nvidia-1.34-v20260701'],
    ['al2023@latest', 'inf2.xlarge', 'x86_64/neuron/'],
    ['al2@v20250101', 'inf2.xlarge', 'amazon-linux-2-gpu/amazon-eks-gpu-node-1.34-v20250101'],
    ['bottlerocket@v1.40.0', 'g4dn.xlarge', 'aws-k8s-1.34-nvidia/x86_64/1.40.0'],
    ['windows2025@latest', 'm5.large', 'Windows_Server-2025-English-Core-EKS_Optimized-1.34'],
  ])('%s gives %s the image at %s', async (alias, type, path) => {
    const world = ec2World(FEW);

    await (await world.rig(withSpec({ amiSelectorTerms: [{ alias }] }))).launch({ choices: [choice(type)] });

    expect(world.ec2.alive[0].image.Name).toContain(path);
  });

  it("takes the newest for each architecture, never a stranger's by name, and a deprecated one last", async () => {
    const world = ec2World(FEW);
    const daysAgo = (days: number) => world.hub.clock.now() - days * DAY_MS;
    const add = (name: string, days: number, more = {}) =>
      world.ec2.addImage({ name, createdAt: daysAgo(days), ...more });
    add('gold-1', 9, { tags: { approved: 'yes' } });
    const [newest, arm] = [add('gold-2', 5), add('gold-arm', 20, { architecture: 'arm64' })];
    const strangers = add('gold-9', 1, { ownerId: '999999999999' });
    add('gold-3', 2).DeprecationTime = new Date(daysAgo(1)).toISOString();
    world.aws.ssm.parameters.set('/images/gold', arm.ImageId);

    const byName = await world.rig(selecting([{ name: 'gold-*' }]));

    expect([imageFor(byName), imageFor(byName, 'm6g.large')]).toEqual([newest.ImageId, arm.ImageId]);
    expect(imageFor(await world.rig(selecting([{ name: 'gold-*', owner: '999999999999' }])))).toBe(strangers.ImageId);
    expect((await world.rig(selecting([{ tags: { approved: '*' } }]))).resolved.status.amis).toMatchObject([
      { name: 'gold-1' },
    ]);
    expect(
      (await world.rig(selecting([{ ssmParameter: '/images/gold' }]))).offer.types.map(({ name }) => name),
    ).toEqual(['m6g.large']);
  });

  it('rolls each one out once it is old enough, even if newer ones keep coming, but not one that was withdrawn', async () => {
    const world = ec2World(FEW);
    const nodeClass = selecting([{ ssmParameter: '/gold' }], { annotations: { 'joiner.sh/minimum-image-age': '30m' } });
    const publish = (id: string) => {
      if (!world.ec2.images.some(({ ImageId }) => ImageId === id))
        world.ec2.addImage({ id, name: id, createdAt: world.hub.clock.now() });
      world.aws.ssm.parameters.set('/gold', id);
    };
    const used = [];

    for (const id of ['ami-1', 'ami-2', 'ami-3', 'ami-4', 'ami-3', 'ami-5', 'ami-5', 'ami-5']) {
      publish(id);
      world.hub.table.empty();
      used.push(imageFor(await world.rig(nodeClass)));
      await world.advance(20 * MINUTE_MS);
    }

    expect(used).toEqual(['ami-1', 'ami-1', 'ami-1', 'ami-2', 'ami-3', 'ami-3', 'ami-3', 'ami-5']);
  });
});

describe("a class's fields", () => {
  it('default to an encrypted disk and a metadata service that pods cannot reach', async () => {
    const world = ec2World(FEW);

    await (await world.rig()).launch();

    expect(world.ec2.alive[0].launchedWith).toMatchObject({
      BlockDeviceMappings: [{ DeviceName: '/dev/xvda', Ebs: { VolumeSize: 20, VolumeType: 'gp3', Encrypted: true } }],
      MetadataOptions: { HttpTokens: 'required', HttpPutResponseHopLimit: 1 },
    });
  });

  it('all reach EC2', async () => {
    const world = ec2World(FEW);
    world.ec2.placementGroups.push({ GroupId: 'pg-1', GroupName: 'tight', State: 'available', Strategy: 'cluster' });
    const ebs = {
      volumeSize: '100G',
      volumeType: 'io2',
      iops: 4000,
      throughput: 250,
      encrypted: true,
      kmsKeyID: 'key',
    };
    const nodeClass = withSpec({
      role: undefined,
      instanceProfile: 'node-role',
      blockDeviceMappings: [
        {
          deviceName: '/dev/xvda',
          ebs: { ...ebs, snapshotID: 'snap-1', volumeInitializationRate: 200, deleteOnTermination: false },
        },
      ],
      metadataOptions: {
        httpEndpoint: 'disabled',
        httpProtocolIPv6: 'enabled',
        httpPutResponseHopLimit: 2,
        httpTokens: 'optional',
      },
      detailedMonitoring: true,
      associatePublicIPAddress: false,
      ipPrefixCount: 2,
      connectionTracking: { tcpEstablishedTimeout: 600, udpStreamTimeout: 90, udpTimeout: 45 },
      networkInterfaces: [
        { networkCardIndex: 0, deviceIndex: 0, interfaceType: 'interface' },
        { networkCardIndex: 0, deviceIndex: 1, interfaceType: 'efa-only' },
      ],
      cpuOptions: { nestedVirtualization: 'disabled' },
      placementGroupSelector: { id: 'pg-1' },
      context: 'reserved-context',
    });
    const rig = await world.rig(nodeClass);

    await rig.launch();

    const Groups = [world.ec2.securityGroups[0].GroupId];
    expect(rig.offer.types).toMatchObject([
      { name: 'c5n.9xlarge', labels: { 'karpenter.k8s.aws/placement-group-id': 'pg-1' } },
    ]);
    expect(world.ec2.alive[0].launchedWith).toMatchObject({
      IamInstanceProfile: { Name: 'node-role' },
      BlockDeviceMappings: [
        {
          Ebs: {
            VolumeSize: 94,
            VolumeType: 'io2',
            Iops: 4000,
            Throughput: 250,
            Encrypted: true,
            KmsKeyId: 'key',
            SnapshotId: 'snap-1',
            VolumeInitializationRate: 200,
            DeleteOnTermination: false,
          },
        },
      ],
      MetadataOptions: {
        HttpEndpoint: 'disabled',
        HttpProtocolIpv6: 'enabled',
        HttpPutResponseHopLimit: 2,
        HttpTokens: 'optional',
      },
      Monitoring: { Enabled: true },
      NetworkInterfaces: [
        {
          DeviceIndex: 0,
          Groups,
          AssociatePublicIpAddress: false,
          Ipv4PrefixCount: 2,
          ConnectionTrackingSpecification: { TcpEstablishedTimeout: 600, UdpStreamTimeout: 90, UdpTimeout: 45 },
        },
        { DeviceIndex: 1, Groups, InterfaceType: 'efa-only' },
      ],
      CpuOptions: { NestedVirtualization: 'disabled' },
      Placement: { GroupId: 'pg-1' },
    });
    expect(world.ec2.fleetsByToken.get('launch1').request).toContain('reserved-context');
  });

  it('attach EFA only for pods that ask for it', async () => {
    const world = ec2World(FEW);
    const rig = await world.rig();
    const choices = [choice('c5n.9xlarge')];

    await rig.launch({ choices });
    await rig.launch({ choices, launchId: 'efa', requests: { 'vpc.amazonaws.com/efa': 1 } });

    expect(world.ec2.alive.map(({ launchedWith }) => launchedWith.NetworkInterfaces[0].InterfaceType)).toEqual([
      undefined,
      'efa',
    ]);
  });

  it("give a new role a new instance profile, and release removes that class's alone", async () => {
    const world = ec2World(FEW);
    world.aws.iam.putRole({ name: 'second' });
    const rigs = [
      await world.rig(),
      await world.rig(withSpec({ role: 'teams/second' })),
      await world.rig(ec2NodeClass('other')),
    ];
    const roles = () =>
      rigs.map(({ resolved }) => world.aws.iam.profiles.get(String(resolved.status.instanceProfile))?.roleName);
    expect(roles()).toEqual(['node-role', 'second', 'node-role']);

    await world.provider().release(rigs[1].nodeClass);

    expect(roles()).toEqual([undefined, undefined, 'node-role']);
  });
});
