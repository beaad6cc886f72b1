import { type Board, type Host, hasRoomFor } from '../problem/board.ts';
import type { Need } from '../problem/need.ts';
import type { Problem } from '../problem/problem.ts';
import { fits } from '../problem/vector.ts';

/** How much of the host would stay unused. Counting every resource keeps plain pods off GPU nodes. */
function slackAfter({ free, size }: Host, { requests }: Need): number {
  let slack = 0;
  for (let axis = 0; axis < free.length; axis++) {
    const whole = size[axis] ?? 0;
    if (whole > 0) slack += ((free[axis] ?? 0) - (requests[axis] ?? 0)) / whole;
  }
  return slack;
}

/** The share of its scarcest resource that the host would be using. */
function useAfter({ free, size }: Host, { requests }: Need): number {
  let most = 0;
  for (let axis = 0; axis < free.length; axis++) {
    const whole = size[axis] ?? 0;
    if (whole > 0) most = Math.max(most, 1 - ((free[axis] ?? 0) - (requests[axis] ?? 0)) / whole);
  }
  return most;
}

/** One of `hosts` that can take the next pod. They are known to be within its reach. */
type HostPicker = (board: Board, need: Need, hosts: readonly Host[]) => Host | undefined;

const pickingLowest =
  (scoreOf: (host: Host, need: Need) => number): HostPicker =>
  (board, need, hosts) => {
    const gate = board.gate(need);
    let best: Host | undefined;
    let lowest = Number.POSITIVE_INFINITY;
    for (const host of hosts) {
      if (!fits(need.requests, host.free)) continue;
      const score = scoreOf(host, need);
      if (score < lowest && gate(host.node, host.name)) {
        best = host;
        lowest = score;
      }
    }
    return best;
  };

export const tightestHost: HostPicker = pickingLowest(slackAfter);
export const emptiestHost: HostPicker = pickingLowest(useAfter);

function fillWith(board: Board, need: Need, hosts: readonly Host[], pick: HostPicker): boolean {
  let hasPlaced = false;
  while (board.waiting.has(need)) {
    const host = pick(board, need, hosts);
    if (!host) break;
    board.put(need, host);
    hasPlaced = true;
  }
  return hasPlaced;
}

/** Puts waiting pods in room that is already paid for. */
export function fillRoom(
  problem: Problem,
  board: Board,
  hosts: readonly Host[] = [...board.standing, ...board.bought],
  pick: HostPicker = tightestHost,
): void {
  let needs = hosts.length > 0 ? problem.inPlacingOrder(board.waiting.keys()) : [];
  for (let hasPlaced = true; hasPlaced; ) {
    hasPlaced = false;
    for (const need of needs) {
      const refused = problem.refusals.get(need.group);
      const roomy = hosts.filter((host) => hasRoomFor(host, need) && !refused?.has(host.name));
      hasPlaced = fillWith(board, need, roomy, pick) || hasPlaced;
    }
    // One pod can open the way for another, but only through a spread or an affinity.
    needs = needs.filter((need) => board.waiting.has(need) && need.spreads.length + need.affinities.length > 0);
  }
}
