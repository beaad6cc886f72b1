import type { Pod } from '../../../../shared/model/pod.ts';
import type { Planner } from '../../../../shared/scheduling/planner.ts';
import { inEvictionOrder } from '../../../../shared/workloads/eviction-order.ts';
import { namesOf, podsOf } from '../inventory.ts';
import type { Move } from '../move.ts';

/** The drain's own order, and another, since successors are not created in quite the order of the evictions. */
const SEEDS = [0, 1];

/**
 * Moves that each work alone can fail together: kube-scheduler sends a pod to the emptiest node, whichever move
 * bought it. Gives a pod that would be stranded once `added` joins the `others`.
 */
export function strandedTogether(planner: Planner, others: readonly Move[], added: Move): Pod | undefined {
  // Moves with no replacement drain at once, before any replacement is there.
  const together = added.replacements.length > 0 ? others : others.filter((move) => move.replacements.length === 0);
  for (const moves of together.length === others.length ? [others] : [together, others]) {
    const members = [...moves, added].flatMap((move) => move.members);
    const launch = [...moves, added].flatMap((move) => move.replacements);
    const pods = inEvictionOrder(podsOf(members));
    const request = { pods, leaving: namesOf(members), launch, initializedOnly: true };
    for (const seed of SEEDS) {
      const [stranded] = planner.replay({ ...request, seed }).stranded;
      if (stranded) return stranded;
    }
  }
  return undefined;
}
