import { isBufferPod } from '../../../../shared/demand/buffers.ts';
import { LABEL } from '../../../../shared/model/labels.ts';
import { podKey } from '../../../../shared/model/pod.ts';
import { createdAtOf } from '../../../../shared/model/records/claims.ts';
import { evictionCost } from '../../../../shared/scheduling/cost/eviction-cost.ts';
import { CONSOLIDATION } from '../../../../shared/scheduling/tuning.ts';
import { consolidateAfterHold } from '../consolidate-after.ts';
import type { DisruptionPlan } from '../disruption-plan.ts';
import type { Candidate } from '../inventory.ts';
import { type Hold, poolNamed } from '../kept.ts';
import type { Policy } from '../policy.ts';
import { movesUnderway } from '../underway.ts';
import { overpaymentHold } from './overpayment.ts';
import { justMovedHold } from './payback.ts';

/** Why a node is no subject for the search, whatever that might find. */
export const ineligibleHold = (plan: DisruptionPlan, node: Candidate): Hold | undefined =>
  policyHold(plan, node) ??
  plan.blockers.blockerOf(node, 'Underutilized') ??
  overpaymentHold(plan, node) ??
  justMovedHold(plan, node) ??
  plan.conflict([node], 'Underutilized');

function policyHold(plan: DisruptionPlan, node: Candidate): Hold | undefined {
  const { policy, movable, labels, claim } = node;
  const quiet = consolidateAfterHold(node, plan.now);
  if (policy.consolidation === 'WhenEmpty' && (!quiet || quiet.code === 'ConsolidateAfter')) {
    const pod = movable.find((each) => evictionCost(each) > 0) ?? movable[0];
    if (!pod) return bufferHold(plan, node);
    const reason = `It runs pod ${podKey(pod)}, and NodePool ${policy.name} consolidates only empty nodes.`;
    return { code: 'NotEmpty', reason, holder: poolNamed(policy.name) };
  }
  if (quiet || node.pricePerHour !== undefined) return quiet;
  const { kind, name } = claim.spec.nodeClassRef;
  const type = `${labels[LABEL.capacityType] ?? 'on-demand'} ${labels[LABEL.instanceType] ?? 'node of unknown type'}`;
  return { code: 'Unpriced', reason: `${kind} ${name} gives no price for a ${type}.`, holder: { kind, name } };
}

/** For a node with no pods of its own that still could not be removed. */
export function bufferHold({ freeRoom }: DisruptionPlan, node: Candidate): Hold | undefined {
  const { pods, crowded } = freeRoom().departureOf([node]);
  const { namespace, owner } = pods.find(isBufferPod) ?? {};
  if (!owner) return crowded;
  const reason = `It holds spare room for CapacityBuffer ${namespace}/${owner.name}.`;
  return { code: 'CapacityBuffer', reason, holder: { ...owner, namespace } };
}

/**
 * By pool, the wait for a consolidation that is about to drain. Its new nodes would draw the pods of any move that
 * began meanwhile, which spoils both.
 */
export function turnHolds({ inventory, now }: DisruptionPlan): Map<Policy | undefined, Hold> {
  const holds = new Map<Policy | undefined, Hold>();
  for (const { record, members, replacements } of movesUnderway(inventory)) {
    const until = Math.max(0, ...replacements.map(({ claim }) => createdAtOf(claim))) + CONSOLIDATION.longestTurnMs;
    if (record.reason !== 'Underutilized' || until <= now) continue;
    const reason = `It waits to see where the pods of ${members[0]?.name} land, which is being consolidated.`;
    for (const { policy } of replacements) holds.set(policy, { code: 'AwaitingMove', reason, until, passing: true });
  }
  return holds;
}
