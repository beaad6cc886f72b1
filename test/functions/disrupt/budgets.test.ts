import { describe, expect, it } from 'vitest';
import { describeProblem } from '../../../shared/model/input-error.ts';
import { decide, HOUR, MINUTE, machine, machines, NOON, pool } from './cluster.ts';

const empties = (count, poolOptions, options) => decide([pool(poolOptions), machines(count)], options);
const problemsOf = (poolOptions) => empties(1, poolOptions).problems.map(describeProblem);

describe('budgets', () => {
  it.each([
    [undefined, 2],
    [[{ nodes: '0' }], 0],
    [[{ nodes: '3' }], 3],
    [[{ nodes: '1%' }], 1],
    [[{ nodes: '50%' }, { nodes: '4' }], 4],
    [[{ nodes: '0', reasons: ['Drifted'] }, { nodes: '5' }], 5],
    [[{ nodes: '0', reasons: ['Drifted'] }], 2],
  ])('%j lets %i of 11 empty nodes go', (budgets, count) => {
    expect(empties(11, { budgets }).going).toHaveLength(count);
  });

  it('counts nodes that are leaving or not Ready, and names the budget', () => {
    const { going, why } = decide([
      pool({ budgets: [{ nodes: '2' }] }),
      machine('idle'),
      machine('leaving', 'm6i.large', { deletedAt: NOON }),
      machine('down', 'm6i.large', {
        ready: false,
        conditionsSince: NOON - MINUTE,
        annotations: { 'karpenter.sh/do-not-disrupt': 'true' },
      }),
    ]);

    expect(going).toEqual([]);
    expect(why('idle')).toMatchObject({ code: 'Budget', holder: { kind: 'NodePool', name: 'default' } });
    expect(why('idle').reason).toContain('spec.disruption.budgets[0]: 2');
  });

  it('does not let an empty node that is not Ready use up the budget that would remove it', () => {
    const { going } = decide([pool({ budgets: [{ nodes: '1' }] }), machine('down', 'm6i.large', { ready: false })]);
    expect(going).toEqual(['down']);
  });

  it('applies a scheduled budget from its first instant until its last, and looks again at the edge', () => {
    const budgets = [{ nodes: '100%' }, { nodes: '0', schedule: '0 12 * * mon-fri', duration: '2h' }];
    const at = (now) => empties(1, { budgets }, { now });

    expect([NOON - 1, NOON, NOON + 2 * HOUR - 1, NOON + 2 * HOUR].map((now) => at(now).going.length)).toEqual([
      1, 0, 0, 1,
    ]);
    expect(at(NOON).lookAgainAt).toBe(NOON + 2 * HOUR);
  });

  it("reads schedules in the pool's time zone, summer time included", () => {
    const options = {
      budgets: [{ nodes: '100%' }, { nodes: '0', schedule: '0 14 * * *', duration: '30m' }],
      annotations: { 'joiner.sh/budget-time-zone': 'Europe/Berlin' },
    };
    expect(empties(1, options).codes).toEqual({ n0: 'Budget' });
    expect(empties(1, options, { now: NOON + 2 * HOUR }).going).toEqual(['n0']);
  });
});

// https://github.com/aws/karpenter-provider-aws/issues/7026
describe('a budget written as a permission', () => {
  const nightly = { nodes: '20%', schedule: '0 2 * * *', duration: '4h' };

  it('leaves the default of 10% outside its window', () => {
    const going = (now) => empties(10, { budgets: [nightly] }, { now }).going.length;
    expect([going(NOON), going(NOON + 15 * HOUR)]).toEqual([1, 2]);
  });

  it('leaves the default to a reason that no budget names', () => {
    expect(empties(20, { budgets: [{ nodes: '100%', reasons: ['Drifted'] }] }).going).toHaveLength(2);
  });

  it('can be written as one, with a window that allows', () => {
    const annotations = { 'joiner.sh/disruption-windows': '- schedule: "0 2 * * *"\n  duration: 4h\n' };

    expect(empties(1, { annotations }).why('n0')).toMatchObject({ code: 'OutsideWindow', until: NOON + 14 * HOUR });
    expect(empties(1, { annotations }, { now: NOON + 15 * HOUR }).going).toEqual(['n0']);
  });

  it('leaves a reason alone that no window names', () => {
    const windows = [{ schedule: '0 2 * * *', duration: '4h', reasons: ['Drifted'] }];
    expect(empties(1, { annotations: { 'joiner.sh/disruption-windows': JSON.stringify(windows) } }).going).toEqual([
      'n0',
    ]);
  });
});

