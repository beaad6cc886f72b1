import { describe, expect, it } from 'vitest';
import { SPOT_SERVICE_ROLE } from '../../../sandbox/aws/iam.ts';
import { DISCOVERY_TAGS } from '../../../sandbox/aws/region.ts';
import { withShortages } from '../../../shared/market/decide/shortages.ts';
import { DAY_MS, HOUR_MS } from '../../../shared/model/time.ts';
import { ec2NodeClass } from '../../builders/index.ts';
import { choice, ec2World } from './rig.ts';

const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'];

/** The offerings that an outcome's shortages take off the market, as `type zone capacity-type`. */
const ruledOut = (offer, { failures }) =>
  withShortages(
    offer,
    'ec2',
    failures.flatMap(({ shortages }) => shortages),
  ).types.flatMap(({ name, offerings }) =>
    offerings
      .filter(({ unavailable }) => unavailable)
      .map(({ zone, capacityType }) => `${name} ${zone} ${capacityType}`),
  );

describe('a launch', () => {
  it("tags the instance as Karpenter does, and with the cluster's identity and the launch id", async () => {
    const world = ec2World();
    const rig = await world.rig(ec2NodeClass('default', { spec: { tags: { team: 'shop' } } }));

    await rig.launch();

    expect(world.ec2.alive[0].clientToken).toBe('launch1');
    expect(world.ec2.alive[0].tags).toMatchObject({
      'kubernetes.io/cluster/sandbox': 'owned',
      'eks:eks-cluster-name': 'sandbox',
      'karpenter.sh/nodepool': 'general',
      'karpenter.k8s.aws/ec2nodeclass': 'default',
      'joiner.sh/cluster-uid': 'cluster-uid',
      'joiner.sh/launch-id': 'launch1',
      team: 'shop',
    });
  });

  it('describes a machine just as a later list does', async () => {
    const rig = await ec2World().rig();

    const { machines } = await rig.launch({ choices: [choice('m6g.large', 'us-east-1b', 'spot')] });
    await rig.settle();

    const [{ state, launchedAt, ...launched }] = machines;
    expect(await rig.provider().list()).toMatchObject([launched]);
  });

  it('keeps a Name that the class gives, and otherwise names the instance after its Node', async () => {
    const world = ec2World();
    const [named, plain] = [
      await world.rig(ec2NodeClass('a', { spec: { tags: { Name: 'mine' } } })),
      await world.rig(),
    ];
    await named.launch({ launchId: 'a' });
    await plain.launch({ launchId: 'b' });
    await plain.settle();

    for (const { id } of world.ec2.alive) await world.provider().tag(id, { claimName: 'c', nodeName: 'node' });

    expect(world.ec2.alive.map(({ tags }) => tags.Name)).toEqual(['mine', 'node']);
  });

  it('waits for a class whose status is older than its spec', async () => {
    const world = ec2World();
    const rig = await world.rig();

    const outcome = await rig.launch({ nodeClass: { ...rig.nodeClass, metadata: { name: 'default', generation: 2 } } });

    expect(outcome).toMatchObject({ machines: [], failures: [{ kind: 'wait' }] });
    expect(world.count('ec2:CreateFleet')).toBe(0);
  });

  it('asks each question once for a burst, and tags a burst after few reads', async () => {
    const world = ec2World();
    const rig = await world.rig();
    const [launcher, tagger] = [world.bare(), world.bare()];
    const requests = Array.from({ length: 30 }, (_, n) =>
      rig.request({ launchId: `l${n}`, choices: [choice('m5.large')] }),
    );

    await world.run(() => Promise.all(requests.map(launcher.launch)));
    await rig.settle();
    await world.run(() => Promise.all(rig.aliveIds().map((id) => tagger.tag(id, { claimName: id }))));

    expect(world.ec2.alive.filter(({ id, tags }) => tags['karpenter.sh/nodeclaim'] === id)).toHaveLength(30);
    const counts = ['DescribeLaunchTemplates', 'CreateLaunchTemplate', 'DescribeInstances'].map((a) =>
      world.count(`ec2:${a}`),
    );
    expect(counts).toEqual([1, 1, 1]);
  });
});

