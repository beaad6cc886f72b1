import { describe, expect, it } from 'vitest';
import { daemonSet, deployment, node, nodeClaim, nodePool, pod, pods } from '../builders/index.ts';
import { awayFrom, MARKET, near, plan, prefersNode, requiresNode, rule } from './checked-plan.ts';
import { A, ARCH, B, C, CAPACITY_TYPE, CPUS, FAMILY, HOSTNAME, TYPE, typesIn, ZONE } from './planning.ts';

const NVME = 'karpenter.k8s.aws/instance-local-nvme';

describe('requirements', () => {
  const cases = [
    [rule(FAMILY, 'In', 'r6i'), 'r6i.large'],
    [rule(ARCH, 'NotIn', 'arm64'), 'c6i.large'],
    [rule(NVME, 'Exists'), 'g4dn.xlarge'],
    [rule(NVME, 'DoesNotExist'), 'c6g.large'],
    [rule(CPUS, 'Gt', '4'), 'c6g.2xlarge'],
    [rule(CPUS, 'Lt', '4'), 'c6g.large'],
    [rule('beta.kubernetes.io/arch', 'In', 'amd64'), 'c6i.large'],
    [rule('beta.kubernetes.io/instance-type', 'In', 'm6i.xlarge'), 'm6i.xlarge'],
    [rule('joiner.sh/instance-cpu', 'In', '16'), 'c6g.4xlarge'],
    [rule('joiner.sh/instance-memory', 'Gt', '200000'), 'r6g.8xlarge'],
    [rule('joiner.sh/instance-family', 'In', 'm6g'), 'm6g.large'],
    [rule('joiner.sh/instance-gpu-count', 'Gt', '1'), 'g4dn.12xlarge'],
  ];

  it.each(cases)('%j on a pod buys %s', (requirement, type) => {
    expect(plan([pod('web', { affinity: requiresNode([requirement]) })]).types).toEqual([type]);
  });

  it.each([...cases, [rule(CPUS, 'Gte', '4'), 'c6g.xlarge'], [rule(CPUS, 'Lte', '2'), 'c6g.large']])(
    '%j on a pool buys %s',
    (requirement, type) => {
      expect(plan([nodePool('default', { requirements: [requirement] }), pod('web')]).types).toEqual([type]);
    },
  );

  it.each(['failure-domain.beta.kubernetes.io/zone', 'topology.ebs.csi.aws.com/zone'])('read %s as the zone', (key) => {
    expect(plan([pod('web', { nodeSelector: { [key]: C } })]).zonesOf('web')).toBe('c');
  });

  it('leave the claim every type that fits, and no other', () => {
    const [{ instanceType, alternatives }] = plan([
      pod('web', { cpu: 3, memory: '20Gi', nodeSelector: { [ARCH]: 'amd64' } }),
    ]).launch;
    const fitting = typesIn(MARKET).filter(
      ({ labels, allocatable }) =>
        labels[ARCH] === 'amd64' && allocatable.cpu >= 3000 && allocatable.memory >= 20 * 2 ** 30,
    );

    expect([instanceType, ...alternatives].sort()).toEqual(fitting.map(({ name }) => name).sort());
  });

  it('try ORed terms in order, whatever they cost, and pass over one that no node meets', () => {
    const terms = [[rule(ZONE, 'In', 'mars')], [rule(FAMILY, 'In', 'r6i')], [rule(FAMILY, 'In', 'c6g')]];

    expect(plan([pod('web', { affinity: requiresNode(...terms) })]).types).toEqual(['r6i.large']);
  });

  it('that name a node by matchFields use that node, and buy none', () => {
    const only = (name: string) => {
      const nodeSelectorTerms = [{ matchFields: [rule('metadata.name', 'In', name)] }];
      return { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } } };
    };

    expect(
      plan([node('a'), node('b'), pod('web', only('b')), pod('lost', only('c'))], { unchecked: true }),
    ).toMatchObject({
      launch: [],
      existing: [{ node: 'b', pods: ['default/web'] }],
      codes: ['NodeSelectorMismatch'],
    });
  });
});

describe('a custom label', () => {
  const pool = (requirement) => nodePool('default', { requirements: [requirement] });

  it('gets the value that each pod asks for', () => {
    const wants = (tier: string) => pod(tier, { nodeSelector: { tier } });
    const made = plan([pool(rule('tier', 'In', 'gold', 'silver')), wants('gold'), wants('silver'), wants('lead')]);

    expect(made.launchOf('gold').claim.metadata.labels.tier).toBe('gold');
    expect(made.launchOf('silver').claim.metadata.labels.tier).toBe('silver');
    expect(made.unschedulable).toMatchObject([{ pod: 'default/lead', code: 'NodeSelectorMismatch' }]);
  });

  it.each([
    [rule('rack', 'Exists'), rule('rack', 'In', 'r12'), 'r12'],
    [rule('rack', 'NotIn', '0'), rule('rack', 'Exists'), '1'],
    [rule('rack', 'Gt', '10'), rule('rack', 'Lt', '12'), '11'],
  ])('left open by %j meets %j', (ofPool, ofPod, rack) => {
    expect(plan([pool(ofPool), pod('web', { affinity: requiresNode([ofPod]) })]).launch).toMatchObject([
      { labels: { rack } },
    ]);
  });

  it('gets a value that keeps off a daemon which the pod cannot run beside', () => {
    const proxy = daemonSet('proxy', { hostPort: 80, nodeSelector: { tier: 'gold' } });
    const { launch } = plan([pool(rule('tier', 'In', 'gold', 'silver')), proxy, pod('web', { hostPort: 80 })]);

    expect(launch).toMatchObject([{ labels: { tier: 'silver' } }]);
  });

  it("can be a spread's topology key", () => {
    const { launch } = plan([
      pool(rule('rack', 'In', '1', '2', '3')),
      deployment('web', { replicas: 3, spread: ['rack'] }),
    ]);

    expect(launch.map(({ labels }) => labels.rack).sort()).toEqual(['1', '2', '3']);
  });
});