// https://github.com/kubernetes-sigs/karpenter/issues/1866
describe('a policy that cannot be read', () => {
  it('stops its own pool only, and names the entry and the fix', () => {
    const budgets = [{ nodes: '100%' }, { nodes: '0', schedule: '0 0 * * sat-sun', duration: '24h' }];
    const { going, why, poolNotes } = decide([
      pool({ budgets }),
      pool({}, 'other'),
      machine('held'),
      machine('free', 'm6i.large', { pool: 'other' }),
    ]);

    const message =
      'NodePool/default: spec.disruption.budgets[1].schedule: "0 0 * * sat-sun" runs backwards, because Sunday is day 0. ' +
      'This pool allows no voluntary disruption until it is fixed. Write "0 0 * * sat,sun".';
    expect(going).toEqual(['free']);
    expect(why('held')).toMatchObject({ code: 'InvalidPolicy', reason: message });
    expect(poolNotes[0].condition).toMatchObject({ status: 'False', message });
  });

  it.each([
    ['0 0 * * 5-1', 'Write "0 0 * * fri,sat,sun,mon"'],
    ['0 0 * nov-feb *', 'Write "0 0 * nov,dec,jan,feb *"'],
    ['0 22-2 * * *', 'is not a cron schedule'],
    ['0 25 * * *', 'is not a cron schedule'],
    ['0 0 31 2 *', 'never comes round'],
  ])('refuses the schedule %s', (schedule, advice) => {
    expect(problemsOf({ budgets: [{ nodes: '0', schedule, duration: '1h' }] })).toEqual([
      expect.stringContaining(advice),
    ]);
  });

  it.each([
    '@daily',
    '@midnight',
    '@weekly',
    '@annually',
    '*/15 * * * *',
    '5/15 * * * *',
    '0 9 ? * MON-FRI',
    '0 0 1,15 * 0-6',
  ])('takes the schedule %s', (schedule) => {
    expect(problemsOf({ budgets: [{ nodes: '1' }, { nodes: '0', schedule, duration: '1h' }] })).toEqual([]);
  });

  it.each([
    ['joiner.sh/min-saving', '0.1'],
    ['joiner.sh/budget-time-zone', 'Berlin'],
    ['joiner.sh/disruption-windows', '0 2 * * *'],
    ['joiner.sh/disruption-windows', '[{ schedule: "0 2 * * *", duration: 1d }]'],
    ['joiner.sh/disruption-windows', '[{ schedule: "0 2 * * *", duration: 1h, reason: [Empty] }]'],
    ['joiner.sh/max-disruptions-per-hour', '10%'],
    ['joiner.sh/expiry', 'gentle'],
    ['joiner.sh/surge', 'yes'],
    ['joiner.sh/daemon-drift', 'on'],
  ])('refuses %s: %s', (key, value) => {
    const { codes, problems } = empties(1, { annotations: { [key]: value } });

    expect(codes).toEqual({ n0: 'InvalidPolicy' });
    expect(problems[0].where).toContain(`NodePool/default: metadata.annotations["${key}"]`);
  });

  it('points out an annotation that is misspelt or in the template', () => {
    expect(
      problemsOf({ annotations: { 'joiner.sh/min-savings': '9%' }, nodeAnnotations: { 'joiner.sh/surge': 'true' } }),
    ).toEqual([
      expect.stringContaining('Did you mean "joiner.sh/min-saving"?'),
      expect.stringContaining("Move it to the NodePool's own metadata."),
    ]);
  });
});

describe('the hourly cap', () => {
  const annotations = { 'joiner.sh/max-disruptions-per-hour': '3' };
  const round = (minutesAgo, ...pools) => ({ at: NOON - minutesAgo * MINUTE, pools, shapes: [] });

  it("counts the pool's own removals of the last hour", () => {
    const rounds = [round(61, 'default'), round(50, 'default', 'other'), round(5, 'default')];
    const { going, kept } = empties(3, { annotations }, { history: { rounds } });

    expect(going).toHaveLength(1);
    expect(kept).toMatchObject(Array(2).fill({ code: 'HourlyCap', until: NOON + 10 * MINUTE }));
  });

  it('counts as spent for an hour after the table is lost', () => {
    const after = (minutes) =>
      empties(3, { annotations }, { history: { rounds: [], lostAt: NOON - minutes * MINUTE } });
    expect([after(59).going.length, after(61).going.length]).toEqual([0, 3]);
  });
});
