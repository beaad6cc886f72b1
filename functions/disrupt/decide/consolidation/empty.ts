import { evictionCost } from '../../../../shared/scheduling/cost/eviction-cost.ts';
import { consolidateAfterHold } from '../consolidate-after.ts';
import { type DisruptionPlan, NOTHING_TO_PLACE } from '../disruption-plan.ts';
import type { Candidate } from '../inventory.ts';
import { isHold } from '../kept.ts';
import { keepingTerms } from '../kept-terms.ts';
import { moveOf } from '../move.ts';
import { rehearse } from '../rehome.ts';

/** A pod whose owner has marked it as costing nothing to evict does not keep a node. */
const isEmpty = ({ movable }: Candidate): boolean => movable.every((pod) => evictionCost(pod) === 0);

/** Dearest first. A node that cannot go as Empty is left open if it may yet go for another reason. */
export function removeEmpty(
  plan: DisruptionPlan,
  nodes: readonly Candidate[],
  isOutdated: (node: Candidate) => boolean,
): void {
  const empty = nodes.filter(isEmpty).sort((a, b) => (b.pricePerHour ?? 0) - (a.pricePerHour ?? 0));
  for (const node of empty) {
    const hold =
      consolidateAfterHold(node, plan.now) ?? plan.blockers.blockerOf(node, 'Empty') ?? plan.conflict([node], 'Empty');
    if (hold) {
      if (!isOutdated(node)) plan.keep(node, hold);
      continue;
    }
    const { changedFor, broken } = keepingTerms(plan, [node], []);
    // A cheaper node may yet take its place.
    if (changedFor && !broken && node.policy.consolidation !== 'WhenEmpty') continue;
    const term = broken ?? changedFor;
    if (term) {
      if (!isOutdated(node)) plan.keep(node, term);
      continue;
    }
    const { planner, departureOf } = plan.freeRoom();
    const departure = { ...departureOf([node]), launch: false };
    const schedule = departure.pods.length > 0 ? rehearse(planner, departure, NOTHING_TO_PLACE) : NOTHING_TO_PLACE;
    if (!isHold(schedule)) plan.accept(moveOf('Empty', [node], 'It runs no pod that needs it.'), schedule);
  }
}
