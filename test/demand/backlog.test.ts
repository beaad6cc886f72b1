import { expect, it } from 'vitest';
import { decideLaunches } from '../../shared/demand/launch-plan.ts';
import { pod } from '../builders/index.ts';
import { MINUTE, machine, NOON, pool, situation } from '../functions/disrupt/cluster.ts';

const WAITING_SINCE = NOON - 5 * MINUTE;

it.each([
  ['nothing while the node is still taking pods of the same scale-up', WAITING_SINCE, NOON - MINUTE, 0],
  ['a node once that has stopped', WAITING_SINCE, NOON - 3 * MINUTE, 1],
  ['a node although newer pods come and go', NOON - MINUTE, NOON - MINUTE, 1],
])('for a pod that has long had room and no binding, buys %s', (_, createdAt, startedAt, launches) => {
  const { view, market, at } = situation([
    pool(),
    machine('roomy', 'm6i.2xlarge'),
    pod('bound', { nodeName: 'roomy', createdAt, status: { startTime: new Date(startedAt).toISOString() } }),
    pod('waiting', { createdAt: WAITING_SINCE }),
  ]);

  expect(decideLaunches(view, market, at).launch).toHaveLength(launches);
});
