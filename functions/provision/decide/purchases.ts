import { abandonedClaims } from '../../../shared/demand/gangs/waiting.ts';
import { decideLaunches, type LaunchPlan, type ProvisionMoment } from '../../../shared/demand/launch-plan.ts';
import { withoutSpareCapacity } from '../../../shared/demand/spare-capacity.ts';
import type { StandbyStock } from '../../../shared/demand/standby-split.ts';
import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { NodePool } from '../../../shared/model/api/node-pool.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import type { ConditionChange } from '../../../shared/model/conditions.ts';
import { conditionOf, REGISTRATION_CONDITION, withConditions } from '../../../shared/model/conditions.ts';
import type { Market } from '../../../shared/model/market.ts';
import type { Pod } from '../../../shared/model/pod.ts';
import { isDeleting, isInterrupted } from '../../../shared/model/records/claims.ts';
import type { EpochMs } from '../../../shared/model/time.ts';
import { earliest } from '../../../shared/model/time.ts';
import { type BrakeReview, brakeKey, reviewBrakes, type Streak } from '../../../shared/nodeclaims/decide/brake.ts';
import { isServed } from '../../../shared/providers/registry.ts';
import type { Launch, Unplaced } from '../../../shared/scheduling/schedule.ts';
import { type RequestUpdate, reviewRequests } from './requests.ts';

export interface PurchaseInput {
  readonly view: ClusterView;
  readonly market: Market;
  readonly streaks: ReadonlyMap<string, Streak>;
  readonly standby?: readonly StandbyStock[];
  /** Set while the cluster is paused: how many pods of each shape were drained off interrupted nodes. */
  readonly displaced?: ReadonlyMap<string, number>;
}

interface BrakedPlan extends Omit<LaunchPlan, 'unschedulable'> {
  readonly unschedulable: readonly (
    | Unplaced
    | (Omit<Unplaced, 'code'> & { readonly code: 'LaunchesBraked' | 'Paused' })
  )[];
}

const BRAKED_REASON = 'The last claims that were bought for it ran no such pod, so they are now tried one at a time.';

export interface Purchases extends BrakedPlan, BrakeReview {
  readonly poolUpdates: readonly { readonly pool: NodePool; readonly status: object }[];
  readonly requestUpdates: readonly RequestUpdate[];
  /** Claims that were bought for a gang which cannot start with them. */
  readonly abandoned: readonly NodeClaim[];
}

function registrationUpdates(
  { pools, pods }: ClusterView,
  { brakes }: BrakeReview,
  now: EpochMs,
): Purchases['poolUpdates'] {
  const waiting = brakes.size > 0 ? pods.filter(({ nodeName }) => !nodeName) : [];
  return pools.flatMap((pool) => {
    const type = REGISTRATION_CONDITION;
    const isBraked = waiting.some(({ shape }) => brakes.has(brakeKey(pool.metadata.name, shape.id)));
    if (isBraked === (conditionOf(pool, type)?.status === 'False') || !isServed(pool)) return [];
    const message = 'Its last claims ran none of the pods that they were bought for. Their Events say why.';
    const change: ConditionChange = isBraked
      ? { type, status: 'False', reason: 'LaunchesBraked', message }
      : { type, status: 'True' };
    return { pool, status: { conditions: withConditions(pool.status.conditions, [change], now) } };
  });
}

/** The view without the pods that a paused cluster buys nothing for. */
function onlyInterrupted(view: ClusterView, displaced: ReadonlyMap<string, number>): ClusterView {
  const leaving = view.claims.filter((claim) => isDeleting(claim) && !isInterrupted(claim));
  const onHold = new Set(leaving.map(({ status }) => status.nodeName));
  const left = new Map(displaced);
  const counts = ({ nodeName, shape }: Pod): boolean => {
    if (nodeName) return !onHold.has(nodeName);
    const count = left.get(shape.id) ?? 0;
    left.set(shape.id, count - 1);
    return count > 0;
  };
  return withoutSpareCapacity({ ...view, pods: view.pods.filter(counts) });
}

