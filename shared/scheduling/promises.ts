import { groupBy } from '../model/group-by.ts';
import { memo } from '../model/memo.ts';
import { plannedPodsOf } from '../model/planned-pods.ts';
import type { Pod } from '../model/pod.ts';
import type { Site } from './cluster/sites.ts';
import { type Board, hasRoomFor } from './problem/board.ts';
import { loosest } from './problem/need.ts';
import type { Problem } from './problem/problem.ts';

/** What the passes before this one have shown. */
export interface History {
  /** Whether a pod still waits for a started node that was bought for its shape. It always does for a booting one. */
  awaits?(pod: Pod, site: Site): boolean;
  /** Whether kube-scheduler has had time enough to put the pod on the node, and has not. */
  isRefused?(pod: Pod, site: Site): boolean;
}

function podsOwed(site: Site): Map<string, number> {
  const owed = site.claim ? plannedPodsOf(site.claim) : new Map<string, number>();
  for (const { shape } of site.pods) if (owed.has(shape.id)) owed.set(shape.id, (owed.get(shape.id) ?? 0) - 1);
  return owed;
}

/**
 * Gives each claim the pods that it was bought for, without asking whether they fit.
 * Packing them again from scratch could miss a tight plan, and buy a second time.
 */
export function keepPromises(
  problem: Problem,
  board: Board,
  isAwaited: (site: Site) => boolean,
  history: History,
): void {
  const needsByShape = groupBy(problem.needs, ({ group }) => group.pods[0]?.shape.id);
  for (const host of board.standing) {
    const { site } = host;
    if (!site || site.failing || !isAwaited(site)) continue;
    for (const [shapeId, count] of podsOwed(site)) {
      let owed = count;
      for (const need of needsByShape.get(shapeId) ?? []) {
        const { pods } = need.group;
        for (; owed > 0 && loosest(need).reach.admits(site); owed--) {
          const pod = pods[pods.length - (board.waiting.get(need) ?? 0)];
          if (!pod || !(site.state === 'booting' || history.awaits?.(pod, site))) break;
          board.put(need, host);
        }
      }
    }
    host.free = host.free.map((amount) => Math.max(0, amount));
  }
}

/** Only a node that would take the pod right now can be said to refuse it. One that a spread rules out is just waiting. */
export function noteRefusals(problem: Problem, board: Board, { isRefused }: History): void {
  for (const need of isRefused ? problem.needs.map(loosest) : []) {
    const [oldest] = need.group.pods;
    if (oldest?.unschedulableSince === undefined) continue;
    const gate = board.gate(need);
    const open = board.standing.filter((host) => hasRoomFor(host, need) && gate(host.node, host.name));
    for (const { site } of open) {
      if (site && isRefused?.(oldest, site)) memo(problem.refusals, need.group, () => new Set()).add(site.name);
    }
  }
}
