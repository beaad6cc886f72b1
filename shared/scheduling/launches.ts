import { groupBy } from '../model/group-by.ts';
import { LABEL } from '../model/labels.ts';
import { memo } from '../model/memo.ts';
import type { Pod } from '../model/pod.ts';
import { type Requirement, selectorOf } from '../model/requirements.ts';
import { sumResources } from '../model/resources.ts';
import { modernKey } from './cluster/node-like.ts';
import { type Offer, poolNameOf } from './cluster/offers.ts';
import { type Allowance, amountOf, chargeOf, type Footprint } from './limits.ts';
import { offerKeepsTies, type Ties, tiesOf } from './packing/resize.ts';
import { type Board, loadOf, type NewHost } from './problem/board.ts';
import type { Problem } from './problem/problem.ts';
import { fits, type Vector } from './problem/vector.ts';
import type { Launch } from './schedule.ts';

/** A template's offers, split by whether one claim may become them. */
export interface Sorting {
  /** For sale, and cheapest first. */
  readonly good: readonly Offer[];
  readonly bad: readonly Offer[];
}

const distinct = <Item>(items: readonly Item[]): Item[] => [...new Set(items)];
const oneOf = (key: string, values: readonly string[]): Requirement => ({ key, operator: 'In', values });

/**
 * A claim allows every combination of its types, zones and capacity types, so all of those have to be good.
 * Zones and capacity types are kept where the cheapest type is good in them, and then the types that are good in all.
 */
function widestClaim(
  first: Offer,
  { good, bad }: Sorting,
): { types: string[]; zones: string[]; capacityTypes: string[] } {
  const badOfFirst = bad.filter(({ type }) => type === first.type).map(({ offering }) => offering);
  const zones = distinct(good.map(({ offering }) => offering.zone)).filter(
    (zone) =>
      zone === first.offering.zone ||
      !badOfFirst.some((each) => each.zone === zone && each.capacityType === first.offering.capacityType),
  );
  const capacityTypes = distinct(good.map(({ offering }) => offering.capacityType)).filter(
    (kind) =>
      kind === first.offering.capacityType ||
      !badOfFirst.some((each) => each.capacityType === kind && zones.includes(each.zone)),
  );
  const isInside = ({ offering }: Offer) =>
    zones.includes(offering.zone) && capacityTypes.includes(offering.capacityType);
  const spoilt = new Set(bad.filter(isInside).map(({ type }) => type));
  const types = good.filter((offer) => isInside(offer) && (offer.type === first.type || !spoilt.has(offer.type)));
  return { types: distinct(types.map(({ type }) => type.name)), zones: zones.sort(), capacityTypes };
}

/** A claim for the cheapest good offer, and as many of the others as it can safely allow. */
export function launchOf(first: Offer, sorting: Sorting, pinnedKeys: readonly string[] = []): Launch {
  const { template, offering } = first;
  const { types, zones, capacityTypes } = widestClaim(first, sorting);
  // A Cluster API group may have no zone. Each group has one offering, so the list of types says it all.
  const inZones = zones.includes('') ? [] : [oneOf(LABEL.zone, zones)];
  const listed = [oneOf(LABEL.instanceType, types), ...inZones, oneOf(LABEL.capacityType, capacityTypes)];
  const pins = distinct(pinnedKeys.map(modernKey))
    .filter((key) => !listed.some((each) => each.key === key) && !(key in template.customLabels))
    .flatMap((key) => (offering.labels[key] === undefined ? [] : [oneOf(key, [offering.labels[key]])]));
  return {
    nodePool: poolNameOf(first),
    instanceType: first.type.name,
    zone: offering.zone,
    capacityType: offering.capacityType,
    pricePerHour: offering.pricePerHour,
    alternatives: types.filter((name) => name !== first.type.name),
    requirements: [
      ...template.pool.spec.template.spec.requirements,
      ...listed,
      ...pins,
      ...selectorOf(template.customLabels),
    ],
    labels: template.customLabels,
    requests: first.daemonRequests,
    pods: [],
  };
}

