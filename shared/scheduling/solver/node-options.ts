import { LABEL } from '../../model/labels.ts';
import { memo } from '../../model/memo.ts';
import type { Settings } from '../../model/settings.ts';
import type { CostContext } from '../cost/offering-cost.ts';
import { offeringCost, surchargeOf } from '../cost/offering-cost.ts';
import type { NodeFilter } from '../filters/node-filter.ts';
import { chargeOf, type Footprint, type Headroom } from '../snapshot/limits.ts';
import { isTypeKey } from '../snapshot/node-like.ts';
import { minValuesOf, type Offer, poolNameOf } from '../snapshot/offers.ts';
import { type Axes, CPU, dominantShare, fits, type Vector } from '../snapshot/vector.ts';
import { COST } from '../tuning.ts';

/** An offer that is worth buying: no other that the same pods could use is both cheaper and roomier. */
export interface NodeOption {
  readonly offer: Offer;
  /** What a plan may fill, which a pool's minValues can hold below what the offer has. */
  readonly room: Vector;
  /** The price, raised where the claim would be left with few types to choose from. */
  readonly cost: number;
  readonly footprint: Footprint;
  /** Set where minValues can be met only if the node is kept for pods of one node filter. */
  readonly onlyFor?: NodeFilter;
  /** It meets minValues only by mixing values of a type's label that some other pod's rule counts by. */
  readonly mixesTypes?: boolean;
}

export const rankOf = (filter: NodeFilter, { offer, onlyFor, mixesTypes }: NodeOption): number =>
  (onlyFor && onlyFor !== filter) || (mixesTypes && filter.rules.pinsType) ? Infinity : filter.rank(offer);

interface OptionQuery {
  readonly axes: Axes;
  readonly filters: readonly NodeFilter[];
  /** Offers in different domains of these keys are never substitutes. */
  readonly pinnedKeys: readonly string[];
  readonly headroom: Headroom;
  readonly minValuesPolicy: Settings['minValuesPolicy'];
}

/** Splits offers into sets that are alike in all but size and price. */
function substitutes(offers: readonly Offer[], { filters, pinnedKeys }: OptionQuery): Offer[][] {
  const tests: ((offer: Offer) => unknown)[] = [
    (offer) => offer.template,
    (offer) => offer.daemons,
    (offer) => offer.offering.capacityType,
    ...(filters.some(({ rules }) => rules.deviceClaims) ? [(offer: Offer) => offer.devices] : []),
    ...pinnedKeys.map((key) => (offer: Offer) => offer.label(key)),
    ...filters.map((filter) => (offer: Offer) => filter.rank(offer)),
  ];
  return tests.reduce((sets, test) => sets.flatMap((set) => [...Map.groupBy(set, test).values()]), [[...offers]]);
}

/** Takes offers cheapest first. One of limited stock can run out, and a burstable one can cost more, so neither stands in for another. */
function undominated(offers: readonly Offer[], { axes, headroom }: OptionQuery): Offer[] {
  const limits = Object.keys((offers[0] && headroom.left(poolNameOf(offers[0]))) ?? {});
  const kept: Offer[] = [];
  const rivals: { offer: Offer; room: Vector }[] = [];
  for (const offer of offers) {
    const room = axes.ofRoom(offer.room);
    const beats = (other: (typeof rivals)[number]) =>
      fits(room, other.room) && limits.every((limit) => chargeOf(other.offer, limit) <= chargeOf(offer, limit));
    if (rivals.some(beats)) continue;
    kept.push(offer);
    if (offer.offering.remaining === undefined && !offer.type.burst) rivals.unshift({ offer, room });
  }
  return kept;
}

/** The most room that leaves enough of `peers` fitting to meet every minValues. Undefined if too few are left. */
function roomUnderMinValues(offer: Offer, peers: readonly Offer[], axes: Axes): Vector | undefined {
  let room = axes.ofRoom(offer.room);
  for (const { key, minValues = 1 } of minValuesOf(offer)) {
    const sameTerms = (peer: Offer) =>
      key === LABEL.capacityType || peer.offering.capacityType === offer.offering.capacityType;
    const roomiestFirst = peers
      .filter((peer) => sameTerms(peer) && peer.label(key) !== undefined)
      .map((peer) => ({ peer, shortfall: Math.min(dominantShare(room, axes.ofRoom(peer.room)), Number.MAX_VALUE) }))
      .sort((a, b) => a.shortfall - b.shortfall);
    const enough = [...Map.groupBy(roomiestFirst, ({ peer }) => peer.label(key)).values()].slice(0, minValues);
    if (enough.length < minValues) return undefined;
    const rooms = enough.flatMap(([best]) => (best ? [axes.ofRoom(best.peer.room)] : []));
    room = room.map((amount, axis) => Math.min(amount, ...rooms.map((each) => each[axis] ?? 0)));
  }
  return room;
}

