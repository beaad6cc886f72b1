import { describe, expect, it } from 'vitest';
import { accrue } from '../../../functions/disrupt/decide/ledger/accrue.ts';
import { closeHour } from '../../../functions/disrupt/decide/ledger/close.ts';
import { simulate } from '../../../sandbox/memory/world.ts';
import { totalIn } from '../../../shared/history/formats.ts';
import { HOUR_MS, MINUTE_MS } from '../../../shared/model/time.ts';
import { deployment, nodePool } from '../../builders/index.ts';
import { FEW_TYPES } from '../../scenarios/disruption-world.ts';
import { runJoinerIn } from '../../scenarios/operator-world.ts';

/** A machine that runs between two hours. */
const machine = (id, pricePerHour, from, to = Infinity, more = {}) => ({
  id,
  pool: 'general',
  pricePerHour,
  from,
  to,
  ...more,
});
const removedBy = (move, perHour) => ({ leavesIn: { move, perHour } });
const boughtFor = (move) => ({ replaces: { move, consolidates: true } });

/** Reads every ten minutes, except while `isBlind`, and gives each measure's total. */
function totalsAfter(hours, machines, isBlind = (_hour) => false) {
  let ledger: ReturnType<typeof accrue>;
  for (let at = 0; at <= hours * HOUR_MS; at += 10 * MINUTE_MS) {
    const hour = at / HOUR_MS;
    if (isBlind(hour)) continue;
    const seen = machines
      .filter(({ from, to }) => from <= hour && hour < to + 0.2)
      .map(({ from, to, ...rest }) => ({
        ...rest,
        startedAt: from * HOUR_MS,
        endedAt: to <= hour ? to * HOUR_MS : undefined,
      }));
    ledger = accrue(ledger, { at, machines: seen, rates: [] });
  }
  const amounts = ledger.hours.flatMap((hour) => closeHour(hour, []));
  return (measure) => Number(totalIn(amounts, measure).toFixed(3));
}

describe('the bill', () => {
  it('charges a machine to the second, even one that came and went between two readings', () => {
    expect(totalsAfter(2, [machine('a', 1, 0.3, 1.55), machine('b', 10, 0.4, 0.45)])('cost')).toBe(1.75);
  });

  it('counts the hours of a machine with no price, and no dollars', () => {
    const total = totalsAfter(2, [machine('a', undefined, 0)]);
    expect([total('cost'), total('unpriced-node-hours')]).toEqual([0, 2]);
  });

  it('charges for time out of sight only the machines that are still there', () => {
    const total = totalsAfter(6, [machine('stays', 1, 0), machine('goes', 10, 0, 3)], (hour) => hour > 1 && hour < 5);
    expect([total('cost'), total('unobserved'), total('observed-hours')]).toEqual([16, 4, 2]);
  });
});

describe('what a move saved', () => {
  const big = machine('big', 3, 0, 1.5, removedBy('m', 3));
  const small = machine('small', 1, 1, Infinity, boughtFor('m'));

  it.each([
    ['is the old price less the new, and less their overlap', 4, [big, small], 2 * 2.5 - 0.5],
    ['lasts a day', 30, [big, small], 2 * 24 - 0.5],
    ['falls by what is bought again', 4, [big, small, machine('more', 1.5, 2)], 2 * 0.5 + 0.5 * 2 - 0.5],
    ['never falls below nothing for a purchase', 4, [big, small, machine('more', 50, 2)], 2 * 0.5 - 0.5],
    ['is a loss if the move is undone', 4, [machine('big', 3, 0), machine('small', 1, 1, 1.5, boughtFor('m'))], -0.5],
    ['is nothing for a node that went for another reason', 4, [machine('big', 3, 0, 1.5)], 0],
  ])('%s', (_, hours, machines, saved) => {
    expect(totalsAfter(hours, machines)('saved')).toBe(saved);
  });
});

describe('in a running cluster', () => {
  const web = deployment('web', { replicas: 3, cpu: '1', onePer: 'kubernetes.io/hostname' });
  const start = () =>
    simulate([nodePool('general', { instanceTypes: ['m6i.large'], budgets: [{ nodes: '100%' }] }), web], {
      instanceTypes: FEW_TYPES,
      shortcut: true,
    });
  const totalsIn = async (world) =>
    (await runJoinerIn(world, ['report', '--since', '1d', '-o', 'json'], { aws: true })).json().totals;

  it('claims no saving for a node that is paid for anyway, and knows what commitments covered', async () => {
    const world = start();
    world.ec2.reservedInstances.push({ instanceType: 'm6i.large', count: 2, hourlyRate: 0.06 });
    await world.settle();
    world.scale('web', 1);
    await world.advance({ minutes: 75 });
    const { saved, cost, covered } = await totalsIn(world);
    const gone = world.everLaunched.filter(({ endedAt }) => endedAt);
    expect(gone).toHaveLength(2);
    // Only one of the three was billed on demand.
    expect(saved).toBeCloseTo((0.096 * (world.startedAt + HOUR_MS - gone[0].endedAt)) / HOUR_MS, 2);
    const { onDemand, committed, unused } = world.aws.billing.billFrom(world.startedAt);
    expect(cost - covered).toBeCloseTo(onDemand + committed - unused, 2);
  });

  it('enters an hour once, though the bucket refuses writes and the function dies on entering it', async () => {
    const world = start();
    await world.advance({ minutes: 30 });
    world.fail(({ action, path }) => action === 's3:PutObject' && path.includes('/ledger/'), { seconds: 300 });
    world.crashOnce({ after: ({ action, path }) => action === 's3:PutObject' && path.includes('/ledger/v1/') });
    await world.advance({ minutes: 45 });
    expect(world.crashes).toHaveLength(1);
    expect(
      Math.abs((await totalsIn(world)).cost / world.aws.billing.billFrom(world.startedAt).onDemand - 1),
    ).toBeLessThan(0.01);
  });
});
