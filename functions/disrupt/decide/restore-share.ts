import { termsOf } from '../../../shared/model/capacity/terms.ts';
import { isSpot } from './consolidation/evaluate.ts';
import type { DisruptionPlan } from './disruption-plan.ts';
import type { Candidate } from './inventory.ts';
import { missingShare, nodesAfter } from './kept-terms.ts';
import { percent } from './move.ts';
import { tryReplacing } from './replace.ts';

/** Each try is a what-if. */
const MOST_TRIES = 10;

/** Replaces spot nodes of a pool that is under its share of on-demand, as after a shortage or an edit. The smallest go first. */
export function restoreShares(plan: DisruptionPlan, nodes: readonly Candidate[]): void {
  for (const [{ name, pool }, own] of Map.groupBy(nodes.filter(isSpot), ({ policy }) => policy)) {
    const share = termsOf(pool).onDemandShare;
    const isShort = () => share > 0 && missingShare(name, share, nodesAfter(plan)) > 0;
    if (!isShort()) continue;
    const message = `NodePool ${name} has under ${percent(share)} of its CPU on demand.`;
    const free = own.filter((node) => !plan.blockers.blockerOf(node, 'OnDemandShare'));
    const smallest = free.sort((a, b) => (a.node.capacity.cpu ?? 0) - (b.node.capacity.cpu ?? 0));
    for (const node of smallest.slice(0, MOST_TRIES))
      if (isShort()) tryReplacing(plan, { node, reason: 'OnDemandShare', message });
  }
}
