import { viewWithMarket } from '../../shared/market/market.ts';
import type { Pass } from '../../shared/runtime/loop.ts';
import { createLoopHandler } from '../../shared/runtime/loop-handler.ts';
import type { Ports } from '../../shared/runtime/ports.ts';
import type { SqsHandler } from '../../shared/runtime/sqs-handler.ts';
import { summaryOf } from '../../shared/status/summary.ts';
import { applyDisruption } from './apply/apply.ts';
import { readHistory } from './apply/history.ts';
import { plannedReport } from './apply/reports.ts';
import { decideDisruption } from './decide/decide.ts';
import { silenceIn, standDownOf } from './decide/stand-down.ts';

async function read(pass: Pass) {
  const [{ view, market }, history] = await Promise.all([viewWithMarket(pass), readHistory(pass)]);
  const standDown = standDownOf(pass) ?? silenceIn(view, pass.clock.now());
  return { view, history, market, standDown };
}

export const createHandler = (ports: Ports): SqsHandler =>
  createLoopHandler(ports, {
    loop: 'disrupt',
    read,
    decide: ({ view, market, history, standDown }, at) => decideDisruption(view, market, { ...at, history, standDown }),
    apply: (pass, decision, { history }) => applyDisruption(pass, decision, history),
    summary: ({ view, market }) => summaryOf(view, market),
    preview: ({ moves }) => moves.map((move) => plannedReport('DisruptionProposed', move)),
  });
