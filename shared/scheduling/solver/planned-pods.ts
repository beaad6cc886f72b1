import { memo } from '../../model/memo.ts';
import type { Pod } from '../../model/pod.ts';
import { plannedPodsOf } from '../../model/records/planned-pods.ts';
import type { StateNode } from '../snapshot/state-nodes.ts';
import { loosest } from './demand.ts';
import { hasRoomFor, type Placement } from './placement.ts';
import type { PackingProblem } from './problem.ts';

/** What the passes before this one have shown. */
export interface PastPasses {
  /** Whether a pod still waits for a started node that was bought for its shape. It always does for a booting one. */
  awaits?(pod: Pod, stateNode: StateNode): boolean;
  /** Whether kube-scheduler has had time enough to put the pod on the node, and has not. */
  isRefused?(pod: Pod, stateNode: StateNode): boolean;
}

function podsOwed(stateNode: StateNode): Map<string, number> {
  const owed = stateNode.claim ? plannedPodsOf(stateNode.claim) : new Map<string, number>();
  for (const { shape } of stateNode.pods) if (owed.has(shape.id)) owed.set(shape.id, (owed.get(shape.id) ?? 0) - 1);
  return owed;
}

/**
 * Gives each claim the pods that it was bought for, without asking whether they fit.
 * Packing them again from scratch could miss a tight plan, and buy a second time.
 */
export function placePlannedPods(
  problem: PackingProblem,
  plan: Placement,
  isAwaited: (stateNode: StateNode) => boolean,
  past: PastPasses,
): void {
  // A claim records only shapes, so a pod whose volume can go anywhere must not take the place of one whose cannot.
  const fussiestFirst = problem.demands.toSorted(
    (a, b) => b.filter.rules.volumeTerms.length - a.filter.rules.volumeTerms.length,
  );
  const demandsByShape = Map.groupBy(fussiestFirst, ({ group }) => group.pods[0]?.shape.id);
  for (const bin of plan.standing) {
    const { stateNode } = bin;
    if (!stateNode || stateNode.failing || !isAwaited(stateNode)) continue;
    for (const [shapeId, count] of podsOwed(stateNode)) {
      let owed = count;
      for (const demand of demandsByShape.get(shapeId) ?? []) {
        const { pods } = demand.group;
        for (; owed > 0 && loosest(demand).filter.admits(stateNode); owed--) {
          const pod = pods[pods.length - (plan.waiting.get(demand) ?? 0)];
          if (!pod || !(stateNode.state === 'booting' || past.awaits?.(pod, stateNode))) break;
          plan.put(demand, bin);
        }
      }
    }
    bin.free = bin.free.map((amount) => Math.max(0, amount));
  }
}

/** Only a node that would take the pod right now can be said to refuse it. One that a spread rules out is just waiting. */
export function noteRefusals(problem: PackingProblem, plan: Placement, { isRefused }: PastPasses): void {
  for (const demand of isRefused ? problem.demands.map(loosest) : []) {
    const [oldest] = demand.group.pods;
    if (oldest?.unschedulableSince === undefined) continue;
    const topologyCheck = plan.topologyCheck(demand);
    const open = plan.standing.filter((bin) => hasRoomFor(bin, demand) && topologyCheck(bin.node, bin.name));
    for (const { stateNode } of open) {
      if (stateNode && isRefused?.(oldest, stateNode))
        memo(problem.refusals, demand.group, () => new Set()).add(stateNode.name);
    }
  }
}
