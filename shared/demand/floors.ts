import { minBy } from '../model/ranking.ts';
import type { Planner } from '../scheduling/planner.ts';
import type { Launch } from '../scheduling/schedule.ts';
import { type CountedNode, choicesOfLaunch, narrowedTo } from './counted-nodes.ts';

/**
 * The zone of each node that a pool lacks for its floor. A floor is spread evenly over the zones in which the pool
 * can buy or has nodes, so three nodes in one zone do not meet a floor of three.
 */
export function lackingZones(
  floor: number,
  nodes: readonly Pick<CountedNode, 'zone'>[],
  zonesForSale: readonly string[],
): string[] {
  const byZone = Map.groupBy(nodes, ({ zone }) => zone);
  const names = new Set([...zonesForSale, ...nodes.flatMap(({ zone }) => zone ?? [])]);
  const zones = [...names].map((name) => ({ name, has: byZone.get(name)?.length ?? 0, given: 0 }));
  const lacking: string[] = [];
  for (let turn = 0; turn < floor; turn++) {
    const zone = minBy(zones, ({ name, has, given }) =>
      given < has ? given : zonesForSale.includes(name) ? given + 0.5 : Infinity,
    );
    if (zone && zone.given++ >= zone.has) lacking.push(zone.name);
  }
  // A claim that has not chosen its zone may fill any of them.
  return lacking.slice(byZone.get(undefined)?.length ?? 0);
}

/** Sends nodes that are being bought anyway to the zones that lack one. */
export function towardZones(planner: Planner, launches: readonly Launch[], lacking: readonly string[]): Launch[] {
  const open = [...lacking];
  return launches.map((launch) => {
    const choices = open.length > 0 ? choicesOfLaunch(planner, launch) : [];
    const zone = open.find((name) => choices.some(({ offering }) => offering.zone === name));
    if (zone === undefined) return launch;
    open.splice(open.indexOf(zone), 1);
    return narrowedTo(
      launch,
      choices.filter(({ offering }) => offering.zone === zone),
    );
  });
}
