import type { ProvisionMoment } from '../../../shared/demand/launch-plan.ts';
import {
  describePause,
  fullPauseOn,
  holdsDrain,
  type Pause,
  withPausedPoolsClosed,
} from '../../../shared/model/pauses.ts';
import { isDeleting } from '../../../shared/model/records/claims.ts';
import { decidePurchases, type PurchaseInput, type Purchases } from './purchases.ts';

export interface PoolPauses {
  readonly pauses: readonly Pause[];
  /** How many pods of each shape were drained off interrupted nodes. */
  readonly displaced: ReadonlyMap<string, number>;
}

/** A paused pool buys only for the pods of interrupted nodes, and only if no other pool will have them. */
export function decideAroundPausedPools(
  input: PurchaseInput,
  { pauses, displaced }: PoolPauses,
  at: ProvisionMoment,
): Purchases {
  const { view } = input;
  const onHold = new Set(
    view.claims.flatMap((claim) =>
      isDeleting(claim) && holdsDrain(pauses, claim) ? (claim.status.nodeName ?? []) : [],
    ),
  );
  const pods = view.pods.filter(({ nodeName = '' }) => !onHold.has(nodeName));
  const plan = decidePurchases({ ...input, view: withPausedPoolsClosed({ ...view, pods }, pauses) }, at);
  if (plan.unschedulable.length === 0) return plan;

  const placed = new Set([...plan.launch, ...plan.existing].flatMap((each) => each.pods));
  const pools = view.pools.filter(({ metadata }) => fullPauseOn(pauses, metadata.name));
  const rest = { ...view, pools, pods: pods.filter((pod) => !placed.has(pod)) };
  const { launch } = decidePurchases({ ...input, view: rest, displaced }, at);
  const rescued = new Set(launch.flatMap((each) => each.pods));
  const unschedulable = plan.unschedulable
    .filter(({ pod }) => !rescued.has(pod))
    .map((each) => {
      const pause = each.code === 'LimitReached' && fullPauseOn(pauses, each.nodePool);
      return pause ? { ...each, code: 'Paused' as const, reason: describePause(pause) } : each;
    });
  return { ...plan, launch: [...plan.launch, ...launch], unschedulable };
}