describe('taints', () => {
  const taints = [{ key: 'team', value: 'ml', effect: 'NoSchedule' }];

  it.each([
    [{ key: 'team', value: 'ml' }, 1],
    [{ key: 'team', operator: 'Exists' }, 1],
    [{ operator: 'Exists' }, 1],
    [{ key: 'team', value: 'web' }, 0],
    [{ key: 'team', operator: 'Exists', effect: 'NoExecute' }, 0],
  ])('with the toleration %j buy %i', (toleration, count) => {
    expect(plan([nodePool('ml', { taints }), pod('web', { tolerations: [toleration] })]).launch).toHaveLength(count);
  });

  it('that go after startup need no toleration', () => {
    expect(plan([nodePool('ml', { startupTaints: taints }), pod('web')]).pools).toEqual(['ml']);
  });

  it.each([{ taints }, { cordoned: true }, { ready: false }])('keep a pod off a node with %j', (options) => {
    expect(plan([node('a', options), pod('web')])).toMatchObject({ existing: [], pools: ['default'] });
  });
});

describe('preferences', () => {
  const inZones = nodePool('default', { zones: [A, B] });

  it('are met where they can be, the heaviest first', () => {
    const affinity = prefersNode({ 1: rule(ZONE, 'In', A), 50: rule(ZONE, 'In', B), 100: rule(ZONE, 'In', C) });

    expect(plan([pod('web', { affinity })]).zonesOf('web')).toBe('c');
    expect(plan([inZones, pod('web', { affinity })]).zonesOf('web')).toBe('b');
  });

  const db = [node('full', { zone: A, allocatable: { pods: 1 } }), pod('db', { nodeName: 'full' })];
  const web = [node('also-full', { zone: B, allocatable: { pods: 1 } }), pod('web-9', { nodeName: 'also-full' })];
  const softSpread = [{ topologyKey: ZONE, whenUnsatisfiable: 'ScheduleAnyway' }];

  it.each([
    [
      'pod affinity before anti-affinity',
      { affinity: { ...near('db', ZONE, { weight: 100 }), ...awayFrom('db', ZONE, { weight: 1 }) } },
      'b',
    ],
    [
      'anti-affinity before node affinity',
      { affinity: { ...awayFrom('web', ZONE, { weight: 100 }), ...prefersNode({ 1: rule(ZONE, 'In', B) }) } },
      'b',
    ],
    [
      'node affinity before a spread',
      {
        affinity: prefersNode({ 100: rule(ZONE, 'In', B) }),
        spread: [{ ...softSpread[0], nodeAffinityPolicy: 'Ignore' }],
      },
      'a',
    ],
  ])('are given up in order: %s', (_, options, zone) => {
    expect(plan([inZones, db, web, pod('web-0', options)]).zonesOf('web')).toBe(zone);
  });

  it('give up a PreferNoSchedule taint last, and never cost a pod its place', () => {
    const shy = nodePool('shy', { weight: 100, zones: [A], taints: [{ key: 'shy', effect: 'PreferNoSchedule' }] });
    const wantsA = pod('web', { affinity: prefersNode({ 100: rule(ZONE, 'In', A) }) });

    expect(plan([shy, nodePool('plain', { zones: [B] }), wantsA]).pools).toEqual(['plain']);
    expect(plan([shy, wantsA]).pools).toEqual(['shy']);
  });

  it('buy nothing extra under the Ignore policy', () => {
    const objects = pods('web', 3, { affinity: awayFrom('web', HOSTNAME, { weight: 1 }) });

    expect(plan(objects).launch).toHaveLength(3);
    expect(plan(objects, { settings: { preferencePolicy: 'Ignore' } }).launch).toHaveLength(1);
  });

  it('hold for every machine that the claim allows', () => {
    const pool = nodePool('default', { capacityTypes: ['spot', 'on-demand'] });
    const [{ requirements }] = plan([
      pool,
      pod('web', { affinity: prefersNode({ 1: rule(CAPACITY_TYPE, 'In', 'on-demand') }) }),
    ]).launch;

    expect(requirements).toContainEqual(rule(CAPACITY_TYPE, 'In', 'on-demand'));
  });
});

describe('claims that have not launched', () => {
  const unlaunched = (name: string, options = {}) =>
    nodeClaim(name, { stage: 'new', requirements: { [TYPE]: ['m6i.large'] }, ...options });
  const filling = { cpu: 1.5 };

  it('each have their own room, however alike they are', () => {
    const made = plan([unlaunched('a'), unlaunched('b'), pod('one', filling), pod('two', filling)], {
      unchecked: true,
    });
    expect(made.existing.map(({ node }) => node).sort()).toEqual(['a', 'b']);
    expect(made.launch).toEqual([]);
  });

  it.each([
    ['type', { requirements: { [TYPE]: ['m6g.large'] } }, { nodeSelector: { [ARCH]: 'amd64' } }],
    ['label', { labels: { tier: 'silver' } }, { nodeSelector: { tier: 'gold' } }],
    ['taint', { taints: [{ key: 'other', effect: 'NoSchedule' }] }, {}],
  ])('are told apart by one %s', (_, unfit, wants) => {
    const labels = { tier: 'gold' };
    const claims = [unlaunched('a', { labels, ...unfit }), unlaunched('b', { labels })];
    const made = plan([claims, pod('one', { ...filling, ...wants })], { unchecked: true });
    expect(made.existing.map(({ node }) => node)).toEqual(['b']);
  });
});