describe('an error inside a 200', () => {
  it('rules out only the offering that had no capacity, and still gives the machine', async () => {
    const world = ec2World();
    const rig = await world.rig();
    world.ec2.limit({ instanceType: 'c6i.large' });

    const outcome = await rig.launch({ choices: [choice('c6i.large'), choice('m5.large')] });

    expect(outcome).toMatchObject({
      spent: true,
      machines: [{ instanceType: 'm5.large' }],
      failures: [{ kind: 'capacity' }],
    });
    expect(ruledOut(rig.offer, outcome)).toEqual(['c6i.large us-east-1a on-demand']);
  });

  it('rules out the refused size and larger ones, in the standard quota alone', async () => {
    const world = ec2World({ ec2: { vcpuQuotas: { spot: 0 } } });
    const rig = await world.rig();

    const outcome = await rig.launch({ choices: [choice('m5.xlarge', 'us-east-1a', 'spot')] });

    expect(outcome.failures).toMatchObject([{ kind: 'quota', code: 'MaxSpotInstanceCountExceeded' }]);
    expect(ruledOut(rig.offer, outcome)).toEqual(
      rig.offer.types
        .filter(({ name }) => /^[^g].*xlarge/.test(name))
        .flatMap(({ name }) => ZONES.map((z) => `${name} ${z} spot`)),
    );
  });

  it('leaves ordinary types on sale when the GPU quota is spent', async () => {
    const world = ec2World();
    const rig = await world.rig();
    world.ec2.limit({ instanceType: 'g*', code: 'VcpuLimitExceeded' });

    const outcome = await rig.launch({ choices: [choice('g4dn.xlarge')] });

    expect(ruledOut(rig.offer, outcome)).toEqual(ZONES.map((zone) => `g4dn.xlarge ${zone} on-demand`));
  });

  it.each([
    ['RequestLimitExceeded', 'throttled', 0],
    ['InternalError', 'wait', 0],
    ['UnfulfillableCapacity', 'capacity', 1],
    ['Unsupported', 'capacity', 1],
    ['UnauthorizedOperation', 'auth', 3],
    ['InvalidBlockDeviceMapping', 'invalid', 3],
  ])('reads %s as %s', async (code, kind, offerings) => {
    const world = ec2World();
    const rig = await world.rig();
    world.ec2.limit({ code });

    const outcome = await rig.launch({ choices: [choice('m5.large')] });

    expect(outcome).toMatchObject({ machines: [], failures: [{ kind, code }], spent: true });
    expect(ruledOut(rig.offer, outcome)).toHaveLength(offerings);
  });

  it('rules out spot in an account without the role that spot needs', async () => {
    const world = ec2World();
    const rig = await world.rig();
    world.aws.iam.roles.delete(SPOT_SERVICE_ROLE);

    const outcome = await rig.launch({ choices: [choice('m5.large', 'us-east-1a', 'spot')] });

    expect(outcome.failures).toMatchObject([{ kind: 'auth', shortages: [{ capacityType: 'spot' }] }]);
  });

  it('waits for an instance profile that EC2 has not heard of yet', async () => {
    const world = ec2World();
    const rig = await world.rig();
    world.aws.iam.profiles.delete(rig.nodeClass.status.instanceProfile);

    expect((await rig.launch()).failures).toMatchObject([{ kind: 'wait', shortages: [] }]);
  });
});

describe('a failed call', () => {
  it.each([
    ['InternalError', 500, 'unknown'],
    ['RequestLimitExceeded', 503, 'throttled'],
    ['UnauthorizedOperation', 403, 'auth'],
    ['MaxFleetCountExceeded', 400, 'quota'],
    ['InvalidLaunchTemplateName.NotFoundException', 400, 'wait'],
    ['InvalidInput', 400, 'invalid'],
  ])('is tried once, and %s leaves the launch id usable', async (code, status, kind) => {
    const world = ec2World();
    const rig = await world.rig();
    world.refuse(/CreateFleet/, code, status);

    expect(await rig.launch()).toMatchObject({ machines: [], failures: [{ kind }], spent: false });
    expect(world.count('ec2:CreateFleet')).toBe(1);
  });

  it('says to look by tag when the id was used with other parameters', async () => {
    const rig = await ec2World().rig();
    await rig.launch();

    expect(await rig.launch({ count: 2 })).toMatchObject({
      machines: [],
      failures: [{ kind: 'unknown' }],
      spent: true,
    });
  });

  it('fails a list whose second page fails', async () => {
    const world = ec2World({ ec2: { rateLimits: false } });
    const rig = await world.rig();
    await rig.launch({ count: 1001 });
    await rig.settle();
    expect(await rig.provider().list()).toHaveLength(1001);
    const pagesBefore = world.count('ec2:DescribeInstances');

    const stop = world.aws.intercept(() => {
      if (world.count('ec2:DescribeInstances') === pagesBefore) return;
      stop();
      queueMicrotask(rig.breakReads);
    });

    await expect(rig.provider().list()).rejects.toThrow();
    expect(world.count('ec2:DescribeInstances')).toBeGreaterThan(pagesBefore + 1);
  });
});

