import type { Slack } from '../rehome.ts';
import { byMerit, type Lot } from './shortlist.ts';

/** The cheapest first. Room on the nodes that stay is slack too, once the plan no longer counts on it. */
export const SLACKS: readonly Slack[] = [
  { spare: 0.05 },
  { spare: 0.12 },
  { spare: 0.03, existing: false },
  { spare: 0.1, existing: false },
  { spare: 0.25 },
  { spare: 0.25, existing: false },
];

/** With less to gain on paper, the slack would eat the saving. */
const WASTEFUL_SHARE = 0.12;
const MOST = { bySaving: 2, byMerit: 4 };

/** Of the lots whose tightest plan would strand a pod, the few that are worth planning again with slack. */
export function worthASecondLook(stranding: readonly Lot[]): Lot[] {
  const wasteful = stranding.filter(({ saving, price }) => saving >= WASTEFUL_SHARE * price);
  const largest = wasteful.toSorted((a, b) => b.saving - a.saving).slice(0, MOST.bySaving);
  return [...new Set([...wasteful.toSorted(byMerit).slice(0, MOST.byMerit), ...largest])];
}
