import { describe, expect, it } from 'vitest';
import { spotPriceOf } from '../../sandbox/aws/ec2/market.ts';
import { isReady } from '../../sandbox/memory/kube/objects.ts';
import { simulate, type World } from '../../sandbox/memory/world.ts';
import { deployment, nodePool } from '../builders/index.ts';

const HOST = 'kubernetes.io/hostname';
const onePod = () => [nodePool('general'), deployment('web', { cpu: 1 })];
const apart = (replicas: number, options = {}) => deployment('web', { replicas, cpu: 1, onePer: HOST, ...options });
const conditions = (world: World) =>
  Object.fromEntries(world.claims[0].status.conditions.map(({ type, status }) => [type, status]));

describe('a pending pod', () => {
  it('gets a node that is labelled, owned and protected as Karpenter would have it', async () => {
    const taints = [{ key: 'team', value: 'shop', effect: 'NoSchedule' }];
    const world = simulate([
      nodePool('general', { taints, nodeLabels: { team: 'shop' }, nodeAnnotations: { 'example.com/owner': 'shop' } }),
      deployment('web', { cpu: 1, tolerations: [{ key: 'team', operator: 'Exists' }] }),
    ]);
    await world.settle({ quietSeconds: 10 });

    const [[claim], [node], [instance]] = [world.claims, world.nodes, world.instances];
    expect(world.everLaunched).toHaveLength(1);
    expect(conditions(world)).toMatchObject({
      Launched: 'True',
      Registered: 'True',
      Initialized: 'True',
      Ready: 'True',
    });
    expect(claim.metadata.ownerReferences).toMatchObject([{ kind: 'NodePool', name: 'general' }]);
    expect(node.metadata).toMatchObject({
      finalizers: ['karpenter.sh/termination'],
      ownerReferences: [{ kind: 'NodeClaim', uid: claim.metadata.uid }],
      annotations: { 'example.com/owner': 'shop' },
      labels: {
        team: 'shop',
        'karpenter.sh/nodepool': 'general',
        'karpenter.sh/registered': 'true',
        'karpenter.sh/initialized': 'true',
        'karpenter.k8s.aws/ec2nodeclass': 'default',
        'karpenter.k8s.aws/instance-cpu': '2',
      },
    });
    expect(node.spec.taints).toEqual(taints);
    expect(instance.tags).toMatchObject({ 'karpenter.sh/nodeclaim': claim.metadata.name, Name: node.metadata.name });
    expect(world.errors).toEqual([]);
  });

  it('shares one call to EC2 with its like', async () => {
    const world = simulate([nodePool('general'), apart(12)]);
    await world.settle({ quietSeconds: 10 });
    expect(world.everLaunched).toHaveLength(12);
    expect(new Set(world.everLaunched.map(({ clientToken }) => clientToken)).size).toBe(1);
  });

  it('buys nothing while the cluster is paused', async () => {
    const paused = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'joiner', namespace: 'joiner-system' } };
    const world = simulate([{ ...paused, data: { paused: 'true' } }, ...onePod()]);
    await world.advance({ minutes: 3 });
    expect(world.claims).toEqual([]);

    world.apply({ ...paused, data: { paused: 'false' } });
    await world.settle({ quietSeconds: 10 });
  });
});

