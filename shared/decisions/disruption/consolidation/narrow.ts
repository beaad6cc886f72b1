import { LABEL } from '../../../model/labels.ts';
import { selectsNode } from '../../../model/requirements.ts';
import type { Planner } from '../../../scheduling/planner.ts';
import type { Launch } from '../../../scheduling/schedule.ts';
import { totalPrice } from '../fleet.ts';
import { type Hold, poolNamed } from '../kept.ts';

/** A claim is wide so that it can fall back. A replacement may fall back only as far as keeps the saving. */
export function narrow(planner: Planner, launches: readonly Launch[], maxPricePerHour: number): Launch[] {
  const headroom = maxPricePerHour / totalPrice(launches);
  return launches.map((launch) => {
    const pin = { key: LABEL.capacityType, operator: 'In', values: [launch.capacityType] } as const;
    const zones = launch.requirements.filter(({ key }) => key === LABEL.zone);
    const dearest = new Map<string, number>();
    for (const { type, offering } of planner.offersOf(launch.nodePool)) {
      if (!selectsNode([pin, ...zones], offering.labels)) continue;
      dearest.set(type.name, Math.max(dearest.get(type.name) ?? 0, offering.pricePerHour));
    }
    const ceiling = launch.pricePerHour * headroom + 1e-9;
    const alternatives = launch.alternatives.filter((name) => (dearest.get(name) ?? Number.NaN) <= ceiling);
    const types = [launch.instanceType, ...alternatives];
    const requirements = launch.requirements
      .filter(({ key }) => key !== LABEL.capacityType)
      .map((each) => (each.key === LABEL.instanceType && each.operator === 'In' ? { ...each, values: types } : each));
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
