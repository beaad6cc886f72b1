import type { ClusterView } from '../model/cluster-view.ts';
import type { Market } from '../model/market.ts';
import type { Moment } from '../model/settings.ts';
import { boughtIn, boughtSoFar, pricingOf } from '../scheduling/cost/margin.ts';
import { createPlanner } from '../scheduling/planner.ts';
import type { Launch, Schedule, Unplaced } from '../scheduling/schedule.ts';

/** Each round fills at least one commitment's worth, and an account has few. */
const MOST_ROUNDS = 6;
/** Share of its list price by which a node may cost more than the plan took it to. */
const TOLERANCE = 0.15;

/**
 * A plan prices every node as if it were the next one, so it may count on a commitment many times over. This keeps the
 * launches that hold up when they are bought in turn, and plans the pods of the rest again at the prices that are then true.
 */
export function withinCommitments(
  first: Schedule,
  view: ClusterView,
  market: Market,
  { now, settings }: Moment,
): Schedule {
  const pricing = pricingOf(market);
  if (!pricing) return first;
  const bought = boughtSoFar(view);
  const [launch, unschedulable]: [Launch[], Unplaced[]] = [[], []];
  for (let [round, plan] = [1, first]; ; round++) {
    const over: Launch[] = [];
    const before = launch.length;
    for (const each of plan.launch) {
      const next = boughtIn(view, [each]);
      const added = () => pricing.billOf([...bought, ...next]).paidPerHour - pricing.billOf(bought).paidPerHour;
      const list = each.listPrice ?? each.pricePerHour;
      const isFirst = launch.length === before;
      if (
        isFirst ||
        each.uncommittedPrice === undefined ||
        added() <= list * (each.pricePerHour / each.uncommittedPrice + TOLERANCE)
      ) {
        launch.push(each);
        bought.push(...next);
      } else over.push(each);
    }
    unschedulable.push(...plan.unschedulable);
    if (over.length === 0) return { launch, existing: first.existing, unschedulable };
    const planner = createPlanner(view, round < MOST_ROUNDS ? pricing.marketAfter(bought) : market, settings, now);
    planner.commit({ launch, existing: first.existing, unschedulable: [] });
    plan = planner.place({ pods: over.flatMap(({ pods }) => pods), existing: false });
  }
}
