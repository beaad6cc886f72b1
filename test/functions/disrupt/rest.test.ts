import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { lookAhead } from '../../../cli/plan/decide/look-ahead.ts';
import { decideDisruption } from '../../../functions/disrupt/decide/decide.ts';
import { withWorkloadPods } from '../../../shared/model/kubernetes/workload-pods.ts';
import { isDaemon } from '../../../shared/model/pod.ts';
import { billOf, totalOf } from '../../../shared/status/bill.ts';
import { daemonSet, deployment } from '../../builders/index.ts';
import { HOUR, MINUTE, machine, machines, NOON, pool, running, situation } from './cluster.ts';

const service = fc.record({
  replicas: fc.integer({ min: 1, max: 12 }),
  cpu: fc.constantFrom('100m', '500m', '1', '3'),
  memory: fc.constantFrom('256Mi', '2Gi', '7Gi'),
  spread: fc.constantFrom(undefined, undefined, ['topology.kubernetes.io/zone']),
  onePer: fc.constantFrom(undefined, undefined, undefined, 'kubernetes.io/hostname'),
});

it('after any scale-down, every move saves, every pod keeps a place, and the cluster comes to rest', () => {
  let moved = 0;
  const settles = (services, nodes) => {
    const workloads = services.map((options, index) => deployment(`app${index}`, options));
    const { view, market, at } = situation([pool({ budgets: [{ nodes }] }), daemonSet('agent'), ...workloads]);
    const up = lookAhead(withWorkloadPods(view), market, at).view;
    const halved = { ...up, pods: up.pods.filter((pod, index) => isDaemon(pod) || index % 2 === 0) };

    const future = lookAhead(halved, market, { ...at, now: NOON + HOUR });

    moved += future.moves.length;
    expect(future.atRest).toBe(true);
    expect(future.moves.filter(({ savingPerHour }) => savingPerHour <= 0)).toEqual([]);
    expect(future.view.pods.filter(({ nodeName }) => !nodeName)).toEqual([]);
    expect(totalOf(billOf(future.view, market))).toBeLessThanOrEqual(totalOf(billOf(halved, market)));
    expect(decideDisruption(future.view, market, { ...at, now: NOON + 3 * HOUR }).moves).toEqual([]);
  };
  const cluster = [fc.array(service, { minLength: 1, maxLength: 6 }), fc.constantFrom('1', '30%', '100%')];
  fc.assert(fc.property(...cluster, settles), { numRuns: 25, seed: 1 });
  expect(moved).toBeGreaterThan(25);
});

it('plays through budgets, windows and consolidateAfter, and stops at what would really hold', () => {
  const annotations = { 'joiner.sh/disruption-windows': '[{ schedule: "0 2 * * sat", duration: 4h }]' };
  const { view, market, at } = situation([
    pool({ annotations, consolidateAfter: '1h', budgets: [{ nodes: '1' }] }),
    machines(3, 'm6i.large', { lastPodEventAt: NOON - MINUTE }),
    machine('held'),
    running('held', 1, { doNotDisrupt: true }),
  ]);

  expect(lookAhead(view, market, at)).toMatchObject({ atRest: true, kept: [{ node: 'held', code: 'DoNotDisrupt' }] });
});
