import { LABEL } from '../../model/labels.ts';
import { memo } from '../../model/memo.ts';
import type { Pod } from '../../model/pod.ts';
import { minBy } from '../../model/ranking.ts';
import { type Requirement, selectorOf } from '../../model/requirements.ts';
import { sumResources } from '../../model/resources.ts';
import { isCommitted, rankedPrice, surchargeOf } from '../cost/offering-cost.ts';
import type { Launch } from '../schedule.ts';
import { amountOf, chargeOf, type Footprint, type Headroom } from '../snapshot/limits.ts';
import { modernKey } from '../snapshot/node-like.ts';
import { minValuesOf, type Offer, poolNameOf } from '../snapshot/offers.ts';
import { CPU, fits, type Vector } from '../snapshot/vector.ts';
import { type BinRules, binRulesOf, offerKeepsRules } from './packing/resize.ts';
import { loadOf, type NewBin, type Placement } from './placement.ts';
import type { PackingProblem } from './problem.ts';

/** A template's offers, split by whether one claim may become them. */
export interface Sorting {
  /** For sale, and cheapest first. */
  readonly good: readonly Offer[];
  readonly bad: readonly Offer[];
}

function distinctBy<Item, Value>(items: readonly Item[], valueFor: (item: Item) => Value): Value[] {
  const values = new Set<Value>();
  for (const item of items) values.add(valueFor(item));
  return [...values];
}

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
  const zones = distinctBy(good, ({ offering }) => offering.zone).filter(
    (zone) =>
      zone === first.offering.zone ||
      !badOfFirst.some((each) => each.zone === zone && each.capacityType === first.offering.capacityType),
  );
  const capacityTypes = distinctBy(good, ({ offering }) => offering.capacityType).filter(
    (kind) =>
      kind === first.offering.capacityType ||
      !badOfFirst.some((each) => each.capacityType === kind && zones.includes(each.zone)),
  );
  const [inZones, ofKinds] = [new Set(zones), new Set(capacityTypes)];
  const isInside = ({ offering }: Offer) => inZones.has(offering.zone) && ofKinds.has(offering.capacityType);
  const excluded = new Set(distinctBy(bad.filter(isInside), ({ type }) => type));
  const types = distinctBy(good.filter(isInside), ({ type }) => type).filter(
    (type) => type === first.type || !excluded.has(type),
  );
  return { types: types.map(({ name }) => name), zones: zones.sort(), capacityTypes };
}

/** A further zone or capacity type can cost the claim some of its types, so each is given up if minValues needs those. */
function claimUnderMinValues(first: Offer, { good, bad }: Sorting): ReturnType<typeof widestClaim> {
  const isSameKind = ({ offering }: Offer) => offering.capacityType === first.offering.capacityType;
  const isSamePlace = (offer: Offer) => isSameKind(offer) && offer.offering.zone === first.offering.zone;
  const widest = widestClaim(first, { good, bad });
  const keepsMinValues = ({ types, zones, capacityTypes }: typeof widest) =>
    minValuesOf(first).every(({ key, minValues = 1 }) => {
      const inside = good.filter(
        ({ type, offering }) =>
          types.includes(type.name) && zones.includes(offering.zone) && capacityTypes.includes(offering.capacityType),
      );
      return distinctBy(inside, (offer) => offer.label(key)).length >= minValues;
    });
  if (keepsMinValues(widest)) return widest;
  return (
    [isSameKind, isSamePlace]
      .map((keeps) => widestClaim(first, { good: good.filter(keeps), bad }))
      .find(keepsMinValues) ?? widest
  );
}

