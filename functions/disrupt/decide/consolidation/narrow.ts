import { LABEL } from '../../../../shared/model/labels.ts';
import { memo } from '../../../../shared/model/memo.ts';
import { type Selector, selectsNode } from '../../../../shared/model/requirements.ts';
import type { Planner } from '../../../../shared/scheduling/planner.ts';
import type { Launch } from '../../../../shared/scheduling/schedule.ts';
import { totalPrice } from '../inventory.ts';
import { type Hold, poolNamed } from '../kept.ts';

const DEAREST = new WeakMap<Planner, Map<string, ReadonlyMap<string, number>>>();

function dearestByType(planner: Planner, pool: string, where: Selector): ReadonlyMap<string, number> {
  const known = memo(DEAREST, planner, () => new Map<string, ReadonlyMap<string, number>>());
  return memo(known, JSON.stringify([pool, where]), () => {
    const offers = planner.offersOf(pool).filter(({ offering }) => selectsNode(where, offering.labels));
    // They come cheapest first, so a type's last is its dearest.
    return new Map(offers.map(({ type, offering }) => [type.name, offering.pricePerHour]));
  });
}

/** A claim is wide so that it can fall back. A replacement may fall back only as far as keeps the saving. */
export function narrow(
  planner: Planner,
  launches: readonly Launch[],
  maxPricePerHour: number,
  mostSpotTypes = Infinity,
): Launch[] {
  const headroom = maxPricePerHour / totalPrice(launches);
  return launches.map((launch) => {
    const pin = { key: LABEL.capacityType, operator: 'In', values: [launch.capacityType] } as const;
    const zones = launch.requirements.filter(({ key }) => key === LABEL.zone);
    const dearest = dearestByType(planner, launch.nodePool, [pin, ...zones]);
    const ceiling = launch.pricePerHour * headroom + 1e-9;
    const minValues = Math.max(0, ...launch.requirements.map((each) => each.minValues ?? 0));
    const most = launch.capacityType === 'spot' && minValues === 0 ? mostSpotTypes : Infinity;
    const alternatives = launch.alternatives
      .filter((name) => (dearest.get(name) ?? Number.NaN) <= ceiling)
      .slice(0, most - 1);
    const typeKey = launch.requirements.some(({ key }) => key === LABEL.typeName) ? LABEL.typeName : LABEL.instanceType;
    const types = [launch.instanceType, ...alternatives];
    const requirements = launch.requirements
      .filter(({ key }) => key !== LABEL.capacityType)
      .map((each) => (each.key === typeKey && each.operator === 'In' ? { ...each, values: types } : each));
    return { ...launch, alternatives, requirements: [...requirements, pin] };
  });
}

export function unmetMinValues(
  planner: Planner,
  { nodePool, requirements, instanceType, alternatives }: Launch,
): Hold | undefined {
  const names = new Set([instanceType, ...alternatives]);
  for (const { key, minValues } of requirements) {
    if (minValues === undefined) continue;
    const offers = planner.offersOf(nodePool).filter(({ type }) => names.has(type.name));
    const { size } = new Set(offers.flatMap(({ type, offering }) => offering.labels[key] ?? type.labels[key] ?? []));
    if (size === 0 || size >= minValues) continue;
    const reason = `The types that are cheap enough have ${size} values of ${key}, and NodePool ${nodePool} asks for ${minValues}.`;
    return { code: 'MinValues', reason, holder: poolNamed(nodePool) };
  }
  return undefined;
}