describe('one claim gets one instance', () => {
  // https://github.com/kubernetes-sigs/karpenter/issues/1448
  const writes = [
    'kube:create nodeclaims',
    'kube:patch nodeclaims',
    'ec2:CreateFleet',
    'kube:patch nodeclaims/status',
    'kube:patch nodes',
  ];
  const moments = writes.flatMap((action) => ['before', 'after'].map((when) => [when, action]));
  const isReal = (action: string) => (call) =>
    call.action === action && ['provision', 'launch'].includes(call.by) && !String(call.body).includes('DryRun');

  it.each(moments)('when the function dies %s %s', async (when, action) => {
    const world = simulate([nodePool('general'), apart(3)], { ec2: { lagMs: 40_000 } });
    world.inject(isReal(action), { crash: when }, { times: 1 });
    await world.settle({ quietSeconds: 10 });

    expect(world.crashes).toHaveLength(1);
    expect(world.everLaunched).toHaveLength(3);
  });

  it("when EC2's answer is lost and the next request would differ", async () => {
    const world = simulate(onePod(), { ec2: { lagMs: 45_000 } });
    world.inject(isReal('ec2:CreateFleet'), { crash: 'after' }, { times: 1 });
    await world.until(() => world.crashes.length > 0);
    world.patch('NodePool', 'general', {
      spec: { template: { spec: nodePool('general', { zones: ['us-east-1c'] }).spec.template.spec } },
    });
    await world.until(() => world.claims[0].status?.providerID);

    expect(world.everLaunched).toHaveLength(1);
    expect(world.claims[0].status.providerID).toContain(world.everLaunched[0].id);
  });

  it('when a write of the function that died arrives late', async () => {
    const world = simulate([nodePool('general'), apart(2)]);
    const binds = (call) => call.action === 'kube:patch nodeclaims' && String(call.body).includes('joiner.sh/machine');
    world.inject(binds, { delayMs: 28_000 }, { times: 2 });
    await world.until(() => world.everLaunched.length === 2);
    await world.advance({ seconds: 1 });
    world.restart('launch');
    // The next pass sees only the second instance and gives it to the first claim. The late write gives it to the second.
    Object.assign(world.everLaunched[0], { visibleAt: world.now + 60_000 });
    world.inject('ec2:CreateFleet', { lose: 'hang' }, { seconds: 40 });
    await world.settle({ withinMinutes: 3 });

    expect(world.claims.map(({ status }) => status.providerID.split('/').at(-1)).sort()).toEqual(
      world.everLaunched.map(({ id }) => id).sort(),
    );
  });

  it('and loses it again when the claim is deleted while its launch is in flight', async () => {
    const world = simulate(onePod(), { ec2: { lagMs: 30_000 } });
    world.justBefore(isReal('ec2:CreateFleet'), () => {
      world.scale('web', 0);
      world.delete('NodeClaim', world.claims[0].metadata.name);
    });
    await world.until(() => world.everLaunched.length > 0);
    await world.until(() => world.claims.length === 0, { withinMinutes: 3 });

    expect(world.everLaunched.map(({ state }) => state)).toEqual(['terminated']);
  });
});

