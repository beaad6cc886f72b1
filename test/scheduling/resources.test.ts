import { describe, expect, it } from 'vitest';
import {
  csiNode,
  daemonSet,
  deployment,
  limitRange,
  node,
  nodePool,
  pod,
  pods,
  statefulSet,
  storageClass,
  volume,
  volumeClaim,
} from '../builders/index.ts';
import { MARKET, plan, requiresNode, rule } from './checked-plan.ts';
import { A, B, C, CPUS, EBS, FAMILY, GPU, withTypes, ZONE } from './planning.ts';

const c6i = nodePool('default', { requirements: { [FAMILY]: ['c6i'] } });
const container = (name: string, resources: object, rest = {}) => ({ name, image: 'pause', resources, ...rest });
const cpu = (cores: number) => ({ requests: { cpu: cores } });
const SIDECAR = { restartPolicy: 'Always' };

describe("a pod's size", () => {
  it.each([
    ['a limit with no request', { containers: [container('a', { limits: { cpu: 3 } })] }, 3000, 'xlarge'],
    ['a request below its limit', { containers: [container('a', { ...cpu(1), limits: { cpu: 3 } })] }, 1000, 'large'],
    ['an init container', { initContainers: [container('i', cpu(5))] }, 5000, '2xlarge'],
    ['a sidecar', { initContainers: [container('s', cpu(1), SIDECAR)] }, 2000, 'xlarge'],
    [
      'an init container after a sidecar',
      { initContainers: [container('s', cpu(1), SIDECAR), container('i', cpu(3))] },
      4000,
      '2xlarge',
    ],
    [
      'an init container before a sidecar',
      { initContainers: [container('i', cpu(3)), container('s', cpu(1), SIDECAR)] },
      3000,
      'xlarge',
    ],
    ['overhead', { overhead: { cpu: 1 } }, 2000, 'xlarge'],
    ['a request for the whole pod', { resources: cpu(6) }, 6000, '2xlarge'],
  ])('counts %s', (_, spec, millicores, size) => {
    expect(plan([c6i, pod('web', { cpu: 1, spec })]).launch).toMatchObject([
      { instanceType: `c6i.${size}`, requests: { cpu: millicores } },
    ]);
  });

  it('is the old one until a resize downward has happened', () => {
    const old = (cores: number) =>
      pod('old', {
        nodeName: 'a',
        cpu: '100m',
        status: { containerStatuses: [{ name: 'main', resources: cpu(cores), allocatedResources: { cpu: cores } }] },
      });

    expect(plan([node('a'), old(1.5), pod('web', { cpu: 1 })]).launch).toHaveLength(1);
    expect(plan([node('a'), old(0.1), pod('web', { cpu: 1 })]).launch).toEqual([]);
  });

  it('includes a pod slot', () => {
    const pool = nodePool('default', { instanceTypes: ['m6i.large'] });

    expect(plan([pool, deployment('tiny', { replicas: 30, cpu: '1m', memory: '1Mi' })]).launch).toHaveLength(2);
  });
});

describe('extended resources', () => {
  it.each([
    [{ [GPU]: 1 }, 'g4dn.xlarge'],
    [{ [GPU]: 2 }, 'g4dn.12xlarge'],
    [{ 'aws.amazon.com/neuron': 1 }, 'inf2.xlarge'],
  ])('%j buys %s', (requests, type) => {
    expect(plan([pod('train', { requests })]).types).toEqual([type]);
  });

  it('that a pod has taken are no room for another', () => {
    const requests = { [GPU]: 1 };
    const made = plan([
      node('a', { allocatable: { [GPU]: 2 } }),
      pod('old', { nodeName: 'a', requests }),
      pods('train', 2, { requests }),
    ]);

    expect([made.existing[0].pods.length, made.types]).toEqual([1, ['g4dn.xlarge']]);
  });
});

describe('daemons', () => {
  it.each(['karpenter.k8s.aws/instance-cpu', 'joiner.sh/instance-cpu'])(
    'are charged only to the types that they select by %s',
    (key) => {
      const small = daemonSet('small', { cpu: '200m', affinity: requiresNode([rule(key, 'Lt', '9')]) });
      const large = daemonSet('large', { cpu: 3, affinity: requiresNode([rule(key, 'Gt', '8')]) });

      expect(plan([c6i, small, large, pod('web', { cpu: 3 })]).launch).toMatchObject([
        { instanceType: 'c6i.xlarge', requests: { cpu: 3200 } },
      ]);
      expect(plan([c6i, small, large, pod('web', { cpu: 14 })]).types).toEqual(['c6i.8xlarge']);
    },
  );

  it('are charged only in the zones that they select, and the claim leaves those zones out', () => {
    const heavy = daemonSet('heavy', { cpu: 1, nodeSelector: { [ZONE]: A } });
    const [{ instanceType, requirements }] = plan([c6i, heavy, pod('web', { cpu: 1.5 })]).launch;

    expect(instanceType).toBe('c6i.large');
    expect(requirements).toContainEqual(rule(ZONE, 'In', B, C));
  });

  it('are charged for any of their ORed terms, and not where they do not tolerate the pool', () => {
    const either = daemonSet('either', {
      cpu: 1,
      affinity: requiresNode([rule(CPUS, 'Gt', '64')], [rule(FAMILY, 'In', 'c6i')]),
    });
    const tainted = nodePool('default', {
      requirements: { [FAMILY]: ['c6i'] },
      taints: [{ key: 'own', effect: 'NoSchedule' }],
    });
    const web = pod('web', { cpu: 1.5, tolerations: [{ operator: 'Exists' }] });

    expect(plan([c6i, either, web]).types).toEqual(['c6i.xlarge']);
    expect(plan([tainted, either, web]).types).toEqual(['c6i.large']);
  });

  const bare = daemonSet('bare', { namespace: 'agents', spec: { containers: [container('main', {})] } });
  const others = [c6i, bare, daemonSet('rest', { cpu: '630m' }), pod('web', { cpu: 15 })];
  const range = limitRange('defaults', { cpu: '1' }, { namespace: 'agents' });
  const live = [node('a'), pod('bare-a', { namespace: 'agents', nodeName: 'a', owner: 'DaemonSet/bare', cpu: 1 })];

  it.each([
    ['nothing', [], 'c6i.4xlarge'],
    ["another namespace's LimitRange", [limitRange('defaults', { cpu: '1' })], 'c6i.4xlarge'],
    ['a LimitRange, with no node yet', [range], 'c6i.8xlarge'],
    ['a LimitRange and a live pod', [range, ...live], 'c6i.8xlarge'],
    ['a live pod alone, as after a webhook', live, 'c6i.8xlarge'],
  ])('with no requests are sized by %s', (_, objects, type) => {
    expect(plan([others, objects]).types).toEqual([type]);
  });

  it("take a LimitRange's default limit where it has no default request", () => {
    const limits = { ...range, spec: { limits: [{ type: 'Container', default: { cpu: '1' } }] } };

    expect(plan([others, limits]).types).toEqual(['c6i.8xlarge']);
  });

  it('keep their room on a node that they have yet to reach', () => {
    expect(plan([node('a'), daemonSet('agent', { cpu: 1 }), pod('web', { cpu: 1 })]).existing).toEqual([]);
  });
});

