import { describe, expect, it } from 'vitest';
import { decide, HOUR, MINUTE, machines, NOON, pool, running, situation } from './cluster.ts';

const TODAY = Math.floor(NOON / (24 * HOUR));
/** Of a pod that has half an m6i.large. */
const POD_PRICE = 0.048;

/** Ten nodes, each half used by one pod, in a pool whose demand has changed every hour. */
function decideAfter(overpayment, rounds = []) {
  const changes = [4, 3, 2, 1].map((hours) => ({ at: NOON - hours * HOUR, cores: 10 }));
  const measured = {
    at: NOON - MINUTE,
    latest: 0.2,
    mean: 0.1,
    since: NOON - HOUR,
    podPrice: POD_PRICE,
    pods: 10,
    ...overpayment,
  };
  const demand = { pools: { default: { digest: '', changes, overpayment: measured } } };
  const pods = Array.from({ length: 10 }, (_, index) => running(`n${index}`, 1, { app: 'web', cpu: 0.9 }));
  const objects = [pool({ instanceTypes: ['m6i.large'] }), machines(10, 'm6i.large'), ...pods];
  const decision = decide(objects, { history: { rounds, demand } });
  return { ...decision, evictions: decision.moves.reduce((total, move) => total + move.evictions, 0) };
}

describe('a pool whose demand changes slowly', () => {
  it('is consolidated only once its waste has lasted', () => {
    expect(decideAfter({}).evictions).toBe(5);
    expect(decideAfter({ since: undefined }).evictions).toBe(0);
  });

  it('evicts no more pods in a week than nine tenths of those it has', () => {
    const evicted = [{ day: TODAY - 6, pods: 6 }];
    const round = { at: NOON - 1000, pools: ['default'], shapes: [], evictions: { default: 1 } };
    expect(decideAfter({ evicted }, [round]).evictions).toBe(2);
    expect(decideAfter({ evicted: [{ day: TODAY, pods: 9 }] }).why('n0').reason).toMatch(
      '9 evictions for price this week',
    );
    expect(decideAfter({ evicted: [{ day: TODAY - 8, pods: 9 }] }).evictions).toBe(5);
  });

  it('marks a third of a full pool, and taints only what it could spare', () => {
    const changes = [4, 3, 2, 1].map((hours) => ({ at: NOON - hours * HOUR, cores: 10 }));
    const pods = Array.from({ length: 12 }, (_, index) => running(`n${index}`, 1, { app: 'web', cpu: 1.7 }));
    const { emptying } = decide([pool({ instanceTypes: ['m6i.large'] }), machines(12, 'm6i.large'), ...pods], {
      history: { rounds: [], demand: { pools: { default: { digest: '', changes } } } },
    });
    expect([...emptying.values()].map(({ tainted }) => tainted)).toEqual([true, true, false, false]);
  });

  it('is not held to that while it overpays grossly', () => {
    expect(decideAfter({ evicted: [{ day: TODAY, pods: 9 }], latest: 1, mean: 0.4 }).evictions).toBe(5);
  });

  it('makes a move that saves little for each pod only when the waste is a day old', () => {
    expect(decideAfter({ podPrice: 10 * POD_PRICE }).evictions).toBe(0);
    expect(decideAfter({ podPrice: 10 * POD_PRICE, since: NOON - 25 * HOUR }).evictions).toBe(5);
  });
});

describe('a pod that was moved for price 20 minutes ago, in a pool that rarely changes', () => {
  const movedAt = NOON - 20 * MINUTE;
  const pods = ['n0', 'n1'].flatMap((node) => running(node, 1, { app: 'web', cpu: 0.9, createdAt: movedAt }));
  const objects = [pool({ instanceTypes: ['m6i.large'] }), machines(2, 'm6i.large'), pods];
  const rounds = [{ at: movedAt, pools: ['default'], shapes: [situation(objects).view.pods[0].shape.id] }];

  /** `times` is the demand at the time of that move, over what it is now. */
  function decideSince(times) {
    const { digest, changes } = decide(objects).demand.pools.default;
    const then = {
      digest: times === 1 ? digest : '',
      changes: [{ at: movedAt - MINUTE, cores: times * changes[0].cores }],
    };
    return decide(objects, { history: { rounds, demand: { pools: { default: then } } } });
  }

  it.each([1.1, 0.9])('stays after a small change, from %s times the demand', (times) => {
    const { going, why } = decideSince(times);
    expect([going, why('n0').reason]).toEqual([[], expect.stringMatching('was moved within the last hour')]);
  });

  it.each([
    ['the pool is still settling', 1],
    ['demand has halved', 2],
  ])('moves again if %s', (_, times) => {
    expect(decideSince(times).going).toHaveLength(1);
  });
});