describe('when EC2 cannot launch', () => {
  const kinds = (world: World) => [...new Set(world.reports('LaunchFailed').map(({ facts }) => facts.kind))];

  it('takes another type or zone', async () => {
    const world = simulate([nodePool('general', { instanceTypes: ['c6i.large', 'm6i.large'] }), apart(2)]);
    world.ec2.limit({ instanceType: 'c6i.large' });
    world.ec2.limit({ zone: 'us-east-1a' });
    world.ec2.limit({ zone: 'us-east-1b' });
    await world.settle({ withinMinutes: 2 });
    expect(world.everLaunched.map(({ spec, zone }) => `${spec.name} ${zone.name}`)).toEqual(
      Array(2).fill('m6i.large us-east-1c'),
    );
  });

  it('goes from spot to on-demand, for only the claims that spot could not fill', async () => {
    const world = simulate([nodePool('general', { capacityTypes: ['spot', 'on-demand'] }), apart(5)]);
    world.ec2.limit({ capacityType: 'spot', remaining: 2 });
    await world.settle({ withinMinutes: 2 });
    expect(world.everLaunched.map(({ capacityType }) => capacityType)).toEqual([
      'spot',
      'spot',
      'on-demand',
      'on-demand',
      'on-demand',
    ]);
    expect(kinds(world)).toEqual(['capacity']);
  });

  // https://github.com/aws/karpenter-provider-aws/issues/8885
  it.each(['MaxSpotInstanceCountExceeded', 'InsufficientInstanceCapacity'])(
    'moves on to a lighter pool after %s',
    async (code) => {
      const pools = [nodePool('spot', { capacityTypes: ['spot'], weight: 100 }), nodePool('steady', { weight: 10 })];
      const world = simulate([...pools, apart(20)], { instanceTypes: code.startsWith('Max') ? 'all' : undefined });
      world.ec2.limit({ capacityType: 'spot', remaining: 10, code });
      await world.until(() => world.pods.length === 20 && world.pendingPods.length === 0, { withinMinutes: 3 });

      const onDemand = world.everLaunched.filter(({ capacityType }) => capacityType === 'on-demand');
      expect([world.everLaunched.length, onDemand.length]).toEqual([20, 10]);
    },
  );

  // https://github.com/aws/karpenter-provider-aws/issues/6098
  it('serves other pods past a claim that can never launch, and drops it once its pool is edited', async () => {
    const pool = (type: string) => nodePool('general', { instanceTypes: [type], nodeLabels: { pool: 'general' } });
    const world = simulate([pool('t3.medium'), deployment('first', { nodeSelector: { pool: 'general' } })]);
    const denied = (call) =>
      call.action === 'ec2:CreateFleet' && call.by === 'launch' && String(call.body).includes('t3.medium');
    world.fail(denied, { code: 'UnauthorizedOperation', status: 403 });
    await world.until(() => kinds(world).includes('auth'));

    world.apply(
      nodePool('other', { instanceTypes: ['m6i.large'], nodeLabels: { pool: 'other' } }),
      deployment('second', { nodeSelector: { pool: 'other' } }),
    );
    await world.until(() => world.pods.length === 2 && world.pendingPods.length === 1, { withinMinutes: 1 });
    world.apply(pool('c6i.large'));
    await world.settle({ withinMinutes: 1 });
    expect(world.everLaunched.map(({ spec }) => spec.name)).toEqual(['m6i.large', 'c6i.large']);
  });

  // https://github.com/aws/karpenter-provider-aws/issues/3380
  it('leaves a full subnet for another', async () => {
    const world = simulate([nodePool('general', { zones: ['us-east-1a'] })]);
    const [roomy] = world.ec2.subnets;
    const tags = Object.fromEntries(roomy.Tags.map(({ Key, Value }) => [Key, Value]));
    const other = world.ec2.addSubnet({ zone: 'us-east-1a', tags });
    other.AvailableIpAddressCount = 250;
    await world.advance({ minutes: 1 });
    world.justBefore('ec2:CreateFleet', () => Object.assign(roomy, { AvailableIpAddressCount: 0 }));
    world.apply(deployment('web'));
    await world.settle({ withinMinutes: 2 });

    expect(kinds(world)).toEqual(['subnet']);
    expect(world.everLaunched.map(({ subnet }) => subnet.SubnetId)).toEqual([other.SubnetId]);
  });

  it('waits out throttling inside a 200, and does not take it for a shortage', async () => {
    const world = simulate([nodePool('general', { capacityTypes: ['spot', 'on-demand'] }), apart(2)]);
    const lift = world.ec2.limit({ code: 'RequestLimitExceeded' });
    await world.advance({ seconds: 60 });
    lift();
    await world.settle({ withinMinutes: 1 });

    expect(kinds(world)).toEqual(['throttled']);
    expect(world.everLaunched.map(({ capacityType }) => capacityType)).toEqual(['spot', 'spot']);
    expect(world.calls((call) => call.action === 'ec2:CreateFleet' && call.by === 'launch').length).toBeLessThan(15);
  });

  // https://github.com/aws/karpenter-provider-aws/issues/8686
  it('backs off through a half-hour outage, piles up no launch templates, and resumes unaided', {
    tags: 'slow',
  }, async () => {
    const world = simulate([nodePool('general')], { shortcut: true });
    await world.advance({ minutes: 1 });
    world.fail('ec2:CreateFleet', { seconds: 1800 });
    world.fail('ec2:DescribeLaunchTemplates', { code: 'RequestLimitExceeded', status: 503, seconds: 1800 });
    world.fail('ec2:DeleteLaunchTemplate', { seconds: 1800 });
    world.apply(deployment('web', { replicas: 50, cpu: 1 }));
    await world.advance({ minutes: 30 });
    expect(world.ec2.launchTemplates.size).toBeLessThanOrEqual(4);
    expect(world.calls('ec2:CreateFleet').length).toBeLessThan(200);

    await world.settle({ withinMinutes: 20 });
    expect(world.instances).toHaveLength(world.claims.length);
  });
});

