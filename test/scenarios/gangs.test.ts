import { describe, expect, it } from 'vitest';
import { gangCrdsFor } from '../../sandbox/gang-crds.ts';
import { simulate } from '../../sandbox/memory/world.ts';
import { deployment, ec2NodeClass, nodePool } from '../builders/index.ts';
import { node } from '../builders/karpenter.ts';
import { runJoiner } from '../cli/run-joiner.ts';

const pool = (nodes) => nodePool('general', { instanceTypes: ['m6i.large'], limits: { nodes } });
const FLAVOURS = {
  'scheduling.k8s.io/v1beta1': (name, minCount) => [
    { schedulingPolicy: { gang: { minCount } } },
    { spec: { schedulingGroup: { podGroupName: name } } },
  ],
  'scheduling.x-k8s.io/v1alpha1': (name, minMember) => [
    { minMember },
    { labels: { app: name, 'scheduling.x-k8s.io/pod-group': name } },
  ],
  'scheduling.volcano.sh/v1beta1': (name, minMember) => [
    { minMember },
    { annotations: { 'scheduling.k8s.io/group-name': name } },
  ],
};

function gang(name, { replicas = 4, least = 4, apiVersion = 'scheduling.volcano.sh/v1beta1' } = {}) {
  const [spec, member] = FLAVOURS[apiVersion](name, least);
  return [
    { apiVersion, kind: 'PodGroup', metadata: { name, namespace: 'default' }, spec },
    deployment(name, { replicas, cpu: 1.5, ...member }),
  ];
}

const plan = async (...objects) =>
  (await runJoiner(['plan', '-f', '-', '-o', 'json'], { stdin: [ec2NodeClass(), ...objects] })).json();

it.each(Object.keys(FLAVOURS))('buys for the whole of a gang of %s, or for none of it', async (apiVersion) => {
  const { launch, unschedulable } = await plan(pool(3), ...gang('train', { apiVersion }));
  expect([launch, unschedulable.map(({ code }) => code)]).toEqual([[], Array(4).fill('GangIncomplete')]);
  expect(unschedulable[0].reason).toMatch(
    /needs 4 pods at once, and 3 could have a place\. Pod default\/train-\d has none.*limit/,
  );
  expect((await plan(pool(4), ...gang('train', { apiVersion }))).launch).toHaveLength(4);
});

it('buys what it can beyond the minimum', async () => {
  expect((await plan(pool(5), ...gang('train', { replicas: 8 }))).launch).toHaveLength(5);
});

it('runs one of two gangs when there is room for one', async () => {
  const { launch } = await plan(pool(6), ...gang('first'), ...gang('second'));
  expect(launch.flatMap(({ pods }) => pods.map((name) => name.replace(/-\d$/, '')))).toEqual(
    Array(4).fill('default/first'),
  );
});

it('reads the PodGroup from the cluster, and buys once the whole gang fits', async () => {
  const world = simulate([...gangCrdsFor(gang('train')), pool(3), ...gang('train')]);
  await world.advance({ minutes: 2 });
  expect([world.everLaunched, world.reports('FailedScheduling').at(-1).facts.code]).toEqual([[], 'GangIncomplete']);
  world.apply(pool(4));
  await world.settle();
  expect(world.everLaunched).toHaveLength(4);
});

const ZONE = 'topology.kubernetes.io/zone';
const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'];
const PLUGINS = { apiVersion: 'scheduling.x-k8s.io/v1alpha1' };

function inOneZone([group, ...members]) {
  return [{ ...group, metadata: { ...group.metadata, annotations: { 'joiner.sh/topology-key': ZONE } } }, ...members];
}
const worldOf = (objects, options = {}) => simulate([...gangCrdsFor(objects), ...objects], options);
const running = (world, app) =>
  world.pods.filter(({ metadata, status }) => metadata.labels.app === app && status.phase === 'Running');

/** The longest time for which a machine was paid for while `isIdle` held. */
function watchIdleMachines(world, isIdle = () => true) {
  const longest = { ms: 0 };
  world.checks.push(() => {
    for (const { launchedAt } of isIdle() ? world.ec2.alive : [])
      longest.ms = Math.max(longest.ms, world.now - launchedAt);
  });
  return longest;
}

