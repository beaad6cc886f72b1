import { readWebhooks } from '../../shared/cluster/webhooks.ts';
import { viewWithMarket } from '../../shared/market/market.ts';
import { sleepingPools } from '../../shared/model/capacity/sleep.ts';
import type { ClusterView } from '../../shared/model/cluster-view.ts';
import { LABEL } from '../../shared/model/labels.ts';
import { withPausedPoolsClosed } from '../../shared/model/pauses.ts';
import { isDeleting } from '../../shared/model/records/claims.ts';
import type { Pass } from '../../shared/runtime/loop.ts';
import { createLoopHandler } from '../../shared/runtime/loop-handler.ts';
import type { Ports } from '../../shared/runtime/ports.ts';
import type { SqsHandler } from '../../shared/runtime/sqs-handler.ts';
import { summaryOf } from '../../shared/status/summary.ts';
import { applyDisruption } from './apply/apply.ts';
import { readHistory } from './apply/history.ts';
import { keepLedger } from './apply/ledger.ts';
import { plannedReport } from './apply/reports.ts';
import { decideDisruption } from './decide/decide.ts';
import type { KnownWebhooks } from './decide/sleep.ts';
import { silenceIn, standDownOf } from './decide/stand-down.ts';

/** They are read only while a pool that has nodes is asleep, or will be before the pass ends. */
async function webhooksFor(pass: Pass, { pools, claims }: ClusterView): Promise<KnownWebhooks> {
  const { settings } = pass.cluster;
  const asleep = [pass.clock.now(), pass.deadline].flatMap((now) => [
    ...sleepingPools(pools, { now, settings }).keys(),
  ]);
  const mayDrain = claims.some(
    (claim) => asleep.includes(claim.metadata.labels[LABEL.nodePool] ?? '') && !isDeleting(claim),
  );
  return (mayDrain && (await readWebhooks(pass.kube, pass.logger))) || 'unreadable';
}

async function read(pass: Pass) {
  const [{ view, market }, history] = await Promise.all([viewWithMarket(pass), readHistory(pass)]);
  const standDown = standDownOf(pass) ?? silenceIn(view, pass.clock.now());
  return {
    view: withPausedPoolsClosed(view, pass.pauses),
    history,
    market,
    standDown,
    pauses: pass.pauses,
    webhooks: await webhooksFor(pass, view),
    readAt: pass.clock.now(),
  };
}

export const createHandler = (ports: Ports): SqsHandler =>
  createLoopHandler(ports, {
    loop: 'disrupt',
    read,
    decide: ({ view, market, history, standDown, pauses, webhooks }, at) =>
      decideDisruption(view, market, { ...at, history, standDown, pauses, webhooks }),
    apply: (pass, decision, { history }) => applyDisruption(pass, decision, history),
    record: (pass, decision, { readAt }) => keepLedger(ports, pass, decision, readAt),
    summary: ({ view, market }, settings) => summaryOf(view, market, settings),
    preview: ({ moves }) => moves.map((move) => plannedReport('DisruptionProposed', move)),
  });