/** A claim for the cheapest good offer, and as many of the others as it can safely allow. */
export function launchOf(first: Offer, sorting: Sorting, pinnedKeys: readonly string[] = []): Launch {
  const { template, offering } = first;
  const { types, zones, capacityTypes } = claimUnderMinValues(first, sorting);
  // A Cluster API group may have no zone. Each group has one offering, so the list of types says it all.
  const inZones = zones.includes('') ? [] : [oneOf(LABEL.zone, zones)];
  const typeKey = LABEL.typeName in first.type.labels ? LABEL.typeName : LABEL.instanceType;
  const listed = [oneOf(typeKey, types), ...inZones, oneOf(LABEL.capacityType, capacityTypes)];
  const pins = distinctBy(pinnedKeys, modernKey)
    .filter((key) => !listed.some((each) => each.key === key) && !(key in template.customLabels))
    .flatMap((key) => (offering.labels[key] === undefined ? [] : [oneOf(key, [offering.labels[key]])]));
  return {
    nodePool: poolNameOf(first),
    instanceType: first.type.name,
    zone: offering.zone,
    capacityType: offering.capacityType,
    pricePerHour: offering.pricePerHour,
    ...(offering.listPrice !== undefined && { listPrice: offering.listPrice }),
    ...(isCommitted(offering) && { uncommittedPrice: offering.uncommittedPrice }),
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
export function limitCheck(headroom: Headroom, planned: Footprint, sharers: number): (offer: Offer) => boolean {
  const left = Object.entries(headroom.left(planned.pool) ?? {});
  const most = left.map(([limit, amount]) => ({
    limit,
    amount: amountOf(planned, limit) + Math.max(0, amount) / sharers,
  }));
  return (offer) =>
    (offer === planned.choices[0] || headroom.inStock(offer.offering)) &&
    most.every(({ limit, amount }) => chargeOf(offer, limit) <= amount);
}

interface Shortlist {
  readonly keeping: readonly { readonly offer: Offer; readonly room: Vector }[];
  readonly breaking: readonly Offer[];
  /** By offer and load. Absent where stock can run out, which makes each plan's claims its own. */
  readonly claims?: Map<string, Launch>;
}

/** What-ifs that share their options also share their axes and what they may buy. */
const SHORTLISTS = new WeakMap<object, Map<string, Shortlist>>();

function shortlist(problem: PackingProblem, binRules: BinRules): Shortlist {
  const split = Map.groupBy(
    binRules.current.offer.template.offers,
    (offer) => offerKeepsRules(binRules, offer) && problem.isAllowed(offer),
  );
  const keeping = (split.get(true) ?? []).map((offer) => ({ offer, room: problem.axes.ofRoom(offer.room) }));
  const zones = new Set(keeping.map(({ offer }) => offer.offering.zone));
  const breaking = (split.get(false) ?? []).filter(({ offering }) => zones.has(offering.zone));
  const hasStock = keeping.some(({ offer }) => offer.offering.remaining !== undefined);
  return { keeping, breaking, claims: hasStock ? undefined : new Map() };
}

/** A claim with no pods yet, which allows every type that the load fits. */
function claimOf(
  load: Vector,
  binRules: BinRules,
  { keeping, breaking }: Shortlist,
  isWithinLimits: (offer: Offer) => boolean,
): Launch {
  const planned = binRules.current.offer;
  const good: Offer[] = [];
  const bad = [...breaking];
  for (const { offer, room } of keeping) {
    if (!fits(load, room) || !isWithinLimits(offer)) bad.push(offer);
    else if (offer.offering.unavailable === undefined) good.push(offer);
  }
  const priceOn = ({ type, offering, daemonRequests }: Offer) =>
    offering.pricePerHour + surchargeOf(type, (load[CPU] ?? 0) + (daemonRequests.cpu ?? 0));
  if (good.some(({ type }) => type.burst)) good.sort((a, b) => priceOn(a) - priceOn(b));
  const rankOf = (offer: Offer) => rankedPrice(offer.type, priceOn(offer));
  const best = minBy(good, rankOf) ?? planned;
  const first = rankOf(best) === rankOf(planned) ? planned : best;
  const selected = binRules.filters.flatMap((filter) => filter.requirements.map((each) => each.key));
  const narrowing = selected.filter((each) => each.includes('capacity-reservation'));
  const isPinned = isCommitted(first.offering) && minValuesOf(first).length === 0;
  const isSame = ({ type, offering }: Offer) =>
    type === first.type && offering.pricePerHour === first.offering.pricePerHour;
  const sorting = isPinned
    ? { good: good.filter(isSame), bad: [...bad, ...good.filter((offer) => !isSame(offer))] }
    : { good, bad };
  const launch = launchOf(first, sorting, [...binRules.pinnedKeys, ...narrowing]);
  return first.type.burst ? { ...launch, surcharge: priceOn(first) - first.offering.pricePerHour } : launch;
}

/** Turns each bought bin into a claim. Bins that are alike share the work, and where nothing is limited so do what-ifs. */
export function launchesOf(problem: PackingProblem, plan: Placement, podsOf: (bin: NewBin) => Pod[]): Launch[] {
  if (plan.bought.length === 0) return [];
  const byPool = Map.groupBy(plan.bought, ({ option }) => poolNameOf(option.offer));
  const sharersOf = (offer: Offer) =>
    (plan.headroom.hasCeilings ? plan.bought : byPool.get(poolNameOf(offer)))?.length ?? 1;
  const shortlists = memo(SHORTLISTS, problem.options(), () => new Map<string, Shortlist>());
  const claims = new Map<string, Launch>();
  return plan.bought.map((bin) => {
    const binRules = binRulesOf(bin);
    const planned = bin.option.offer;
    const domains = binRules.pinnedKeys.map((key) => `${key}=${planned.label(key)}`).sort();
    const ranks = binRules.filters.map((filter) => `${filter.id}=${filter.rank(planned)}`).sort();
    const key = [
      planned.template.offers[0]?.id,
      domains,
      ranks,
      binRules.keepsDaemons && planned.id,
      binRules.claiming.map(({ id }) => id).sort(),
    ].join(' ');
    const load = loadOf(bin);
    const listed = memo(shortlists, key, () => shortlist(problem, binRules));
    const known = (!plan.headroom.hasLimits && listed.claims) || claims;
    const claim = memo(known, `${key} ${planned.id} ${load}`, () =>
      claimOf(load, binRules, listed, limitCheck(plan.headroom, bin.option.footprint, sharersOf(planned))),
    );
    const pods = podsOf(bin);
    return { ...claim, pods, requests: sumResources([claim.requests, ...pods.map(({ shape }) => shape.requests)]) };
  });
}