describe('volumes', () => {
  const classes = [storageClass('ebs', { isDefault: true }), storageClass('far', { zones: [C] })];
  const mounting = (count: number) =>
    Array.from({ length: count }, (_, index) => [
      volumeClaim(`data-${index}`, { storageClassName: 'ebs' }),
      pod(`db-${index}`, { cpu: '10m', memory: '10Mi', volumeClaims: [`data-${index}`] }),
    ]).flat();
  const market = withTypes(MARKET, () => ({ volumeLimits: { [EBS]: 5 } }));

  it.each([
    ['a bound volume', [volume('disk', { zone: B }), volumeClaim('data', { volumeName: 'disk' })], 'b'],
    ["a class's allowed topologies", [volumeClaim('data', { storageClassName: 'far' })], 'c'],
  ])('put the node in the zone of %s', (_, objects, zone) => {
    expect(plan([classes, objects, pod('db', { volumeClaims: ['data'] })]).zonesOf('db')).toBe(zone);
  });

  it("that a StatefulSet has yet to claim follow its template's class", () => {
    const claim = { metadata: { name: 'data' }, spec: volumeClaim('data', { storageClassName: 'far' }).spec };

    expect(
      plan([classes, statefulSet('db', { replicas: 2, workloadSpec: { volumeClaimTemplates: [claim] } })]).zonesOf(
        'db',
      ),
    ).toBe('cc');
  });

  it('fill the nodes that are there only to their attach limits', () => {
    const nodes = ['a', 'b', 'c'].flatMap((name) => [node(name), csiNode(name, 5)]);
    const made = plan([classes, nodes, mounting(20)]);

    expect(made.existing.map((each) => each.pods.length)).toEqual([5, 5, 5]);
    expect(made.launch.map((each) => each.pods.length)).toEqual([5]);
  });

  it('are limited on planned nodes too', () => {
    expect(plan([classes, mounting(20)], { market }).launch.map((each) => each.pods.length)).toEqual([5, 5, 5, 5]);
  });

  it('are limited on a claim that is still booting', () => {
    const [{ claim }] = plan([classes, mounting(3)], { market }).launch;
    const made = plan([classes, claim, mounting(7)], { market, unchecked: true });

    expect([made.existing[0].pods.length, made.launch[0].pods.length]).toEqual([5, 2]);
  });

  it("do not count against another driver's limit", () => {
    expect(plan([classes, node('a'), csiNode('a', 1, 'efs.csi.aws.com'), mounting(3)]).launch).toEqual([]);
  });

  it.each([
    ['does not exist', []],
    ['is being deleted', [volumeClaim('data', { deletedAt: 1000 })]],
    ['binds immediately', [storageClass('now', { immediate: true }), volumeClaim('data', { storageClassName: 'now' })]],
    ['has lost its volume', [{ ...volumeClaim('data', { volumeName: 'disk' }), status: { phase: 'Lost' } }]],
  ])('buy nothing where the claim %s', (problem, objects) => {
    expect(plan([classes, objects, pod('db', { volumeClaims: ['data'] })])).toMatchObject({
      launch: [],
      codes: ['VolumeNotReady'],
      reason: expect.stringContaining(problem),
    });
  });
});

describe('nothing is bought for a pod that', () => {
  it.each([
    ['is gated', { spec: { schedulingGates: [{ name: 'quota' }] } }],
    ['is waiting for its victim to leave', { cpu: 1.5, status: { nominatedNodeName: 'a' } }],
    ['belongs to a DaemonSet', { owner: 'DaemonSet/agent' }],
    ['is being deleted', { deletedAt: 1000 }],
    ['kube-scheduler has not tried yet', { status: { conditions: [] } }],
  ])('%s', (_, options) => {
    const full = [node('a'), pod('victim', { nodeName: 'a', cpu: 1.9, deletedAt: 1000 })];

    expect(plan([full, pod('web', options)], { unchecked: true }).launch).toEqual([]);
    expect(plan([full, pod('web')]).launch).toHaveLength(1);
  });
});