describe('subnets', () => {
  async function twoInZoneA(first: number, second: number) {
    const world = ec2World();
    world.ec2.subnets[0].AvailableIpAddressCount = first;
    const subnets = [
      world.ec2.subnets[0],
      world.ec2.addSubnet({ zone: ZONES[0], tags: DISCOVERY_TAGS, freeAddresses: second }),
    ];
    const perSubnet = () => subnets.map((subnet) => world.ec2.alive.filter((each) => each.subnet === subnet).length);
    return { world, subnets, perSubnet, rig: await world.rig() };
  }

  // https://github.com/aws/karpenter-provider-aws/issues/3380
  it('passes over one with no addresses', async () => {
    const { rig, perSubnet } = await twoInZoneA(0, 250);

    await rig.launch({ choices: [choice('m5.large')] });

    expect(perSubnet()).toEqual([0, 1]);
  });

  it('remembers one that EC2 called full, whatever its count says, and keeps the zone', async () => {
    const { world, rig, subnets, perSubnet } = await twoInZoneA(500, 250);
    world.ec2.limit({ code: 'InsufficientFreeAddressesInSubnet' });

    const refused = await rig.launch({ choices: [choice('m5.large')] });
    world.ec2.limits.clear();
    await rig.launch({ choices: [choice('m5.large')], launchId: 'launch2' });

    expect(refused.failures).toMatchObject([{ kind: 'subnet', shortages: [] }]);
    expect(subnets[0].AvailableIpAddressCount).toBe(500);
    expect(perSubnet()).toEqual([0, 1]);
  });

  it('rules out a zone whose last subnet is full, for that class alone', async () => {
    const world = ec2World();
    const [rig, other] = [await world.rig(), await world.rig(ec2NodeClass('other'))];
    world.ec2.subnets[0].AvailableIpAddressCount = 0;

    const outcome = await rig.launch({ choices: [choice('m5.large')] });

    expect(new Set(ruledOut(rig.offer, outcome).map((each) => each.split(' ')[1]))).toEqual(new Set([ZONES[0]]));
    expect(ruledOut(other.offer, outcome)).toEqual([]);
  });

  it("spreads a burst over a zone's subnets, and a replay adds nothing", async () => {
    const { rig, perSubnet } = await twoInZoneA(250, 250);

    const outcome = await rig.launch({ count: 21, choices: [choice('m5.large')] });
    await rig.launch({ count: 21, choices: [choice('m5.large')] });

    expect(outcome.machines).toHaveLength(21);
    expect(perSubnet()).toEqual([11, 10]);
  });
});

describe('launch templates', () => {
  // https://github.com/aws/karpenter-provider-aws/issues/8686
  it('do not pile up while launches and reads fail', async () => {
    const world = ec2World();
    const rig = await world.rig();
    const choices = [choice('m5.large'), choice('m5.xlarge')];
    const attempts = async (from: number) => {
      for (let n = from; n < from + 10; n++) await rig.launch({ launchId: `l${n}`, choices });
    };

    const mendReads = world.refuse(/DescribeLaunchTemplates/);
    await attempts(0);
    expect(world.ec2.launchTemplates.size).toBe(0);
    mendReads();
    const mendFleets = world.refuse(/CreateFleet/);
    await attempts(10);
    mendFleets();

    expect((await rig.launch({ choices })).machines).toHaveLength(1);
    expect(world.ec2.launchTemplates.size).toBe(2);
  });

  it("are swept after a day unused, but never another tool's or another cluster's", async () => {
    const world = ec2World();
    const rig = await world.rig();
    const tags = { 'kubernetes.io/cluster/sandbox': 'owned', 'eks:eks-cluster-name': 'sandbox' };
    world.ec2.putLaunchTemplate({ name: 'nodes.sandbox', data: {}, tags });
    await rig.addStranger();
    const before = world.ec2.launchTemplates.size;
    await rig.launch({ launchId: 'a', choices: [choice('m5.large'), choice('m5.xlarge')] });
    await world.advance(DAY_MS - HOUR_MS);
    await rig.launch({ launchId: 'b', choices: [choice('m5.large')] });

    expect(await rig.provider().sweep()).toEqual([]);
    await world.advance(2 * HOUR_MS);
    expect(await rig.provider().sweep()).toHaveLength(1);

    expect(world.ec2.launchTemplates.size).toBe(before + 1);
    expect((await rig.launch({ launchId: 'c', choices: [choice('m5.xlarge')] })).machines).toHaveLength(1);
  });
});

it('reports failing status checks and scheduled maintenance', async () => {
  const world = ec2World();
  const rig = await world.rig();
  const { machines } = await rig.launch({ count: 3 });
  await rig.settle();
  const now = world.hub.clock.now();

  world.ec2.failStatusChecks(machines[0].id);
  world.ec2.scheduleRetirement(machines[1].id, now + DAY_MS);

  expect(await rig.provider().faults(rig.aliveIds())).toMatchObject([
    { providerId: machines[0].providerId, kind: 'failing-checks', at: now },
    { providerId: machines[1].providerId, kind: 'maintenance', at: now + DAY_MS },
  ]);
});

it('launches from an outside template that names its image by an SSM parameter', async () => {
  const world = ec2World();
  const { ImageId } = world.ec2.addImage({ name: 'ubuntu' });
  world.hub.aws.ssm.parameters.set('/images/ubuntu', ImageId);
  world.ec2.putLaunchTemplate({ name: 'theirs', data: { ImageId: 'resolve:ssm:/images/ubuntu' } });
  const spec = {
    launchTemplateSelectorTerms: [{ name: 'theirs' }],
    subnetSelectorTerms: [{ tags: { 'karpenter.sh/discovery': 'sandbox' } }],
  };
  const rig = await world.rig({
    apiVersion: 'joiner.sh/v1alpha1',
    kind: 'LaunchTemplateNodeClass',
    metadata: { name: 'outside' },
    spec,
  });

  expect((await rig.launch({})).failures).toEqual([]);
  expect(world.ec2.everLaunched.map(({ image }) => image.ImageId)).toEqual([ImageId]);
});