describe('a machine that never becomes a working node', () => {
  const settings = { registrationTimeout: '2m', initializationTimeout: '2m' };
  const firstOnly = (quirk: object) => {
    const seen = new Set<string>();
    return { quirks: ({ id }) => ([...seen.add(id)][0] === id ? quirk : {}) };
  };

  it('is replaced when it does not register', async () => {
    const world = simulate(onePod(), { settings, nodes: firstOnly({ neverRegisters: true }) });
    await world.settle({ withinMinutes: 4 });
    expect(world.reports('RegistrationTimeout')).toHaveLength(1);
    expect(world.everLaunched.map(({ state }) => state)).toEqual(['terminated', 'running']);
  });

  // https://github.com/aws/karpenter-provider-aws/issues/8441
  it.each([
    ['never turns Ready', onePod(), firstOnly({ neverReady: true }), 'is not Ready'],
    [
      'shows no GPU',
      [nodePool('general'), deployment('web', { requests: { 'nvidia.com/gpu': 1 } })],
      firstOnly({ noDevices: true }),
      'nvidia.com/gpu',
    ],
    [
      'keeps a startup taint',
      [nodePool('general', { startupTaints: [{ key: 'cni', effect: 'NoSchedule' }] }), deployment('web')],
      { lifts: () => false },
      'the taint cni',
    ],
  ])('is reported and replaced when it %s', async (_, objects, nodes, cause) => {
    const world = simulate(objects, { settings, nodes });
    await world.until(() => world.everLaunched.length === 2 && world.everLaunched[0].state === 'terminated', {
      withinMinutes: 4,
    });
    expect(world.reports('InitializationTimeout')[0].message).toContain(cause);
  });

  it('is tried one at a time, ever more slowly, until one works', async () => {
    let broken = true;
    const world = simulate([nodePool('general'), apart(6)], {
      settings,
      nodes: { quirks: () => ({ neverRegisters: broken }) },
    });
    // Six, six more in other zones once those are late, and then three probes.
    await world.until(() => world.everLaunched.length === 15, { withinMinutes: 20 });

    const minutes = world.everLaunched.map(({ launchedAt }) => launchedAt / 60_000);
    const [batch, probes] = [minutes[0], minutes.slice(12)];
    const waits = probes.map((at, index) => Math.round(at - (probes[index - 1] ?? batch)) - 2);
    expect(waits).toEqual([1, 2, 4]);
    expect(world.reports('LaunchesBraked')).not.toEqual([]);

    broken = false;
    await world.settle({ withinMinutes: 15 });
    expect(world.instances).toHaveLength(6);
  });

  it('sends its pods to another pool once its own is braked', async () => {
    const nodes = { quirks: ({ tags }) => ({ neverRegisters: tags['karpenter.sh/nodepool'] === 'broken' }) };
    const world = simulate([nodePool('broken', { weight: 100 }), nodePool('sound'), apart(3)], { settings, nodes });
    await world.settle({ withinMinutes: 4 });
    expect(world.claims.map(({ metadata }) => metadata.labels['karpenter.sh/nodepool'])).toEqual(
      Array(3).fill('sound'),
    );
  });
});

it('buys what a quota of 8 vCPUs allows when the pods want more', async () => {
  const world = simulate([nodePool('general'), deployment('web', { replicas: 15, cpu: '2', memory: '1Gi' })], {
    shortcut: true,
    ec2: { vcpuQuotas: { 'on-demand': 8 } },
  });
  await world.advance({ minutes: 15 });

  const story = `${world.calls('ec2:CreateFleet').length} requests gave ${world.everLaunched.length} machines`;
  expect(world.pods.filter(isReady).length, story).toBeGreaterThanOrEqual(2);
});

it('offers EC2 only spot capacity that is near the price that was planned', async () => {
  const requirements = { 'karpenter.k8s.aws/instance-category': ['c', 'm', 'r'] };
  const pool = nodePool('general', { capacityTypes: ['spot'], requirements });
  const world = simulate([pool, deployment('web', { cpu: '1' })], { shortcut: true, instanceTypes: 'all' });
  await world.until(() => world.everLaunched.length > 0, { withinMinutes: 2 });

  const { ec2 } = world;
  const request = JSON.parse([...ec2.fleetsByToken.values()].at(-1)?.request ?? '');
  const open = request.LaunchTemplateConfigs.flatMap(({ Overrides }) => Overrides).flatMap((override) => {
    const zone = ec2.subnets.find(({ SubnetId }) => SubnetId === override.SubnetId)?.AvailabilityZone ?? '';
    const price = spotPriceOf(ec2, override.InstanceType, zone);
    const cap = Number(override.MaxPrice ?? request.SpotOptions?.MaxTotalPrice ?? Number.POSITIVE_INFINITY);
    return price <= cap ? [{ type: override.InstanceType, price }] : [];
  });
  const prices = open.map(({ price }) => price);
  const [cheapest, dearest] = [Math.min(...prices), Math.max(...prices)];
  const types = new Set(open.map(({ type }) => type)).size;
  expect(dearest / cheapest, `${types} types, from $${cheapest} to $${dearest} an hour`).toBeLessThanOrEqual(2.5);
  expect(types).toBeGreaterThanOrEqual(5);
});
