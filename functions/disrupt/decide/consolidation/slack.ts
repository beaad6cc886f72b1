import { CONSOLIDATION } from '../../../../shared/scheduling/tuning.ts';
import { byMerit, type NodeSet } from './shortlist.ts';

/** Of the sets whose tightest plan would strand a pod, the few that are worth planning again with slack. */
export function worthReplanning(stranding: readonly NodeSet[]): NodeSet[] {
  const wasteful = stranding.filter(({ saving, price }) => saving >= CONSOLIDATION.wastefulShare * price);
  const largest = wasteful.toSorted((a, b) => b.saving - a.saving).slice(0, CONSOLIDATION.mostReplanned.bySaving);
  return [...new Set([...wasteful.toSorted(byMerit).slice(0, CONSOLIDATION.mostReplanned.byMerit), ...largest])];
}