it.each([
  [{ schedulingConstraints: { topology: [{ key: ZONE }] } }, {}],
  [
    {},
    {
      affinity: {
        podAffinity: {
          requiredDuringSchedulingIgnoredDuringExecution: [
            { topologyKey: ZONE, labelSelector: { matchLabels: { app: 'train' } } },
          ],
        },
      },
    },
  ],
])('plans a gang in the one zone where it is whole, not where there is room for a part (%j)', async (spec, podSpec) => {
  const [group] = gang('train', { apiVersion: 'scheduling.k8s.io/v1beta1' });
  const members = deployment('train', {
    replicas: 4,
    cpu: 1.5,
    spec: { ...podSpec, schedulingGroup: { podGroupName: 'train' } },
  });
  const { launch, existing } = await plan(
    nodePool('general', { instanceTypes: ['m6i.large'], zones: ['us-east-1c'] }),
    node('roomy', { labels: { [ZONE]: 'us-east-1a' }, allocatable: { cpu: '2', memory: '8Gi', pods: '10' } }),
    { ...group, spec: { ...group.spec, ...spec } },
    members,
  );
  expect([launch.map(({ zone }) => zone), existing]).toEqual([Array(4).fill('us-east-1c'), []]);
});

it('launches nothing while each zone has three of its four nodes, and starts once one has four', async () => {
  const world = worldOf([pool(10), ...inOneZone(gang('train', PLUGINS))]);
  const [, lift] = ZONES.map((zone) => world.ec2.limit({ zone, remaining: 3 }));
  await world.advance({ minutes: 12 });
  expect([world.everLaunched, world.reports('FailedScheduling').at(-1).facts.code]).toEqual([[], 'GangIncomplete']);

  lift();
  await world.settle();
  expect(world.everLaunched.map(({ zone }) => zone.name)).toEqual(Array(4).fill('us-east-1b'));
  expect(world.reports('LaunchesBraked')).toEqual([]);
});

it('releases within two minutes the part that it got, where EC2 cannot promise all or nothing', async () => {
  const world = worldOf([nodePool('general', { instanceTypes: ['m6i.large', 'm5.large'] }), ...gang('train', PLUGINS)]);
  const lift = world.ec2.limit({ remaining: 3 });
  const idle = watchIdleMachines(world, () => running(world, 'train').length === 0);
  await world.advance({ minutes: 8 });
  expect([world.everLaunched.length, world.ec2.alive, world.reports('GangReleased').length]).toEqual([3, [], 3]);

  lift();
  await world.settle();
  expect(running(world, 'train')).toHaveLength(4);
  expect(idle.ms).toBeGreaterThan(0);
  expect(idle.ms).toBeLessThan(120_000);
});

it.each([
  ['in one zone', inOneZone],
  ['anywhere', (objects) => objects],
])('runs one of two gangs %s when EC2 has the machines for one', async (_, placed) => {
  const gangs = ['first', 'second'].flatMap((name) => placed(gang(name, PLUGINS)));
  const world = worldOf([nodePool('general', { instanceTypes: ['m6i.large', 'm5.large'] }), ...gangs]);
  world.ec2.limit({ remaining: 6 });
  await world.advance({ minutes: 6 });

  expect(['first', 'second'].map((app) => running(world, app).length).sort()).toEqual([0, 4]);
  expect(world.ec2.alive).toHaveLength(4);
});

it('holds the nodes that are ready, and buys no others, while the last one starts slowly', async () => {
  const slow = [];
  const quirks = ({ id }) => (slow.length === 0 && slow.push(id) ? { neverReady: true } : undefined);
  const world = worldOf(
    [nodePool('general', { instanceTypes: ['m6i.large'], consolidateAfter: '0s' }), ...gang('train', PLUGINS)],
    { nodes: { quirks } },
  );
  await world.advance({ minutes: 4.5 });
  expect([world.ec2.alive.length, running(world, 'train')]).toEqual([4, []]);

  world.machines.kubelets.get(slow[0]).setReady(true);
  await world.settle();
  expect(world.everLaunched).toHaveLength(4);
});

