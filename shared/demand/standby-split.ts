import type { NodePool } from '../model/api/node-pool.ts';
import { termsOf } from '../model/capacity/terms.ts';
import { memo } from '../model/memo.ts';
import type { Pod } from '../model/pod.ts';
import { minBy, sumBy } from '../model/ranking.ts';
import type { Planner } from '../scheduling/planner.ts';
import type { Launch, Schedule } from '../scheduling/schedule.ts';
import type { TypeOffering } from '../scheduling/snapshot/claim-choices.ts';
import type { OfferFilter } from '../scheduling/solver/problem.ts';
import { choicesOfLaunch } from './counted-nodes.ts';

/** A stopped instance that a pool could start. */
export interface StandbyStock {
  readonly id: string;
  readonly pool: string;
  readonly instanceType: string;
  readonly zone: string;
}

/** The one offering that a standby instance is. */
export const isOfferingOf = (
  { instanceType, zone }: Pick<StandbyStock, 'instanceType' | 'zone'>,
  { type, offering }: TypeOffering,
): boolean => type.name === instanceType && offering.zone === zone && offering.capacityType === 'on-demand';

/** Whether an instance at this price may be started for pods that the cheapest on-demand node would hold for `least`. */
export const isFairPrice = (pool: NodePool, price: number, least: number): boolean =>
  price <= least * (termsOf(pool).standby?.maxPriceFactor ?? 0) * (1 + 1e-9);

/** Enough to fill any one node, and few enough to be planned at once. */
const MOST_PODS_TRIED = 300;
const QUICK = { existing: false, maxSteps: 0 } as const;
const onDemand: OfferFilter = (_pool, _type, { capacityType }) => capacityType === 'on-demand';

const covers = (planner: Planner, stock: StandbyStock, launch: Launch): boolean =>
  launch.nodePool === stock.pool && choicesOfLaunch(planner, launch).some((choice) => isOfferingOf(stock, choice));

/** Gives a launch for as many of the pods as a standby instance holds, if that is worth its price. */
function fillerOf(planner: Planner, stock: StandbyStock): (pods: readonly Pod[]) => Launch | undefined {
  const own = planner.offersOf(stock.pool).find((offer) => isOfferingOf(stock, offer));
  if (!own || own.offering.unavailable) return () => undefined;
  const inPool = ({ metadata }: NodePool) => metadata.name === stock.pool;
  const exactly: OfferFilter = (pool, type, offering) => inPool(pool) && isOfferingOf(stock, { type, offering });
  const noSmaller: OfferFilter = (pool, { allocatable }) =>
    inPool(pool) && ['cpu', 'memory'].every((name) => (allocatable[name] ?? 0) >= (own.type.allocatable[name] ?? 0));

  return (pods) => {
    const { launch: filled } = planner.place({ ...QUICK, pods, allow: exactly });
    const fullest = minBy(filled, ({ requests }) => -(requests.cpu ?? 0));
    if (!fullest) return undefined;
    const least = planner.place({ ...QUICK, pods: fullest.pods, allow: onDemand }).launch;
    if (
      !isFairPrice(
        own.template.pool,
        own.offering.pricePerHour,
        sumBy(least, ({ pricePerHour }) => pricePerHour),
      )
    )
      return undefined;
    // A claim that allows other types too has something to fall back on if the instance does not start.
    const [wide] = planner.place({ ...QUICK, pods: fullest.pods, allow: noSmaller }).launch;
    return wide?.pods.length === fullest.pods.length && covers(planner, stock, wide) ? wide : fullest;
  };
}

/**
 * Launch starts a standby instance for any claim that allows it. The cheapest plan for many pods has nodes that are too
 * large for that, so this takes from it as many pods as fill the instances that would be left, and plans the rest again.
 */
export function splitForStandby(
  schedule: Schedule,
  stocks: readonly StandbyStock[],
  newPlanner: () => Planner,
): Schedule {
  const pools = new Set(stocks.map(({ pool }) => pool));
  // A gang starts no sooner than its last pod.
  const splittable = schedule.launch.filter(
    ({ nodePool, pods }) => pools.has(nodePool) && !pods.some(({ gangSize }) => gangSize),
  );
  if (splittable.length === 0) return schedule;
  const planner = newPlanner();
  const uncovered = new Set(splittable);
  const spare = stocks.filter((stock) => {
    const covered = [...uncovered].find((launch) => covers(planner, stock, launch));
    return !(covered && uncovered.delete(covered));
  });
  if (uncovered.size === 0 || spare.length === 0) return schedule;

  const untouched = schedule.launch.filter((launch) => !uncovered.has(launch));
  planner.commit({ ...schedule, launch: untouched });
  const waiting = new Map([...uncovered].flatMap(({ nodePool, pods }) => pods.map((pod) => [pod, nodePool] as const)));
  const fillers = new Map<string, ReturnType<typeof fillerOf>>();
  const started = spare.flatMap((stock) => {
    const fill = memo(fillers, `${stock.pool} ${stock.instanceType} ${stock.zone}`, () => fillerOf(planner, stock));
    const pods = [...waiting.keys()].filter((pod) => waiting.get(pod) === stock.pool);
    const launch = pods.length > 0 ? fill(pods.slice(0, MOST_PODS_TRIED)) : undefined;
    if (launch) planner.commit({ launch: [launch], existing: [], unschedulable: [] });
    for (const pod of launch?.pods ?? []) waiting.delete(pod);
    return launch ?? [];
  });
  if (started.length === 0) return schedule;

  const rest = planner.place({ pods: [...waiting.keys()], existing: false, hedge: true });
  return rest.unschedulable.length > 0 ? schedule : { ...schedule, launch: [...started, ...untouched, ...rest.launch] };
}
