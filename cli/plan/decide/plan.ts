import { decideDisruption } from '../../../functions/disrupt/decide/decide.ts';
import type { Kept } from '../../../functions/disrupt/decide/kept.ts';
import type { Move } from '../../../functions/disrupt/decide/move.ts';
import { adviceOn } from '../../../functions/resolve/decide/advice.ts';
import { decideLaunches } from '../../../shared/demand/launch-plan.ts';
import { findByName } from '../../../shared/model/api/metadata.ts';
import { grownDiskPriceOf } from '../../../shared/model/capacity/disk.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { describeProblem } from '../../../shared/model/input-error.ts';
import type { Market } from '../../../shared/model/market.ts';
import { classKeyOf, typesByName } from '../../../shared/model/market.ts';
import { podKey } from '../../../shared/model/pod.ts';
import type { Moment } from '../../../shared/model/settings.ts';
import type { PaidBill } from '../../../shared/scheduling/cost/margin.ts';
import type { Launch } from '../../../shared/scheduling/schedule.ts';
import { paidBillOf, totalOf } from '../../../shared/status/bill.ts';
import { type CapacityPlan, decideCapacity } from './capacity.ts';

/** Scripts rely on these types. Fields may be added, but none renamed or taken away. */
export interface PlannedLaunch
  extends Omit<Launch, 'requirements' | 'labels' | 'pods' | 'listPrice' | 'uncommittedPrice' | 'surcharge'> {
  readonly pods: readonly string[];
}

export interface PlannedMove extends Pick<Move, 'nodes' | 'reason' | 'message' | 'savingPerHour' | 'evictions'> {
  readonly replacements: readonly PlannedLaunch[];
}

export interface Plan {
  readonly launch: readonly PlannedLaunch[];
  readonly existing: readonly { readonly node: string; readonly pods: readonly string[] }[];
  readonly unschedulable: readonly { readonly pod: string; readonly code: string; readonly reason: string }[];
  readonly disrupt: readonly PlannedMove[];
  readonly kept: readonly Pick<Kept, 'node' | 'code' | 'reason'>[];
  readonly warnings: readonly string[];
  /** Of `launch`. */
  readonly pricePerHour: number;
  /** Where anything is committed: the bill for the nodes that there are and for `launch`. */
  readonly commitments?: PaidBill;
  readonly capacity: Omit<CapacityPlan, 'warnings'>;
}

function plannedLaunch(launch: Launch, diskPrice = 0): PlannedLaunch {
  const { nodePool, instanceType, zone, capacityType, alternatives, requests } = launch;
  const pricePerHour = (launch.listPrice ?? launch.pricePerHour) + diskPrice;
  const pods = launch.pods.map(podKey);
  return { nodePool, instanceType, zone, capacityType, pricePerHour, alternatives, pods, requests };
}

function plannedMove({ nodes, reason, replacements, savingPerHour, evictions, message }: Move): PlannedMove {
  return {
    nodes,
    reason,
    replacements: replacements.map((each) => plannedLaunch(each)),
    savingPerHour,
    evictions,
    message,
  };
}

/** What the provision and disrupt loops would each do on their next pass. */
export function decidePlan(view: ClusterView, market: Market, at: Moment): Plan {
  const { launch, existing, unschedulable } = decideLaunches(view, market, { ...at, untried: true });
  const { moves, kept, problems } = decideDisruption(view, market, at);
  const unread = view.rejected.flatMap((each) => each.problems);
  const { warnings, ...capacity } = decideCapacity(view, market, at);
  const types = typesByName(market);
  const planned = launch.map((each) => {
    const pool = findByName(view.pools, each.nodePool);
    const type = pool && types.get(classKeyOf(pool))?.get(each.instanceType);
    return plannedLaunch(each, type && grownDiskPriceOf(type, each.requests));
  });
  return {
    launch: planned,
    existing: existing.map(({ node, pods }) => ({ node, pods: pods.map(podKey) })),
    unschedulable: unschedulable.map(({ pod, code, reason }) => ({ pod: podKey(pod), code, reason })),
    disrupt: moves.map(plannedMove),
    kept: kept.map(({ node, code, reason }) => ({ node, code, reason })),
    warnings: [...[...unread, ...problems, ...adviceOn(view)].map(describeProblem), ...warnings],
    pricePerHour: totalOf(planned),
    commitments: paidBillOf(view, market, launch),
    capacity,
  };
}
