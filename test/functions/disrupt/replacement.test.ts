import { describe, expect, it } from 'vitest';
import { MACHINE } from '../../../shared/model/records/claims.ts';
import { poolHash } from '../../../shared/model/records/pool-hash.ts';
import { readPool } from '../../../shared/view/karpenter.ts';
import { daemonSet, pdb, pod } from '../../builders/index.ts';
import { decide, HOUR, MINUTE, machine, machines, marketWith, NOON, pool, running, TYPES, typesOf } from './cluster.ts';

const steady = (options) => pool({ consolidateAfter: 'Never', ...options });
const launchedFrom = (source) => ({ 'joiner.sh/nodepool-hash': poolHash(readPool(source)) });
const driftOf = ({ claimNotes }) => claimNotes[0].conditions.find(({ type }) => type === 'Drifted');

describe('drift', () => {
  const frozen = { budgets: [{ nodes: '0' }] };
  const from = (before, after, options) =>
    decide(
      [steady({ ...frozen, ...after }), machine('a', 'm6i.large', { annotations: launchedFrom(steady(before)) })],
      options,
    );

  it.each([
    [{ nodeLabels: { team: 'a' } }, 'NodePoolDrifted'],
    [{ taints: [{ key: 'a', effect: 'NoSchedule' }] }, 'NodePoolDrifted'],
    [{ expireAfter: '100h' }, 'NodePoolDrifted'],
    [{ instanceTypes: ['c6i.large'] }, 'RequirementsDrifted'],
    [{ zones: ['us-east-1b'] }, 'RequirementsDrifted'],
    [{ requirements: { team: ['a'] } }, 'RequirementsDrifted'],
  ])('follows from %j', (change, reason) => {
    expect(driftOf(from({}, change))).toMatchObject({ status: 'True', reason });
  });

  it.each([
    { weight: 5 },
    { limits: { cpu: 1 } },
    { instanceTypes: [...TYPES, 'm5.large'] },
    { expireAfter: '43200m' },
    { annotations: { 'joiner.sh/min-saving': '9%' } },
    { requirements: { 'joiner.sh/instance-cpu': ['2'] } },
  ])('does not follow from %j, and is never written as False', (change) => {
    expect(driftOf(from({}, change))).toBeUndefined();
  });

  describe('from the class', () => {
    const annotations = MACHINE.write({ id: 'i-a', launchedAt: 0, traits: { SubnetDrift: 'subnet-1' } });
    const given = (offer) =>
      driftOf(
        decide([steady(frozen), machine('a', 'm6i.large', { annotations })], { market: marketWith(() => offer) }),
      );

    it('names what the node has and what the class gives', () => {
      expect(given({ accepts: { SubnetDrift: ['subnet-2'] } })).toMatchObject({
        reason: 'SubnetDrift',
        message: expect.stringMatching(/subnet-2.*subnet-1/),
      });
    });

    it.each([
      ['still accepts it', { accepts: { SubnetDrift: ['subnet-2', 'subnet-1'] } }],
      ['found no subnet', { accepts: { SubnetDrift: [] } }],
      ['is not ready', { accepts: { SubnetDrift: ['subnet-2'] }, notReady: 'No image.' }],
      ['has been edited since it was resolved', { accepts: { SubnetDrift: ['subnet-2'] }, generation: 0 }],
    ])('is not found when the class %s', (_, offer) => {
      expect(given(offer)).toBeUndefined();
    });
  });

  it('replaces at any price', () => {
    const { moves } = decide([steady({ instanceTypes: ['r6i.2xlarge'] }), machine('a'), running('a', 1)]);

    expect(moves).toMatchObject([{ reason: 'Drifted', nodes: ['a'] }]);
    expect(moves.map(typesOf)).toEqual([['r6i.2xlarge']]);
    expect(moves[0].savingPerHour).toBeLessThan(0);
  });

  it('waits while a pod would have nowhere to go', () => {
    const objects = [machine('a', 'm6i.2xlarge'), running('a', 1, { cpu: '6' })];
    expect(decide([steady({ instanceTypes: ['c6i.large'] }), ...objects]).codes).toEqual({ a: 'PodsDoNotFit' });
  });

  it('passes a protected pod only with a grace period, and buys nothing for that pod', () => {
    const withGrace = (terminationGracePeriod) =>
      decide([
        steady({ instanceTypes: ['c6i.large'] }),
        machine('a', 'm6i.large', { terminationGracePeriod }),
        running('a', 1, { doNotDisrupt: true }),
      ]);

    expect(withGrace(undefined).codes).toEqual({ a: 'DoNotDisrupt' });
    expect(withGrace('24h').moves).toMatchObject([{ reason: 'Drifted', replacements: [] }]);
  });

  it('replaces a node that a DaemonSet has outgrown, where the pool asks for that', () => {
    const objects = [machine('a'), running('a', 1, { cpu: '1500m' }), daemonSet('agent', { cpu: '1' })];
    const asking = steady({ annotations: { 'joiner.sh/daemon-drift': 'true' } });

    expect(decide([steady(), ...objects]).going).toEqual([]);
    expect(decide([asking, ...objects]).moves.map(typesOf)).toEqual([['c6i.xlarge']]);
    expect(decide([asking, machine('a'), running('a', 1), daemonSet('agent', { cpu: '1' })]).going).toEqual([]);
  });
});

