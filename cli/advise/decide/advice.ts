import { sumBy } from '../../../shared/model/ranking.ts';

export interface CommitmentAdvice {
  readonly hours: number;
  /** The demand to cover in each hour, at list prices. */
  readonly cover: number;
  /** What to commit to for that, at the discounted price. */
  readonly commitmentPerHour: number;
  /** Over all the hours. */
  readonly listCost: number;
  readonly saving: number;
  /** The share of the commitment that would have been used. */
  readonly utilization: number;
  /** With a fifth less demand in every hour: the saving, below zero for a loss, and what is paid for and not used. */
  readonly ifDemandFell: { readonly saving: number; readonly unused: number };
}

const FALLEN = 0.8;

/** One more dollar of cover pays while the share of hours that would use it is above its price, so the best is a quantile. */
export function adviceFor(demand: readonly number[], discount: number): CommitmentAdvice {
  const hours = demand.length;
  const cover = demand.toSorted((a, b) => b - a)[Math.floor(hours * (1 - discount) + 1e-9)] ?? 0;
  const commitmentPerHour = cover * (1 - discount);
  const coveredAt = (share: number) => sumBy(demand, (amount) => Math.min(cover, amount * share));
  const savingAt = (share: number) => coveredAt(share) - commitmentPerHour * hours;
  return {
    hours,
    cover,
    commitmentPerHour,
    listCost: sumBy(demand, (amount) => amount),
    saving: savingAt(1),
    utilization: cover > 0 ? coveredAt(1) / (cover * hours) : 1,
    ifDemandFell: { saving: savingAt(FALLEN), unused: (cover * hours - coveredAt(FALLEN)) * (1 - discount) },
  };
}
