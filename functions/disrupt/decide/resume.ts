import { isConsolidation } from '../../../shared/model/records/moves.ts';
import { type DisruptionPlan, NOTHING_TO_PLACE } from './disruption-plan.ts';
import { isUnhealthy } from './health.ts';
import { isCandidate, isInitialized, type Member, namesOf, podsOf } from './inventory.ts';
import { type Hold, isHold } from './kept.ts';

import { rehearse } from './rehome.ts';
import type { ChangeOf } from './rollouts.ts';
import { type MoveStep, movesUnderway, nextStep, type Underway, undo } from './underway.ts';

export interface Resumed {
  readonly move: Underway;
  readonly step: MoveStep;
}

interface Circumstances {
  standDownOf(member: Member): Hold | undefined;
  changeOf: ChangeOf;
}

/** The next step of every move that has begun. Those that go on take their budget and their room before any new one. */
export function resumeMoves(plan: DisruptionPlan, { standDownOf, changeOf }: Circumstances): Resumed[] {
  return movesUnderway(plan.inventory).map((move) => {
    const nodes = move.members.filter(isCandidate);
    const hold = move.members.map(standDownOf).find((each) => each) ?? plan.rollouts.stopOn(nodes, move.record.reason);
    const why = hold?.reason ?? noLongerWanted(plan, move, changeOf);
    const next = why === undefined ? nextStep(move, plan.now) : undo(why);
    const step = next.action === 'undo' ? next : takeRoom(plan, move, next);
    if (step.action !== 'undo') {
      plan.budgets.take(nodes, move.record.reason);
      plan.rollouts.take(nodes);
    }
    return { move, step };
  });
}

function noLongerWanted(
  { asleep }: DisruptionPlan,
  { record, members }: Underway,
  changeOf: Circumstances['changeOf'],
): string | undefined {
  for (const node of members.filter(isCandidate)) {
    const { name, consolidateAfterMs, consolidation } = node.policy;
    if ((record.reason === 'Drifted' || record.rollback) && !changeOf(node)) return 'The node is no longer drifted.';
    if (record.reason === 'Unhealthy' && !record.rollback && !isUnhealthy(node)) return 'The node is healthy again.';
    if (record.reason === 'Uninitialized' && isInitialized(node)) return 'The node is Initialized after all.';
    if ((record.reason === 'Asleep') !== asleep.has(name))
      return `NodePool ${name} has ${asleep.has(name) ? 'fallen asleep' : 'woken'}.`;
    const off = !Number.isFinite(consolidateAfterMs) || (consolidation === 'WhenEmpty' && record.reason !== 'Empty');
    if (isConsolidation(record.reason) && off) return `NodePool ${name} no longer allows it.`;
  }
  return undefined;
}

/** Other pods may have taken the room since the move was planned. A consolidation would then only buy it back. */
function takeRoom({ freeRoom }: DisruptionPlan, { record, members }: Underway, step: MoveStep): MoveStep {
  const { planner, expect } = freeRoom();
  if (step.action !== 'proceed' || !isConsolidation(record.reason)) {
    expect(members);
    return step;
  }
  // A pod that surge has released has no owner, and its successor already has a place.
  const surging = members.some(({ policy }) => policy?.surge);
  const pods = podsOf(members).filter(({ owner }) => owner || !surging);
  const outcome = rehearse(planner, { pods, leaving: namesOf(members), launch: false }, NOTHING_TO_PLACE);
  if (isHold(outcome)) return undo('The room that its pods were to move into has been taken.', 'objection');
  expect(members, outcome);
  return step;
}