describe('expiry', () => {
  const old = [machine('a', 'm6i.large', { expireAfter: '24h' }), running('a', 1)];

  it('begins early enough to end in time, with a replacement first', () => {
    const objects = [steady(), ...old];

    expect(decide(objects, { now: NOON - HOUR - 1 })).toMatchObject({ moves: [], lookAgainAt: NOON - HOUR });
    expect(decide(objects, { now: NOON - HOUR }).moves).toMatchObject([{ reason: 'Expired', replacements: [{}] }]);
  });

  it('obeys the budget for Drifted', () => {
    expect(decide([steady({ budgets: [{ nodes: '0', reasons: ['Drifted'] }] }), ...old]).codes).toEqual({
      a: 'Budget',
    });
  });

  it('comes on time, outside every budget and with no replacement first, where the pool asks for that', () => {
    const objects = [steady({ budgets: [{ nodes: '0' }], annotations: { 'joiner.sh/expiry': 'Immediate' } }), ...old];

    expect(decide(objects, { now: NOON - 1 })).toMatchObject({ moves: [], lookAgainAt: NOON });
    expect(decide(objects).moves).toMatchObject([{ reason: 'Expired', forced: true, replacements: [] }]);
  });

  it('never comes for a claim in a file that gives no creation time', () => {
    expect(decide([steady(), machine('a', 'm6i.large', { createdAt: undefined })]).moves).toEqual([]);
  });
});

describe('node repair', () => {
  const sick = (name, minutes, conditions = { Ready: 'Unknown' }) =>
    machine(name, 'm6i.large', { conditions, conditionsSince: NOON - minutes * MINUTE });

  it('is on unless it is turned off', () => {
    expect(decide([steady(), sick('a', 60)]).going).toEqual(['a']);
    expect(decide([steady(), sick('a', 60)], { settings: { nodeRepair: false } }).moves).toEqual([]);
  });

  it("waits as long as the condition calls for, and passes a dead node's PDBs", () => {
    const { moves, lookAgainAt } = decide([
      steady(),
      machines(12),
      sick('due', 30),
      sick('early', 29),
      sick('gpu', 10, { AcceleratedHardwareReady: false }),
      running('due', 1, { app: 'db' }),
      pdb('db', { maxUnavailable: 0 }),
    ]);

    expect(moves.map(({ reason, nodes }) => `${reason} ${nodes}`).sort()).toEqual(['Unhealthy due', 'Unhealthy gpu']);
    expect(lookAgainAt).toBe(NOON + MINUTE);
  });

  it('keeps to the PDB of a pod that still serves', () => {
    const objects = [sick('gpu', 10, { AcceleratedHardwareReady: false }), running('gpu', 1, { app: 'db' })];
    expect(decide([steady(), ...objects, pdb('db', { maxUnavailable: 0 })]).codes).toEqual({
      gpu: 'PodDisruptionBudget',
    });
  });

  it.each([
    [{ nodes: '1' }, 2],
    [{ nodes: '1', reasons: ['Unhealthy'] }, 1],
    [{ nodes: '0' }, 0],
  ])('under the budget %j takes %i of two nodes that serve nothing', (budget, count) => {
    expect(decide([steady({ budgets: [budget] }), machines(10), sick('a', 60), sick('b', 60)]).going).toHaveLength(
      count,
    );
  });

  it('stops when more than a fifth of the pool is unhealthy, but for nodes that Kubernetes has emptied', () => {
    const { going, why } = decide([steady(), machines(3), sick('a', 60), running('a', 1), sick('b', 60)]);

    expect(going).toEqual(['b']);
    expect(why('a').code).toBe('RepairBraked');
  });
});

describe('a static pool', () => {
  it('is never consolidated', () => {
    expect(decide([pool({ replicas: 2 }), machines(2)]).codes).toEqual({ n0: 'StaticPool', n1: 'StaticPool' });
  });

  it('scales in by what would be missed least, whatever its budget', () => {
    const objects = [
      machine('protected'),
      pod('job', { nodeName: 'protected', doNotDisrupt: true }),
      machine('busy'),
      running('busy', 3),
      machine('light'),
      running('light', 1),
      machine('empty'),
      machine('unlaunched', 'm6i.large', { stage: 'new' })[1],
    ];
    const { moves } = decide([pool({ replicas: 1, budgets: [{ nodes: '0' }] }), ...objects]);
    expect(moves.flatMap(({ nodes }) => nodes)).toEqual(['unlaunched', 'empty', 'light', 'busy']);
  });

  it('replaces a drifted node one for one, if its limits leave room', () => {
    const drifted = (limits) =>
      decide([pool({ replicas: 1, instanceTypes: ['c6i.large'], limits }), machine('a')], { now: NOON + HOUR });

    expect(drifted(undefined).moves.map(typesOf)).toEqual([['c6i.large']]);
    expect(drifted({ nodes: 1 }).codes).toEqual({ a: 'NoReplacement' });
  });
});
