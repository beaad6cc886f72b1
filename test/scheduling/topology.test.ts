import { describe, expect, it } from 'vitest';
import { daemonSet, deployment, namespace, node, nodePool, pod, pods } from '../builders/index.ts';
import { awayFrom, MARKET, near, plan, requiresNode, rule } from './checked-plan.ts';
import { A, B, C, CAPACITY_TYPE, HOSTNAME, withShortage, ZONE } from './planning.ts';

const web = (replicas: number, spread: object = {}, options = {}) =>
  deployment('web', { replicas, spread: [{ topologyKey: ZONE, ...spread }], ...options });

/** A node with no room left, and its pods. */
const holding = (zone: string, app: string, count: number, { taints = undefined, ...options } = {}) => [
  node(zone, { zone, taints, allocatable: { pods: count } }),
  ...pods(`old-${zone}`, count, { nodeName: zone, ...options, labels: { app, ...Object(options).labels } }),
];

describe('a topology spread', () => {
  it('evens out the pods that are there', () => {
    expect(plan([holding(A, 'web', 2), web(4)]).zonesOf('web')).toBe('bbcc');
  });

  it('over hostnames allows maxSkew pods a node', () => {
    const { launch } = plan([web(6, { topologyKey: HOSTNAME, maxSkew: 2 })]);

    expect(launch.map((each) => each.pods.length)).toEqual([2, 2, 2]);
  });

  it('over capacity types pins each claim to one', () => {
    const pool = nodePool('default', { capacityTypes: ['spot', 'on-demand'] });
    const { launch } = plan([pool, web(2, { topologyKey: CAPACITY_TYPE })]);

    expect(
      launch.map(({ requirements }) => requirements.findLast(({ key }) => key === CAPACITY_TYPE).values).sort(),
    ).toEqual([['on-demand'], ['spot']]);
  });

  it('with minDomains stops at maxSkew while there are too few', () => {
    const made = plan([nodePool('default', { zones: [A, B] }), web(4, { minDomains: 3 })]);

    expect([made.zonesOf('web'), made.codes]).toEqual(['ab', ['TopologySpreadUnmet', 'TopologySpreadUnmet']]);
  });

  it('with matchLabelKeys counts only its own revision', () => {
    const old = holding(A, 'web', 3, { labels: { revision: '1' } });
    const options = { labels: { revision: '2' } };

    expect(plan([old, web(3, { matchLabelKeys: ['revision'] }, options)]).zonesOf('web')).toBe('abc');
    expect(plan([old, web(3, {}, options)]).zonesOf('web')).not.toContain('a');
  });

  it.each([{ namespace: 'other' }, { deletedAt: 1000 }, { phase: 'Succeeded' }])(
    'does not count pods with %j',
    (options) => {
      const old = [
        node('a', { zone: A, cordoned: true }),
        ...pods('old', 3, { nodeName: 'a', labels: { app: 'web' }, ...options }),
      ];

      expect(plan([old, web(3)], { unchecked: 'phase' in options }).zonesOf('web')).toBe('abc');
    },
  );

  it.each([
    ['Honor', 'aabb'],
    ['Ignore', 'ab'],
  ])(
    'with nodeAffinityPolicy %s, and an empty zone that the pods do not select, places %s',
    (nodeAffinityPolicy, zones) => {
      const affinity = requiresNode([rule(ZONE, 'In', A, B)]);

      expect(plan([node('c', { zone: C }), web(4, { nodeAffinityPolicy }, { affinity })]).zonesOf('web')).toBe(zones);
    },
  );

  it.each([
    ['Honor', 'aabb'],
    ['Ignore', 'ab'],
  ])('with nodeTaintsPolicy %s, and an empty zone that is tainted, places %s', (nodeTaintsPolicy, zones) => {
    const tainted = node('c', { zone: C, taints: [{ key: 'other', effect: 'NoSchedule' }] });

    expect(plan([nodePool('default', { zones: [A, B] }), tainted, web(4, { nodeTaintsPolicy })]).zonesOf('web')).toBe(
      zones,
    );
  });
});

describe.each(['DoNotSchedule', 'ScheduleAnyway'])(
  'a %s spread counts no domain that the pod cannot reach',
  (whenUnsatisfiable) => {
    const six = web(6, { whenUnsatisfiable }, { cpu: 1.5 });
    const good = nodePool('good', { zones: [A, B] });

    it('such as a zone that a pool names and no subnet is in', () => {
      expect(plan([nodePool('good'), nodePool('odd', { zones: ['us-east-1z'] }), six]).zonesOf('web')).toBe('aabbcc');
    });

    it.each([
      ['it does not tolerate', { taints: [{ key: 'other', effect: 'NoSchedule' }] }],
      ['has no class', { nodeClass: 'missing' }],
      ['is at its limit', { limits: { cpu: 0 } }],
      ['has only types that are too small', { instanceTypes: ['c6i.large'], big: true }],
    ])('such as the zone of a pool that %s', (_, { big, ...options }) => {
      const workload = big ? web(6, { whenUnsatisfiable }, { cpu: 3 }) : six;

      expect(plan([good, nodePool('odd', { zones: [C], ...options }), workload]).zonesOf('web')).toBe('aaabbb');
    });

    it('such as a zone that is sold out', () => {
      expect(plan([six], { market: withShortage(MARKET, ({ zone }) => zone === C) }).zonesOf('web')).toBe('aaabbb');
    });
  },
);

