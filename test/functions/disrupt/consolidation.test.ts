import { describe, expect, it } from 'vitest';
import { decideDisruption } from '../../../functions/disrupt/decide/decide.ts';
import { decideLaunches } from '../../../shared/demand/launch-plan.ts';
import { REMOVAL } from '../../../shared/model/records/claims.ts';
import {
  capacityBuffer,
  csiNode,
  node,
  pod,
  podTemplate,
  storageClass,
  volume,
  volumeClaim,
} from '../../builders/index.ts';
import { decide, MINUTE, machine, machines, marketWith, NOON, pool, running, situation, typesOf } from './cluster.ts';

describe('empty nodes', () => {
  it('are those with only daemons, mirror pods and finished pods', () => {
    const { moves } = decide([
      pool(),
      machine('a'),
      pod('agent', { nodeName: 'a', owner: 'DaemonSet/agent' }),
      pod('static', { nodeName: 'a', owner: 'Node/a' }),
      pod('done', { nodeName: 'a', owner: 'Job/done', phase: 'Succeeded', doNotDisrupt: true }),
    ]);
    expect(moves).toMatchObject([
      { reason: 'Empty', nodes: ['a'], replacements: [], savingPerHour: 0.096, evictions: 0 },
    ]);
  });

  it('stay for a pod that is waiting and fits', () => {
    const { why } = decide([pool(), machine('a'), pod('web', { createdAt: NOON })]);
    expect(why('a')).toMatchObject({ code: 'AwaitingPods', holder: { kind: 'Pod', name: 'web' } });
  });

  it('stay for the pods of a node that is draining', () => {
    const { codes } = decide([pool(), machine('a'), machine('b', 'm6i.large', { deletedAt: NOON }), running('b', 1)]);
    expect(codes).toEqual({ a: 'AwaitingPods', b: 'Terminating' });
  });

  it('include one whose pods cost nothing to evict, but only if those have somewhere to go', () => {
    const annotations = { 'controller.kubernetes.io/pod-deletion-cost': '-2147483647' };
    const alone = [pool({ consolidationPolicy: 'WhenEmpty' }), machine('a'), running('a', 1, { annotations })];

    expect(decide(alone).going).toEqual([]);
    expect(decide([...alone, node('roomy')]).moves).toMatchObject([{ reason: 'Empty', nodes: ['a'] }]);
  });
});

describe('consolidateAfter', () => {
  const slow = pool({ consolidateAfter: '10m' });

  it('runs from the last pod to arrive', () => {
    const { why, lookAgainAt } = decide([
      slow,
      machine('a', 'm6i.4xlarge'),
      running('a', 1, { createdAt: NOON - MINUTE }),
    ]);

    expect(why('a').code).toBe('ConsolidateAfter');
    expect(lookAgainAt).toBe(NOON + 9 * MINUTE);
  });

  it('runs from the last pod to leave, which a pass learns from what the one before wrote', () => {
    const busy = decide([slow, machine('a'), running('a', 1, { cpu: '1500m', memory: '5Gi' })]);
    const { annotations } = busy.claimNotes[0];

    const { why, claimNotes } = decide([slow, machine('a', 'm6i.large', { annotations })]);
    expect(why('a')).toMatchObject({ code: 'ConsolidateAfter', until: NOON + 10 * MINUTE });
    expect(claimNotes[0].lastPodEventAt).toBe(NOON);
  });
});

