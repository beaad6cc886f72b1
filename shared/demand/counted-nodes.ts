import type { NodeClaim } from '../model/api/node-claim.ts';
import { LABEL } from '../model/labels.ts';
import type { Market, Offering } from '../model/market.ts';
import { type Requirement, selectsNode } from '../model/requirements.ts';
import { toResources } from '../model/resources.ts';
import { isCommitted } from '../scheduling/cost/offering-cost.ts';
import type { Planner } from '../scheduling/planner.ts';
import type { Launch } from '../scheduling/schedule.ts';
import { choicesOfClaim, type TypeOffering } from '../scheduling/snapshot/claim-choices.ts';

/** A node, a claim or a launch, as its pool's floor and share of on-demand count it. */
export interface CountedNode {
  readonly pool: string;
  /** Absent while it may yet launch in any of several. */
  readonly zone?: string;
  readonly cpu: number;
  /** It is spot, or may yet be. */
  readonly isSpot: boolean;
}

/** Counts whatever one of these choices turns out to be. */
export function countedAs(pool: string, choices: readonly TypeOffering[]): CountedNode {
  const [zone, another] = new Set(choices.map(({ offering }) => offering.zone));
  const [first] = choices;
  const spot = choices.filter(({ offering }) => offering.capacityType === 'spot');
  const cpu = spot.reduce((most, choice) => Math.max(most, cpuOf(choice)), 0) || (first ? cpuOf(first) : 0);
  return { pool, zone: another === undefined ? zone : undefined, cpu, isSpot: spot.length > 0 };
}

export const cpuOf = ({ type }: TypeOffering): number => type.capacity.cpu ?? 0;

export function countedClaim(claim: NodeClaim, market: Market): CountedNode {
  const { labels } = claim.metadata;
  const pool = labels[LABEL.nodePool] ?? '';
  if (!claim.status.capacity) return countedAs(pool, choicesOfClaim(market, claim));
  const { cpu = 0 } = toResources(claim.status.capacity);
  return { pool, zone: labels[LABEL.zone] ?? '', cpu, isSpot: labels[LABEL.capacityType] === 'spot' };
}

const PLACE_KEYS: readonly string[] = [LABEL.zone, LABEL.capacityType];

/** All that a launch may become and that is for sale, cheapest first. */
export function choicesOfLaunch(planner: Planner, launch: Launch): TypeOffering[] {
  const types = new Set([launch.instanceType, ...launch.alternatives]);
  const place = launch.requirements.filter(({ key }) => PLACE_KEYS.includes(key));
  const isAllowed = ({ labels, unavailable }: Offering) => !unavailable && selectsNode(place, labels);
  return planner.offersOf(launch.nodePool).filter(({ type, offering }) => types.has(type.name) && isAllowed(offering));
}

/** The launch with only these of its choices left. Every choice suits its pods, so any part of them does. */
export function narrowedTo(launch: Launch, choices: readonly TypeOffering[]): Launch {
  const isPlanned = ({ type, offering }: TypeOffering) =>
    type.name === launch.instanceType && offering.capacityType === launch.capacityType;
  // A burstable type's price leaves out its surcharge.
  const first = choices.find(isPlanned) ?? choices.find(({ type }) => !type.burst) ?? choices[0];
  if (!first) return launch;
  const { type, offering } = first;
  const pins = PLACE_KEYS.flatMap((key): Requirement[] => {
    const values = [...new Set(choices.flatMap((choice) => choice.offering.labels[key] || []))];
    return values.length > 0 ? [{ key, operator: 'In', values }] : [];
  });
  return {
    ...launch,
    instanceType: type.name,
    zone: offering.zone,
    capacityType: offering.capacityType,
    pricePerHour: offering.pricePerHour,
    listPrice: offering.listPrice,
    uncommittedPrice: isCommitted(offering) ? offering.uncommittedPrice : undefined,
    surcharge: isPlanned(first) ? launch.surcharge : undefined,
    alternatives: [...new Set(choices.map((choice) => choice.type.name))].filter((name) => name !== type.name),
    requirements: [...launch.requirements, ...pins],
  };
}