describe('pod affinity', () => {
  it('follows a running pod to its zone', () => {
    expect(plan([holding(C, 'db', 1), pod('web', { affinity: near('db', ZONE) })]).zonesOf('web')).toBe('c');
  });

  it('follows a pod that is planned too', () => {
    const db = pod('db', { nodeSelector: { [ZONE]: B } });

    expect(plan([db, pods('web', 3, { cpu: 20, affinity: near('db', ZONE) })]).zonesOf('web')).toBe('bbb');
  });

  it('over hostnames buys one node for a pod and its companion', () => {
    const { launch } = plan([pod('cache', { cpu: 1.5 }), pod('web', { cpu: 6, affinity: near('cache', HOSTNAME) })]);

    expect(launch.map((each) => each.pods.toSorted())).toEqual([['default/cache', 'default/web']]);
  });

  it('lets the first of a group that attracts itself go anywhere, and keeps the rest with it', () => {
    expect(plan(pods('web', 4, { cpu: 20, affinity: near('web', ZONE) })).zonesOf('web')).toMatch(/^(.)\1{3}$/);
  });

  it('is met by a daemon', () => {
    const agent = daemonSet('agent', { nodeSelector: { [ZONE]: B } });

    expect(plan([agent, pod('web', { affinity: near('agent', HOSTNAME) })]).zonesOf('web')).toBe('b');
  });

  it.each([
    [{}, ''],
    [{ namespaces: ['data'] }, 'c'],
    [{ namespaceSelector: { matchLabels: { tier: 'storage' } } }, 'c'],
    [{ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'data' } } }, 'c'],
    [{ namespaceSelector: {} }, 'c'],
    [{ namespaceSelector: { matchLabels: { tier: 'edge' } } }, ''],
  ])('with %j finds a pod of another namespace in "%s"', (scope, zone) => {
    const db = [namespace('data', { tier: 'storage' }), ...holding(C, 'db', 1, { namespace: 'data' })];

    expect(plan([db, pod('web', { affinity: near('db', ZONE, scope) })]).zonesOf('web')).toBe(zone);
  });
});

describe('pod anti-affinity', () => {
  it('gives each pod a zone of its own, in one plan, until there are none', () => {
    const made = plan([deployment('web', { replicas: 4, onePer: ZONE })]);

    expect([made.zonesOf('web'), made.codes]).toEqual(['abc', ['PodAntiAffinityUnmet']]);
  });

  it('of a running pod binds a newcomer that has no rule, across namespaces', () => {
    const loner = (zone: string) =>
      holding(zone, 'db', 1, { namespace: 'data', affinity: awayFrom('web', ZONE, { namespaces: ['default'] }) });

    expect(plan([loner(A), loner(B), pod('web')]).zonesOf('web')).toBe('c');
  });

  it('of a planned pod does too', () => {
    expect(plan([pod('db', { affinity: awayFrom('web', HOSTNAME) }), pod('web')]).launch).toHaveLength(2);
  });

  it('counts a pod until it has gone', () => {
    const leaving = holding(A, 'web', 1, { deletedAt: 1000 });

    expect(plan([nodePool('default', { zones: [A] }), leaving, pod('web', { onePer: ZONE })]).codes).toEqual([
      'PodAntiAffinityUnmet',
    ]);
  });
});

describe('host ports', () => {
  const holder = (name: string, port: object) =>
    pod(name, {
      spec: { containers: [{ name: 'main', image: 'pause', ports: [{ containerPort: 80, hostPort: 80, ...port }] }] },
    });

  it.each([
    [{}, {}, 2],
    [{ hostIP: '10.0.0.1' }, {}, 2],
    [{ hostIP: '10.0.0.1' }, { hostIP: '10.0.0.2' }, 1],
    [{ protocol: 'UDP' }, {}, 1],
    [{ hostPort: 81 }, {}, 1],
  ])('%j and %j take %i nodes', (one, other, count) => {
    expect(plan([holder('one', one), holder('other', other)]).launch).toHaveLength(count);
  });

  it('keep a pod off a node where one is held, and off the types on which a daemon will hold it', () => {
    const proxy = daemonSet('proxy', { hostPort: 80, nodeSelector: { 'kubernetes.io/arch': 'arm64' } });

    expect(plan([node('a'), pod('old', { nodeName: 'a', hostPort: 80 }), proxy, holder('web', {})]).types).toEqual([
      'c6i.large',
    ]);
  });
});
