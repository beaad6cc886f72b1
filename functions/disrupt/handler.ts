import { decideDisruption } from '../../shared/decisions/disruption/decide.ts';
import { silenceIn, standDownOf } from '../../shared/decisions/disruption/stand-down.ts';
import { vitalsOf } from '../../shared/decisions/vitals.ts';
import type { Pass } from '../../shared/runtime/loop.ts';
import { createLoopHandler } from '../../shared/runtime/loop-handler.ts';
import { viewWithMarket } from '../../shared/runtime/market.ts';
import type { Ports } from '../../shared/runtime/ports.ts';
import type { SqsHandler } from '../../shared/runtime/sqs-handler.ts';
import { applyDisruption } from './apply.ts';
import { readHistory } from './history.ts';
import { plannedReport } from './reports.ts';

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
    vitals: ({ view, market }) => vitalsOf(view, market),
    preview: ({ moves }) => moves.map((move) => plannedReport('DisruptionProposed', move)),
  });