describe('underused nodes', () => {
  it('go with no replacement when their pods fit on the rest', () => {
    const { moves } = decide([
      pool(),
      machines(2, 'c6i.large'),
      running('n0', 1, { cpu: '500m' }),
      running('n1', 2, { cpu: '500m' }),
    ]);
    expect(moves).toMatchObject([{ reason: 'Underutilized', nodes: ['n0'], replacements: [], evictions: 1 }]);
  });

  it('wait for the replacement of the node that would take their pods, so that no pod moves twice', () => {
    const { moves } = decide([
      pool(),
      machine('small'),
      running('small', 1),
      machine('big', 'm6i.2xlarge'),
      running('big', 9),
    ]);

    expect(moves.map(typesOf)).toEqual([['c6i.large']]);
    expect(moves[0]).toMatchObject({ nodes: expect.arrayContaining(['small', 'big']), evictions: 10 });
  });

  it('never all count on the same room', () => {
    const big = { cpu: '1', memory: '5Gi' };
    const objects = [pool({ instanceTypes: ['m6i.large'] }), machines(3), node('spare')];
    expect(decide([...objects, ...['n0', 'n1', 'n2'].map((name) => running(name, 1, big))]).going).toHaveLength(1);
  });

  it('are replaced one large by several small', () => {
    const { moves } = decide([pool(), machine('a', 'm6i.8xlarge'), running('a', 5, { cpu: '3500m', memory: '12Gi' })]);

    expect(moves).toHaveLength(1);
    expect(moves[0].replacements.length).toBeGreaterThan(1);
    expect(moves[0].savingPerHour).toBeCloseTo(0.192 * 3);
  });

  it('are merged when none could be bettered alone', () => {
    const { moves } = decide([
      pool({ instanceTypes: ['c6i.2xlarge', 'r6i.xlarge', 'm6i.2xlarge'] }),
      machine('cpu', 'c6i.2xlarge'),
      running('cpu', 1, { cpu: '5', memory: '1Gi' }),
      machine('memory', 'r6i.xlarge'),
      running('memory', 1, { cpu: '1', memory: '24Gi' }),
    ]);

    expect(moves.map(typesOf)).toEqual([['m6i.2xlarge']]);
    expect(moves[0].nodes.toSorted()).toEqual(['cpu', 'memory']);
  });

  it('are replaced with room to spare when the tightest plan would strand a pod that spreads over zones', () => {
    const apps = Array.from({ length: 7 }, (_, index) => ({
      app: `app-${index}`,
      cpu: `${250 * (1 + index)}m`,
      memory: `${1 + (index % 5)}Gi`,
      ...(index % 3 === 0 && { spread: ['topology.kubernetes.io/zone'] }),
    }));
    const inZone = (zone) => [
      machine(zone, 'm6i.8xlarge', { zone: `us-east-1${zone}` }),
      ...apps.map((app, index) => running(zone, 1 + (index % 2), app)),
    ];

    const { going, moves } = decide([pool(), ...['a', 'b', 'c'].flatMap(inZone)]);

    expect(going).toEqual(['a', 'b', 'c']);
    expect(moves[0].savingPerHour).toBeGreaterThan((3 * 1.536) / 2);
  });

  it('move to another pool when that is cheaper', () => {
    const pools = [pool({ instanceTypes: ['m6i.4xlarge'] }), pool({ instanceTypes: ['m6i.large'] }, 'small')];
    const { moves } = decide([...pools, machine('a', 'm6i.4xlarge'), running('a', 1)]);
    expect(moves[0].replacements).toMatchObject([{ nodePool: 'small' }]);
  });

  it('give a tight budget to the move that saves most for each pod evicted', () => {
    const { going } = decide([
      pool({ budgets: [{ nodes: '1' }] }),
      machine('many', 'm6i.8xlarge'),
      running('many', 30, { nodeSelector: { 'topology.kubernetes.io/zone': 'us-east-1a' } }),
      machine('one', 'm6i.xlarge', { zone: 'us-east-1b' }),
      running('one', 1, { nodeSelector: { 'topology.kubernetes.io/zone': 'us-east-1b' } }),
    ]);
    expect(going).toEqual(['one']);
  });

  it('may fall back only to types that keep the saving', () => {
    const { moves } = decide([pool(), machine('a', 'm6i.xlarge'), running('a', 1)]);

    expect(moves[0].maxPricePerHour).toBeCloseTo(0.192 * 0.95);
    expect(moves[0].replacements).toMatchObject([
      { instanceType: 'c6i.large', alternatives: ['m6i.large', 'r6i.large', 'c6i.xlarge'] },
    ]);
  });

  it("stay when the saving is under the pool's minimum, which is named", () => {
    const objects = [machine('a'), running('a', 1)];
    const { why } = decide([pool({ annotations: { 'joiner.sh/min-saving': '20%' } }), ...objects]);

    expect(decide([pool(), ...objects]).going).toEqual(['a']);
    expect(why('a').reason).toBe(
      'Moving to 1 on-demand c6i.large at $0.0850 an hour would save $0.0110 an hour (11.5%), and NodePool default asks for 20%.',
    );
  });

  // https://github.com/aws/karpenter-provider-aws/issues/4826
  it('are never replaced by their like, even with no minimum saving', () => {
    const free = pool({ annotations: { 'joiner.sh/min-saving': '0%' } });
    expect(decide([free, machine('a', 'c6i.large'), running('a', 1)]).codes).toEqual({ a: 'NothingCheaper' });
  });

  // https://github.com/aws/karpenter-provider-aws/issues/3647
  it('are not packed past the volumes that a node can attach', () => {
    const holding = (name) =>
      [0, 1, 2, 3, 4].flatMap((index) => [
        volume(`${name}${index}`, { zone: 'us-east-1a' }),
        volumeClaim(`${name}${index}`, { storageClassName: 'ebs', volumeName: `${name}${index}` }),
        pod(`${name}-${index}`, { nodeName: name, owner: 'StatefulSet/db', volumeClaims: [`${name}${index}`] }),
      ]);
    const objects = [
      pool({ instanceTypes: ['m6i.large'] }),
      storageClass('ebs'),
      machines(2),
      holding('n0'),
      holding('n1'),
    ];

    const removedOutright = (limit) =>
      decide([...objects, csiNode('n0', limit), csiNode('n1', limit)]).moves.some(
        ({ replacements }) => replacements.length === 0,
      );
    expect([removedOutright(10), removedOutright(5)]).toEqual([true, false]);
  });

  it('leave their input as it was, and give the same answer twice', () => {
    const { view, market, at } = situation([
      pool(),
      machines(4, 'm6i.2xlarge'),
      running('n0', 3),
      running('n1', 9),
      running('n2', 1),
    ]);
    const before = JSON.stringify(view);
    const answer = () => JSON.stringify(decideDisruption(view, market, at).moves);

    expect(answer()).toBe(answer());
    expect(JSON.stringify(view)).toBe(before);
  });
});

