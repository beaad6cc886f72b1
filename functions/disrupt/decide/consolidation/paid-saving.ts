import { sumBy } from '../../../../shared/model/ranking.ts';
import { boughtBy, boughtIn } from '../../../../shared/scheduling/cost/margin.ts';
import type { Launch } from '../../../../shared/scheduling/schedule.ts';
import type { DisruptionPlan } from '../disruption-plan.ts';
import { type Candidate, isLeaving } from '../inventory.ts';
import type { Hold } from '../kept.ts';
import { dollars } from '../move.ts';

/** What the bill would really fall by, on top of the moves that are under way or chosen. Undefined where nothing is committed. */
export function paidSaving(
  { inventory, moves }: DisruptionPlan,
  nodes: readonly Candidate[],
  launches: readonly Launch[],
): number | undefined {
  const { pricing, members, view } = inventory;
  if (!pricing) return undefined;
  const going = new Set(moves.flatMap((move) => move.members));
  const staying = members.filter(
    (member) => !going.has(member) && !isLeaving(member) && !member.move && !nodes.some((node) => node === member),
  );
  const rest = [
    ...staying.map(({ claim }) => boughtBy(claim)),
    ...boughtIn(
      view,
      moves.flatMap(({ replacements }) => replacements),
    ),
  ];
  const own = nodes.map(({ claim }) => boughtBy(claim));
  const added = boughtIn(view, launches);
  const savingIf = (hasPrecedence: boolean) =>
    pricing.billOf([...rest, ...own], hasPrecedence).paidPerHour -
    pricing.billOf([...rest, ...added], hasPrecedence).paidPerHour;
  // Of two clusters that have taken the same spare hour, only one may give it up.
  const saving = Math.min(savingIf(false), savingIf(true));
  const atList = pricing.billOf(own).listPerHour - pricing.billOf(added).listPerHour;
  return pricing.isStale ? Math.min(saving, atList) : saving;
}

/** Why a move that looks cheaper would not lower what is paid. */
export function commitmentHold(
  nodes: readonly Candidate[],
  saving: number | undefined,
  buys: boolean,
): Hold | undefined {
  const least = buys ? sumBy(nodes, ({ pricePerHour = 0, policy }) => pricePerHour * policy.minSaving) : 0;
  if (saving === undefined || saving > least + 1e-9) return undefined;
  const effect =
    saving > 1e-9
      ? `save only ${dollars(saving)} an hour`
      : saving < -1e-9
        ? `add ${dollars(-saving)} an hour`
        : 'save nothing';
  return {
    code: 'Committed',
    reason: `With the account's Savings Plans and Reserved Instances, moving its pods would ${effect}.`,
  };
}
