import { EC2, paginateDescribeInstanceTypes } from '@aws-sdk/client-ec2';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { type Aws, createAws } from '../../sandbox/aws/aws.ts';
import { SANDBOX_CREDENTIALS } from '../../sandbox/aws/sts.ts';
import { type Listener, serve } from '../../sandbox/live/loopback.ts';
import { VirtualClock } from '../../sandbox/memory/virtual-clock.ts';

let clock: VirtualClock;
let aws: Aws;
let listener: Listener;
let client: EC2;

const clientFor = (credentials) =>
  new EC2({ endpoint: listener.url, region: 'us-east-1', credentials: { ...credentials }, maxAttempts: 1 });
const pass = (seconds) => clock.runUntil(clock.now() + seconds * 1000);
const codeOf = (call) =>
  call.then(
    () => 'no error',
    (error) => error.name,
  );

function fleet({ token = 'token', count = 1, capacityType = 'on-demand', types = ['m5.xlarge', 'm5.large'] } = {}) {
  const Overrides = types.map((InstanceType) => ({ InstanceType, SubnetId: aws.ec2.subnets[0].SubnetId }));
  return client.createFleet({
    Type: 'instant',
    ClientToken: token,
    TargetCapacitySpecification: { TotalTargetCapacity: count, DefaultTargetCapacityType: capacityType },
    LaunchTemplateConfigs: [
      { LaunchTemplateSpecification: { LaunchTemplateName: 'nodes', Version: '$Latest' }, Overrides },
    ],
    TagSpecifications: [{ ResourceType: 'instance', Tags: [{ Key: 'team', Value: '<a & b>' }] }],
  });
}
const launchOne = async (options) => (await fleet(options)).Instances[0].InstanceIds[0];
const errorsOf = ({ Errors }) => Errors.map(({ ErrorCode }) => ErrorCode);

beforeAll(async () => {
  listener = await serve(({ method, headers }, body) => aws.handle({ method, path: '/', query: {}, headers, body }));
  client = clientFor(SANDBOX_CREDENTIALS);
});
afterAll(() => listener.close());
beforeEach(() => {
  clock = new VirtualClock(Date.UTC(2026, 6, 20));
  aws = createAws({ clock, ec2: { lagMs: 5000 } });
  aws.ec2.putLaunchTemplate({ name: 'nodes', data: { ImageId: aws.ec2.addImage({ name: 'linux' }).ImageId } });
});

describe('the EC2 stand-in, through the real SDK', () => {
  it('launches the cheapest override, once for each client token', async () => {
    const [first, again] = [await fleet(), await fleet()];

    expect(again.Instances).toEqual(first.Instances);
    expect(aws.ec2.everLaunched.map(({ spec }) => spec.name)).toEqual(['m5.large']);
  });

  it('uses up the token of a fleet that launched nothing', async () => {
    aws.ec2.limit({ capacityType: 'spot' });

    expect(errorsOf(await fleet({ capacityType: 'spot' }))).toEqual(Array(2).fill('InsufficientInstanceCapacity'));
    expect(await codeOf(fleet())).toBe('IdempotentParameterMismatch');
  });

  it('reports a shortage inside a 200, beside the instances that it launched', async () => {
    aws.ec2.limit({ instanceType: '*.large', remaining: 1 });

    const result = await fleet({ count: 3 });

    expect(result.Instances.map((each) => [each.InstanceType, each.InstanceIds.length])).toEqual([
      ['m5.large', 1],
      ['m5.xlarge', 2],
    ]);
    expect(errorsOf(result)).toEqual(['InsufficientInstanceCapacity']);
  });

  it('stops at a vCPU quota, and at a full subnet until an instance gives its address back', async () => {
    const types = ['m5.large'];
    aws.ec2.behaviour.vcpuQuotas.spot = 2;
    aws.ec2.subnets[0].AvailableIpAddressCount = 2;

    expect(errorsOf(await fleet({ token: 'a', count: 2, types, capacityType: 'spot' }))).toEqual([
      'MaxSpotInstanceCountExceeded',
    ]);
    expect(errorsOf(await fleet({ token: 'b', count: 2, types }))).toEqual(['InsufficientFreeAddressesInSubnet']);
    aws.ec2.kill(aws.ec2.alive[0].id);
    await pass(5);
    expect(errorsOf(await fleet({ token: 'c', types }))).toEqual([]);
  });

  it('denies a new instance for a while, and forgets a dead one after an hour', async () => {
    const InstanceIds = [await launchOne()];

    expect(await codeOf(client.terminateInstances({ InstanceIds }))).toBe('InvalidInstanceID.NotFound');
    expect((await client.describeInstances({})).Reservations).toEqual([]);
    await pass(5);
    const { Reservations } = await client.describeInstances({ Filters: [{ Name: 'tag:team', Values: ['<a*'] }] });
    expect(Reservations[0].Instances[0]).toMatchObject({
      State: { Name: 'running' },
      Tags: expect.arrayContaining([{ Key: 'team', Value: '<a & b>' }]),
    });
    await client.terminateInstances({ InstanceIds });
    await pass(3700);
    expect((await client.describeInstances({})).Reservations).toEqual([]);
  });

  it('fails a whole call for one unknown id', async () => {
    const id = await launchOne();
    await pass(5);

    expect(await codeOf(client.terminateInstances({ InstanceIds: [id, 'i-unknown'] }))).toBe(
      'InvalidInstanceID.NotFound',
    );
    expect(aws.ec2.alive).toHaveLength(1);
  });

  it('throttles a burst, and refills with time', async () => {
    const codes = [];
    for (let call = 0; call < 101; call++) codes.push(await codeOf(client.describeSubnets({})));

    expect(codes.indexOf('RequestLimitExceeded')).toBe(100);
    await pass(1);
    expect(await codeOf(client.describeSubnets({}))).toBe('no error');
  });

  it('pages a long list', async () => {
    const Filters = [{ Name: 'instance-type', Values: ['m5.*'] }];
    const pages = [];
    for await (const page of paginateDescribeInstanceTypes({ client, pageSize: 5 }, { Filters }))
      pages.push(page.InstanceTypes);

    expect(pages.map((page) => page.length)).toEqual([5, 4]);
  });

  it('hides one account from another, whose zone names mean other zones', async () => {
    await launchOne();
    await pass(5);
    const other = clientFor(aws.sts.issue({ accountId: '222222222222' }));
    const firstZone = async (of) => (await of.describeAvailabilityZones({})).AvailabilityZones[0].ZoneId;

    expect((await other.describeInstances({})).Reservations).toEqual([]);
    expect(await firstZone(other)).not.toBe(await firstZone(client));
  });

  it('ends a spot instance two minutes after its warning, and announces each step', async () => {
    const heard = [];
    aws.events.addRule('default', { source: ['aws.ec2'] }, ({ detail }) => heard.push(detail.state ?? 'warning'));
    const id = await launchOne({ capacityType: 'spot' });
    await pass(5);

    aws.ec2.reclaim(id);
    await pass(119);
    expect(heard).toEqual(['pending', 'running', 'warning']);
    await pass(5);
    expect(heard.slice(3)).toEqual(['shutting-down', 'terminated']);
  });
});
