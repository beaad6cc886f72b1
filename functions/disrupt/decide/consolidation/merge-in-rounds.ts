import { TREND } from '../../../../shared/scheduling/tuning.ts';
import { changesSlowly } from '../demand-trend.ts';
import type { DisruptionPlan } from '../disruption-plan.ts';
import type { Candidate, Member } from '../inventory.ts';
import { moveOf } from '../move.ts';
import type { ConsolidationOption } from './evaluate.ts';

/**
 * Small rises buy small nodes, and it may take more of them to fill a large one than the budget lets go at once. These
 * are the nodes that go first. The rest follow as moves of their own, so they must be done while `justMovedHold` still
 * keeps the half-filled replacement. Where they could not be, this is all of the nodes.
 */
export function firstRoundOf(plan: DisruptionPlan, nodes: readonly Candidate[]): readonly Candidate[] {
  const policy = nodes[0]?.policy;
  if (!policy || policy.maxPerHour !== undefined || !changesSlowly(plan.demand, policy.name, plan.now)) return nodes;
  const size = nodes.findIndex((_, index) => plan.budgets.blockerOf(nodes.slice(0, index + 1), 'Underutilized'));
  if (size <= 0 || nodes.some((node) => node.policy !== policy)) return nodes;
  const { roundMs, withinMs } = TREND.mergeInRounds;
  return Math.ceil(nodes.length / size) * (policy.consolidateAfterMs + roundMs) <= withinMs
    ? nodes.slice(0, size)
    : nodes;
}

/** The option with all of its replacements, and only the first round's nodes. The later rounds bring their own savings. */
export function withFirstRound(option: ConsolidationOption, first: readonly Candidate[]): ConsolidationOption {
  const later = new Set<Member>(option.nodes.filter((node) => !first.includes(node)));
  if (later.size === 0) return option;
  const { members, message, replacements, maxPricePerHour } = option.move;
  const now = members.filter((member) => !later.has(member));
  const told = `${message} The budget lets ${now.length} of them go now, and the rest follow.`;
  return { ...option, move: { ...moveOf('Underutilized', now, told, replacements), maxPricePerHour } };
}
