import { type Board, type Host, hasRoomFor } from '../problem/board.ts';
import type { Need } from '../problem/need.ts';
import type { Problem } from '../problem/problem.ts';
import { fits, type Vector } from '../problem/vector.ts';
import { classesOf, type PodClass } from './classes.ts';
import { tightestHost } from './fill.ts';
import { type Berth, buyFleet } from './fleet.ts';
import { forecast, type Lot, type Style } from './lots.ts';
import type { Steps } from './steps.ts';

/** A host's share of one class. */
interface Quota {
  readonly host: Host;
  readonly all: number;
  left: number;
}

function quotasByLot(classes: readonly PodClass[], berths: readonly Berth[]): Map<Lot, Quota[]> {
  const byRow: Quota[][] = classes.map(() => []);
  for (const { host, pattern } of berths) {
    pattern.rows.forEach((row, at) => {
      const all = pattern.counts[at] ?? 0;
      if (all > 0) byRow[row]?.push({ host, all, left: all });
    });
  }
  return new Map(classes.flatMap(({ lots }, row) => lots.map((lot) => [lot, byRow[row] ?? []] as const)));
}

/** Serving the quota that is furthest behind gives each host a fair sample of a class's large and small pods. */
function neediestQuota(board: Board, need: Need, quotas: readonly Quota[]): Quota | undefined {
  const gate = board.gate(need);
  let best: Quota | undefined;
  let most = 0;
  for (const quota of quotas) {
    const { host, left, all } = quota;
    const behind = (left - 0.5) / all;
    if (behind > most && fits(need.requests, host.free) && gate(host.node, host.name)) {
      best = quota;
      most = behind;
    }
  }
  return best;
}

function padded(podClass: PodClass, padding: Vector): PodClass {
  const requests = podClass.requests.map((amount, axis) => amount * (padding[axis] ?? 1));
  return podClass.blueprints.some(({ room }) => fits(requests, room)) ? { ...podClass, requests } : podClass;
}

/** Buys nodes for the needs together, and places their pods. A few may be left, as classes are only averages. */
export function buyFor(problem: Problem, board: Board, needs: readonly Need[], style: Style, steps: Steps): void {
  const turns = forecast(problem, board, needs, style);
  const lots = [...new Set(turns.map(({ lot }) => lot))].filter((lot) => lot !== undefined);
  const classes = classesOf(lots, problem.weights, style.detail.classes).map((each) => padded(each, style.padding));
  const quotas = quotasByLot(classes, buyFleet(board, classes, style.detail, steps));
  const hosts = [...board.standing, ...board.bought];
  const stuck = new Set<Lot | Need>();
  for (const { need, lot } of turns) {
    if (stuck.has(lot ?? need)) continue;
    const own = (lot && quotas.get(lot)) ?? [];
    const quota = neediestQuota(board, need, own);
    if (quota) quota.left--;
    const refused = problem.refusals.get(need.group);
    const host =
      quota?.host ??
      tightestHost(
        board,
        need,
        hosts.filter((each) => hasRoomFor(each, need) && !refused?.has(each.name)),
      );
    if (host) board.put(need, host);
    else stuck.add(lot ?? need);
    steps.left -= 20 + own.length + (quota ? 0 : hosts.length);
  }
}