/** A claim counts against limits as its largest choice, so the cheapest types that meet minValues are set aside with it. */
function footprintUnderMinValues(offer: Offer, room: Vector, peers: readonly Offer[], axes: Axes): Footprint {
  const fitting = peers.filter((peer) => fits(room, axes.ofRoom(peer.room)));
  const types = minValuesOf(offer).flatMap(({ key, minValues }) =>
    [...Map.groupBy([offer, ...fitting], (peer) => peer.label(key))]
      .filter(([value]) => value !== undefined)
      .slice(0, minValues)
      .map(([, [cheapest]]) => cheapest?.type),
  );
  return { pool: poolNameOf(offer), choices: [offer, ...fitting.filter(({ type }) => types.includes(type))] };
}

function underMinValues(
  plain: NodeOption,
  context: CostContext,
  offers: readonly Offer[],
  query: OptionQuery,
): NodeOption[] {
  const { offer } = plain;
  const keys = query.pinnedKeys.filter((key) => !plain.mixesTypes || !isTypeKey(key));
  const alike = offers.filter(
    (peer) => peer.template === offer.template && keys.every((key) => peer.label(key) === offer.label(key)),
  );
  const sharedBy = (filters: readonly NodeFilter[], onlyFor?: NodeFilter): NodeOption[] => {
    const peers = alike.filter((peer) => filters.every((filter) => filter.rank(peer) <= filter.rank(offer)));
    const room = roomUnderMinValues(offer, peers, query.axes)?.map((amount, axis) =>
      Math.min(amount, plain.room[axis] ?? 0),
    );
    if (!room) return [];
    const isLimited = query.headroom.left(poolNameOf(offer)) !== undefined;
    const footprint = isLimited ? footprintUnderMinValues(offer, room, peers, query.axes) : plain.footprint;
    return [{ ...plain, room, footprint, onlyFor }];
  };
  const users = query.filters.filter((filter) => filter.admits(offer));
  const shared = sharedBy(users);
  const isWhole = shared.some(({ room }) => fits(plain.room, room));
  if (isWhole && !query.headroom.left(poolNameOf(offer))) return shared;
  const kept = users.length > 1 ? users.flatMap((filter) => sharedBy([filter], filter)) : [];
  const cost = offeringCost(offer.offering, { ...context, missesMinValues: true });
  const relaxed = query.minValuesPolicy === 'BestEffort' ? [{ ...plain, cost }] : [];
  return [...shared, ...kept, ...relaxed];
}

function costContextOf(offer: Offer, alike: readonly Offer[], axes: Axes): CostContext {
  // Counting takes time, and no term asks it of any other capacity type.
  if (offer.offering.capacityType !== 'spot') return { hasFewTypes: false };
  const room = axes.ofRoom(offer.room);
  const types = new Set<Offer['type']>();
  // The dearest are the roomiest, so from that end enough are soon found.
  const isWide = alike.findLast(
    (peer) => fits(room, axes.ofRoom(peer.room)) && types.add(peer.type).size >= COST.wideSpotTypes,
  );
  return { hasFewTypes: !isWide };
}

/** How far a plan may fill an offer. A burstable type costs more the more CPU is used, so it comes in steps. */
function fillsOf({ type, room: free, daemonRequests }: Offer, axes: Axes): { room: Vector; surcharge: number }[] {
  const room = axes.ofRoom(free);
  if (!type.burst) return [{ room, surcharge: 0 }];
  const [daemons, most] = [daemonRequests.cpu ?? 0, room[CPU] ?? 0];
  const least = Math.min(most, Math.max(0, type.burst.baselineCpu - daemons));
  return [...new Set(COST.burstSteps.map((step) => Math.floor(least + step * (most - least))))].map((cpu) => ({
    room: room.with(CPU, cpu),
    surcharge: surchargeOf(type, cpu + daemons),
  }));
}

/** Cheapest first. Each template's `offers` come cheapest first. */
export function nodeOptionsOf(offers: readonly Offer[], query: OptionQuery): NodeOption[] {
  const usable = offers.filter((offer) => query.filters.some((filter) => filter.admits(offer)));
  const hasMinValues = new Map<Offer['template'], boolean>();
  return substitutes(usable, query)
    .flatMap((alike) =>
      undominated(alike, query).flatMap((offer) => {
        const context = costContextOf(offer, alike, query.axes);
        const footprint = { pool: poolNameOf(offer), choices: [offer] };
        return fillsOf(offer, query.axes).flatMap(({ room, surcharge }) => {
          const charged = { ...context, surcharge };
          const plain: NodeOption = {
            offer,
            room,
            cost: offeringCost(offer.offering, charged),
            footprint,
            onlyFor: undefined,
          };
          if (!memo(hasMinValues, offer.template, () => minValuesOf(offer).length > 0)) return plain;
          const variants = query.pinnedKeys.some(isTypeKey) ? [plain, { ...plain, mixesTypes: true }] : [plain];
          return variants.flatMap((each) => underMinValues(each, charged, usable, query));
        });
      }),
    )
    .sort((a, b) => a.cost - b.cost);
}
