import { sumBy } from '../model/ranking.ts';
import type { Planner } from '../scheduling/planner.ts';
import type { Launch } from '../scheduling/schedule.ts';
import { type CountedNode, choicesOfLaunch, cpuOf, narrowedTo } from './counted-nodes.ts';

/** Of the nodes' CPU. Reserved capacity is on-demand too, and no nodes at all meet any share. */
export function onDemandShareOf(nodes: readonly CountedNode[]): number {
  const total = sumBy(nodes, ({ cpu }) => cpu);
  return total > 0 ? sumBy(nodes, ({ cpu, isSpot }) => (isSpot ? 0 : cpu)) / total : 1;
}

/** Shares are quotients of floating-point numbers. */
export const SHARE_ROUNDING = 1e-9;

/**
 * Makes as many of one pool's launches on-demand as keep its share. One that has no on-demand choice stays spot, since a
 * pod that runs is worth more than the share.
 */
export function keepingShare(
  planner: Planner,
  share: number,
  staying: readonly CountedNode[],
  launches: readonly Launch[],
): Launch[] {
  const orders = launches.map((launch) => {
    const choices = choicesOfLaunch(planner, launch);
    const planned = choices.find(({ type }) => type.name === launch.instanceType);
    const cpu = planned ? cpuOf(planned) : 0;
    const onDemand = choices.filter((each) => each.offering.capacityType !== 'spot' && cpuOf(each) >= cpu);
    // The provider picks the type, and the share must hold whichever it picks.
    const noLarger = launch.requirements.some(({ minValues }) => minValues)
      ? choices
      : choices.filter((each) => cpuOf(each) <= cpu);
    return { launch, cpu, onDemand, noLarger };
  });
  const total = sumBy([...staying, ...orders], ({ cpu }) => cpu);
  let spotLeft = (1 - share + SHARE_ROUNDING) * total - sumBy(staying, ({ cpu, isSpot }) => (isSpot ? cpu : 0));

  const asSpot = new Set<(typeof orders)[number]>();
  const inTurn = orders.toSorted(
    (a, b) => Math.sign(a.onDemand.length) - Math.sign(b.onDemand.length) || b.cpu - a.cpu,
  );
  for (const order of inTurn) {
    if (order.onDemand.length > 0 && (order.launch.capacityType !== 'spot' || order.cpu > spotLeft)) continue;
    asSpot.add(order);
    spotLeft -= order.cpu;
  }
  return orders.map((order) => narrowedTo(order.launch, asSpot.has(order) ? order.noLarger : order.onDemand));
}