/** Keeps one launch for each pool and shape whose probe is due, and none for one whose probe is not. */
function underBrakes(
  launches: readonly Launch[],
  brakes: BrakeReview['brakes'],
  barred: ReadonlySet<string>,
): Launch[] {
  const spent = new Set(barred);
  // A probe for a part of a gang could never show anything.
  const probing = new Set<string>();
  return launches.filter(({ nodePool, pods, gang }) => {
    if (gang && probing.has(gang.gang)) return true;
    const keys = pods.map(({ shape }) => brakeKey(nodePool, shape.id)).filter((key) => brakes.has(key));
    if (keys.some((key) => spent.has(key))) return false;
    for (const key of keys) spent.add(key);
    if (gang) probing.add(gang.gang);
    return true;
  });
}

/** Barred pods are planned apart with their braked pools closed, so that they may use others and hold up no other pod. */
function planAround(barred: ReadonlySet<string>, view: ClusterView, market: Market, at: ProvisionMoment): BrakedPlan {
  const [pools, shapes] = [0, 1].map((part) => new Set([...barred].map((key) => key.split('/')[part])));
  const leaving = new Set(view.claims.filter(isDeleting).map(({ status }) => status.nodeName));
  const sides = Map.groupBy(view.pods, ({ nodeName, shape }) =>
    nodeName && !leaving.has(nodeName) ? 'staying' : shapes?.has(shape.id) ? 'barred' : 'free',
  );
  const podsOn = (side: 'barred' | 'free') => [...(sides.get('staying') ?? []), ...(sides.get(side) ?? [])];
  if (!sides.has('barred')) return decideLaunches(view, market, at);
  const free = decideLaunches({ ...view, pods: podsOn('free') }, market, at);
  const closed = view.pools.map((pool) =>
    pools?.has(pool.metadata.name) ? { ...pool, spec: { ...pool.spec, limits: { nodes: 0 } } } : pool,
  );
  const held = decideLaunches(withoutSpareCapacity({ ...view, pods: podsOn('barred'), pools: closed }), market, at);
  return {
    launch: [...free.launch, ...held.launch],
    existing: [...free.existing, ...held.existing],
    unschedulable: [
      ...free.unschedulable,
      ...held.unschedulable.map(({ pod }) => ({ pod, code: 'LaunchesBraked' as const, reason: BRAKED_REASON })),
    ],
    lookAgainAt: earliest([free.lookAgainAt, held.lookAgainAt]),
  };
}

/** The scheduler's plan, under the runaway brake and the cluster's pause. */
export function decidePurchases(input: PurchaseInput, at: ProvisionMoment): Purchases {
  const review = reviewBrakes(input.view, input.market, input.streaks, at.now);
  const waiting = [...review.brakes].filter(([, { probeAt }]) => probeAt === undefined || probeAt > at.now);
  const barred = new Set(waiting.map(([key]) => key));
  const view = input.displaced ? onlyInterrupted(input.view, input.displaced) : input.view;
  const plan =
    barred.size > 0
      ? planAround(barred, view, input.market, at)
      : decideLaunches(view, input.market, { ...at, standby: input.standby });
  const poolUpdates = registrationUpdates(input.view, review, at.now);
  const requests = input.displaced ? { updates: [] } : reviewRequests(view, input.market, plan, at);
  const lookAgainAt = earliest([plan.lookAgainAt, requests.lookAgainAt, ...waiting.map(([, { probeAt }]) => probeAt)]);
  return {
    ...plan,
    ...review,
    poolUpdates,
    requestUpdates: requests.updates,
    abandoned: abandonedClaims(view, plan).filter(isServed),
    launch: underBrakes(plan.launch, review.brakes, barred),
    lookAgainAt,
  };
}