describe('a ProvisioningRequest', () => {
  const ATOMIC = 'best-effort-atomic-scale-up.autoscaling.x-k8s.io';
  const request = (name, { className = ATOMIC, count = 3, parameters = {}, template = 'worker' } = {}) => ({
    apiVersion: 'autoscaling.x-k8s.io/v1',
    kind: 'ProvisioningRequest',
    metadata: { name, namespace: 'default' },
    spec: { provisioningClassName: className, parameters, podSets: [{ podTemplateRef: { name: template }, count }] },
  });
  const worker = {
    apiVersion: 'v1',
    kind: 'PodTemplate',
    metadata: { name: 'worker', namespace: 'default' },
    template: deployment('job', { cpu: 1.5 }).spec.template,
  };
  const eager = (nodes) =>
    nodePool('general', {
      instanceTypes: ['m6i.large'],
      limits: { nodes },
      consolidateAfter: '0s',
      budgets: [{ nodes: '100%' }],
    });
  const conditions = (world, name) => world.get('ProvisioningRequest', name).status?.conditions ?? [];
  const truths = (world, name) =>
    conditions(world, name)
      .filter(({ status }) => status === 'True')
      .map(({ type }) => type);

  it('is Provisioned once its nodes are ready, which its pods then take with nothing more bought', async () => {
    const world = worldOf([eager(9), worker, request('job')]);
    await world.until(() => truths(world, 'job').includes('Provisioned'));
    expect(world.nodes.map(({ metadata }) => metadata.labels['karpenter.sh/initialized'])).toEqual(
      Array(3).fill('true'),
    );

    await world.advance({ minutes: 4 });
    world.apply(
      deployment('job', {
        replicas: 3,
        cpu: 1.5,
        annotations: { 'autoscaling.x-k8s.io/consume-provisioning-request': 'job' },
      }),
    );
    await world.advance({ minutes: 8 });
    expect([running(world, 'job').length, world.everLaunched.length, world.errors]).toEqual([3, 3, []]);
  });

  it('gives its nodes up when no pod has come for ten minutes', async () => {
    const world = worldOf([eager(9), worker, request('job')]);
    await world.advance({ minutes: 10 });
    expect(world.ec2.alive).toHaveLength(3);
    await world.advance({ minutes: 3 });
    expect([world.ec2.alive, world.everLaunched.length, truths(world, 'job')]).toEqual([
      [],
      3,
      ['Accepted', 'Provisioned', 'BookingExpired'],
    ]);
  });

  it('buys nothing for a part, says why, and fails at its deadline', async () => {
    const parameters = { ValidUntilSeconds: '120' };
    const others = [
      request('lost', { template: 'wroker' }),
      request('foreign', { className: 'queued-provisioning.gke.io' }),
    ];
    const world = worldOf([eager(2), worker, request('job', { parameters }), ...others]);
    await world.advance({ minutes: 3 });

    expect([world.everLaunched, truths(world, 'job'), conditions(world, 'foreign')]).toEqual([
      [],
      ['Accepted', 'Failed'],
      [],
    ]);
    expect(conditions(world, 'job').at(-1).message).toMatch(
      /ProvisioningRequest job needs 3 pods at once, and 2 could.*limit/,
    );
    expect(conditions(world, 'lost').at(-1).message).toBe('There is no PodTemplate default/wroker.');
  });

  it('that only checks capacity buys nothing, and finds the same room once', async () => {
    const check = { className: 'check-capacity.autoscaling.x-k8s.io', count: 1 };
    const world = worldOf([
      eager(9),
      deployment('web', { cpu: 0.1 }),
      worker,
      request('a', check),
      request('b', check),
    ]);
    await world.advance({ minutes: 3 });
    expect([world.everLaunched.length, truths(world, 'a'), truths(world, 'b')]).toEqual([
      1,
      ['Accepted', 'Provisioned'],
      ['Accepted'],
    ]);
  });
});

it('gives up what it has in one zone when the rest fails there, and starts in the next', async () => {
  const [group, workers] = inOneZone(gang('train', { ...PLUGINS, replicas: 3 }));
  const launcher = deployment('launcher', {
    labels: { app: 'launcher', 'scheduling.x-k8s.io/pod-group': 'train' },
    nodeSelector: { 'node.kubernetes.io/instance-type': 'm5.large' },
    cpu: 1.5,
  });
  workers.spec.template.spec.nodeSelector = { 'node.kubernetes.io/instance-type': 'm6i.large' };
  const world = worldOf([nodePool('general', { consolidateAfter: 'Never' }), group, workers, launcher]);
  world.ec2.limit({ zone: 'us-east-1a', instanceType: 'm6i.large' });
  await world.settle({ withinMinutes: 3 });

  expect([world.ec2.alive.map(({ zone }) => zone.name), world.reports('GangReleased').length]).toEqual([
    Array(4).fill('us-east-1b'),
    1,
  ]);
});