describe('the last few percent', () => {
  const tenNodesOf = (count) => [
    pool(),
    machines(10, 'c6i.4xlarge'),
    Array.from({ length: 10 }, (_, index) => running(`n${index}`, count, { cpu: '500m', memory: '256Mi' })).flat(),
  ];

  it('are left, though each node alone could save a quarter by taking all the free room', () => {
    const { moves, codes } = decide(tenNodesOf(30));

    expect([moves, codes.n0]).toEqual([[], 'TooManyEvictions']);
  });

  it('are not confused with real waste', () => {
    expect(decide(tenNodesOf(26)).moves).not.toEqual([]);
  });
});

describe('a pod on a node that is draining', () => {
  const launchesFor = (reason, ...others) => {
    const leaving = { deletedAt: NOON, annotations: REMOVAL.write({ reason, message: '', at: NOON }) };
    const objects = [pool(), machine('old', 'm6i.large', leaving), running('old', 1), ...others];
    const { view, market, at } = situation(objects);
    return decideLaunches(view, market, at).launch.length;
  };

  it('is bought for at once, unless a consolidation has found it room', () => {
    expect([launchesFor('SpotInterrupted'), launchesFor('Underutilized')]).toEqual([1, 0]);
  });

  it('is bought for all the same once kube-scheduler has refused its successor', () => {
    expect(launchesFor('Underutilized', pod('successor'))).toBe(1);
  });
});

describe('spot', () => {
  const both = pool({ capacityTypes: ['spot', 'on-demand'], instanceTypes: undefined });
  const spot = [both, machine('a', 'm6i.4xlarge', { capacityType: 'spot' }), running('a', 1)];

  it('is traded for cheaper spot only with the setting on', () => {
    expect(decide(spot, { settings: { spotToSpotConsolidation: false } }).codes).toEqual({ a: 'SpotToSpotOff' });
    expect(decide(spot).moves[0].replacements).toMatchObject([{ capacityType: 'spot' }]);
  });

  it('takes over from a fallback on-demand node once it can be had again, and is pinned', () => {
    const objects = [pool({ capacityTypes: ['spot', 'on-demand'] }), machine('a', 'c6i.large'), running('a', 1)];
    const noSpot = (offering) => (offering.capacityType === 'spot' ? { ...offering, unavailable: 'None.' } : offering);
    const market = marketWith(({ types }) => ({
      types: types.map((type) => ({ ...type, offerings: type.offerings.map(noSpot) })),
    }));

    expect(decide(objects, { market }).codes).toEqual({ a: 'NothingCheaper' });
    expect(decide(objects).moves[0].replacements[0].requirements).toContainEqual({
      key: 'karpenter.sh/capacity-type',
      operator: 'In',
      values: ['spot'],
    });
  });
});

describe('a CapacityBuffer', () => {
  const buffer = [
    podTemplate('spare', { cpu: '1' }),
    capacityBuffer('spare', { podTemplateRef: { name: 'spare' }, replicas: 1 }),
  ];

  it('keeps as many empty nodes as it needs, and no more', () => {
    const { going, kept } = decide([pool({ consolidationPolicy: 'WhenEmpty' }), machines(3), buffer]);

    expect(going).toHaveLength(2);
    expect(kept).toMatchObject([{ code: 'CapacityBuffer', holder: { kind: 'CapacityBuffer', name: 'spare' } }]);
  });

  it('lets its node be replaced by a cheaper one', () => {
    expect(decide([pool(), machine('a', 'm6i.4xlarge'), buffer]).moves.map(typesOf)).toEqual([['c6i.large']]);
  });
});
