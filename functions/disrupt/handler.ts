import { viewWithMarket } from '../../shared/market/market.ts';
import { withPausedPoolsClosed } from '../../shared/model/pauses.ts';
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
import { silenceIn, standDownOf } from './decide/stand-down.ts';

async function read(pass: Pass) {
  const [{ view, market }, history] = await Promise.all([viewWithMarket(pass), readHistory(pass)]);
  const standDown = standDownOf(pass) ?? silenceIn(view, pass.clock.now());
  return {
    view: withPausedPoolsClosed(view, pass.pauses),
    history,
    market,
    standDown,
    pauses: pass.pauses,
    readAt: pass.clock.now(),
  };
}

export const createHandler = (ports: Ports): SqsHandler =>
  createLoopHandler(ports, {
    loop: 'disrupt',
    read,
    decide: ({ view, market, history, standDown, pauses }, at) =>
      decideDisruption(view, market, { ...at, history, standDown, pauses }),
    apply: (pass, decision, { history }) => applyDisruption(pass, decision, history),
    record: (pass, decision, { readAt }) => keepLedger(ports, pass, decision, readAt),
    summary: ({ view, market }) => summaryOf(view, market),
    preview: ({ moves }) => moves.map((move) => plannedReport('DisruptionProposed', move)),
  });