/** What is left of a pool's limits is shared evenly, so they hold whichever alternatives are launched. */
export function limitCheck(allowance: Allowance, planned: Footprint, sharers: number): (offer: Offer) => boolean {
  const left = Object.entries(allowance.left(planned.pool) ?? {});
  const most = left.map(([limit, amount]) => ({
    limit,
    amount: amountOf(planned, limit) + Math.max(0, amount) / sharers,
  }));
  return (offer) =>
    (offer === planned.choices[0] || allowance.inStock(offer.offering)) &&
    most.every(({ limit, amount }) => chargeOf(offer, limit) <= amount);
}

interface Shortlist {
  readonly tied: readonly { readonly offer: Offer; readonly room: Vector }[];
  readonly untied: readonly Offer[];
}

/** What-ifs that share their blueprints also share their axes and what they may buy. */
const SHORTLISTS = new WeakMap<object, Map<string, Shortlist>>();

function shortlist(problem: Problem, ties: Ties): Shortlist {
  const split = groupBy(
    ties.current.offer.template.offers,
    (offer) => offerKeepsTies(ties, offer) && problem.isAllowed(offer),
  );
  const tied = (split.get(true) ?? []).map((offer) => ({ offer, room: problem.axes.ofRoom(offer.room) }));
  const zones = new Set(tied.map(({ offer }) => offer.offering.zone));
  return { tied, untied: (split.get(false) ?? []).filter(({ offering }) => zones.has(offering.zone)) };
}

/** A claim with no pods yet, which allows every type that the load fits. */
function claimOf(
  load: Vector,
  ties: Ties,
  { tied, untied }: Shortlist,
  isWithinLimits: (offer: Offer) => boolean,
): Launch {
  const planned = ties.current.offer;
  const good: Offer[] = [];
  const bad = [...untied];
  for (const { offer, room } of tied) {
    if (!fits(load, room) || !isWithinLimits(offer)) bad.push(offer);
    else if (offer.offering.unavailable === undefined) good.push(offer);
  }
  const first = good[0]?.offering.pricePerHour === planned.offering.pricePerHour ? planned : (good[0] ?? planned);
  const selected = ties.reaches.flatMap((reach) => reach.requirements.map((each) => each.key));
  const narrowing = selected.filter((each) => each.includes('capacity-reservation'));
  return launchOf(first, { good, bad }, [...ties.pinnedKeys, ...narrowing]);
}

/** Turns each bought host into a claim. Hosts that are alike share the work. */
export function launchesOf(problem: Problem, board: Board, podsOf: (host: NewHost) => Pod[]): Launch[] {
  if (board.bought.length === 0) return [];
  const byPool = groupBy(board.bought, ({ blueprint }) => poolNameOf(blueprint.offer));
  const shortlists = memo(SHORTLISTS, problem.blueprints(), () => new Map<string, Shortlist>());
  const claims = new Map<string, Launch>();
  return board.bought.map((host) => {
    const ties = tiesOf(host);
    const planned = host.blueprint.offer;
    const domains = ties.pinnedKeys.map((key) => `${key}=${planned.label(key)}`).sort();
    const ranks = ties.reaches.map((reach) => `${reach.id}=${reach.rank(planned)}`).sort();
    const key = [planned.template.offers[0]?.id, domains, ranks, ties.keepsDaemons && planned.id].join(' ');
    const load = loadOf(host);
    const claim = memo(claims, `${key} ${planned.id} ${load}`, () =>
      claimOf(
        load,
        ties,
        memo(shortlists, key, () => shortlist(problem, ties)),
        limitCheck(board.allowance, host.blueprint.footprint, byPool.get(poolNameOf(planned))?.length ?? 1),
      ),
    );
    const pods = podsOf(host);
    return { ...claim, pods, requests: sumResources([claim.requests, ...pods.map(({ shape }) => shape.requests)]) };
  });
}
