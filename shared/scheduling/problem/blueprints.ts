import { groupBy } from '../../model/group-by.ts';
import { LABEL } from '../../model/labels.ts';
import { memo } from '../../model/memo.ts';
import type { Requirement } from '../../model/requirements.ts';
import type { Settings } from '../../model/settings.ts';
import { type Offer, poolNameOf } from '../cluster/offers.ts';
import type { Reach } from '../cluster/reach.ts';
import { type Allowance, chargeOf, type Footprint } from '../limits.ts';
import { type Axes, dominantShare, fits, type Vector } from './vector.ts';

/** An offer that is worth buying: no other that the same pods could use is both cheaper and roomier. */
export interface Blueprint {
  readonly offer: Offer;
  /** What a plan may fill, which a pool's minValues can hold below what the offer has. */
  readonly room: Vector;
  /** The price, raised where the claim would be left with few types to choose from. */
  readonly cost: number;
  readonly footprint: Footprint;
  /** Set where minValues can be met only if the node is kept for pods of one reach. */
  readonly onlyFor?: Reach;
}

export const rankOf = (reach: Reach, { offer, onlyFor }: Blueprint): number =>
  onlyFor && onlyFor !== reach ? Number.POSITIVE_INFINITY : reach.rank(offer);

interface Question {
  readonly axes: Axes;
  readonly reaches: readonly Reach[];
  /** Offers in different domains of these keys are never substitutes. */
  readonly pinnedKeys: readonly string[];
  readonly allowance: Allowance;
  readonly minValuesPolicy: Settings['minValuesPolicy'];
}

/** A spot claim with fewer types than this is interrupted more, and has to save a good deal to be chosen. */
const WIDE_SPOT_TYPES = 10;
const NARROW_SPOT_PENALTY = 1.15;
/** Under the BestEffort policy, what it takes to pass over a pool's minValues. */
const MIN_VALUES_PENALTY = 4;

/** Splits offers into sets that are alike in all but size and price. */
function substitutes(offers: readonly Offer[], { reaches, pinnedKeys }: Question): Offer[][] {
  const tests: ((offer: Offer) => unknown)[] = [
    (offer) => offer.template,
    (offer) => offer.daemons,
    (offer) => offer.offering.capacityType,
    ...pinnedKeys.map((key) => (offer: Offer) => offer.label(key)),
    ...reaches.map((reach) => (offer: Offer) => reach.rank(offer)),
  ];
  return tests.reduce((sets, test) => sets.flatMap((set) => [...groupBy(set, test).values()]), [[...offers]]);
}

/** Takes offers cheapest first. One of limited stock can run out, so it stands in for no other. */
function undominated(offers: readonly Offer[], { axes, allowance }: Question): Offer[] {
  const limits = Object.keys((offers[0] && allowance.left(poolNameOf(offers[0]))) ?? {});
  const kept: Offer[] = [];
  const rivals: { offer: Offer; room: Vector }[] = [];
  for (const offer of offers) {
    const room = axes.ofRoom(offer.room);
    const beats = (other: (typeof rivals)[number]) =>
      fits(room, other.room) && limits.every((limit) => chargeOf(other.offer, limit) <= chargeOf(offer, limit));
    if (rivals.some(beats)) continue;
    kept.push(offer);
    if (offer.offering.remaining === undefined) rivals.unshift({ offer, room });
  }
  return kept;
}

export const minValuesOf = ({ template }: Offer): Requirement[] =>
  template.pool.spec.template.spec.requirements.filter(({ minValues = 1 }) => minValues > 1);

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
    const enough = [...groupBy(roomiestFirst, ({ peer }) => peer.label(key)).values()].slice(0, minValues);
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
    [...groupBy([offer, ...fitting], (peer) => peer.label(key))]
      .filter(([value]) => value !== undefined)
      .slice(0, minValues)
      .map(([, [cheapest]]) => cheapest?.type),
  );
  return { pool: poolNameOf(offer), choices: [offer, ...fitting.filter(({ type }) => types.includes(type))] };
}

function underMinValues(plain: Blueprint, offers: readonly Offer[], question: Question): Blueprint[] {
  const { offer } = plain;
  const alike = offers.filter(
    (peer) =>
      peer.template === offer.template && question.pinnedKeys.every((key) => peer.label(key) === offer.label(key)),
  );
  const sharedBy = (reaches: readonly Reach[], onlyFor?: Reach): Blueprint[] => {
    const peers = alike.filter((peer) => reaches.every((reach) => reach.rank(peer) <= reach.rank(offer)));
    const room = roomUnderMinValues(offer, peers, question.axes);
    if (!room) return [];
    const isLimited = question.allowance.left(poolNameOf(offer)) !== undefined;
    const footprint = isLimited ? footprintUnderMinValues(offer, room, peers, question.axes) : plain.footprint;
    return [{ ...plain, room, footprint, onlyFor }];
  };
  const users = question.reaches.filter((reach) => reach.admits(offer));
  const shared = sharedBy(users);
  const isWhole = shared.some(({ room }) => fits(plain.room, room));
  if (isWhole && !question.allowance.left(poolNameOf(offer))) return shared;
  const kept = users.length > 1 ? users.flatMap((reach) => sharedBy([reach], reach)) : [];
  const relaxed =
    question.minValuesPolicy === 'BestEffort' ? [{ ...plain, cost: plain.cost * MIN_VALUES_PENALTY }] : [];
  return [...shared, ...kept, ...relaxed];
}

function costOf(offer: Offer, alike: readonly Offer[], axes: Axes): number {
  const { pricePerHour, capacityType } = offer.offering;
  if (capacityType !== 'spot') return pricePerHour;
  const room = axes.ofRoom(offer.room);
  const types = new Set<Offer['type']>();
  // The dearest are the roomiest, so from that end enough are soon found.
  const isWide = alike.findLast(
    (peer) => fits(room, axes.ofRoom(peer.room)) && types.add(peer.type).size >= WIDE_SPOT_TYPES,
  );
  return isWide ? pricePerHour : pricePerHour * NARROW_SPOT_PENALTY;
}

/** Cheapest first. Each template's `offers` come cheapest first. */
export function blueprintsOf(offers: readonly Offer[], question: Question): Blueprint[] {
  const usable = offers.filter((offer) => question.reaches.some((reach) => reach.admits(offer)));
  const hasMinValues = new Map<Offer['template'], boolean>();
  return substitutes(usable, question)
    .flatMap((alike) =>
      undominated(alike, question).flatMap((offer) => {
        const plain: Blueprint = {
          offer,
          room: question.axes.ofRoom(offer.room),
          cost: costOf(offer, alike, question.axes),
          footprint: { pool: poolNameOf(offer), choices: [offer] },
          onlyFor: undefined,
        };
        return memo(hasMinValues, offer.template, () => minValuesOf(offer).length > 0)
          ? underMinValues(plain, usable, question)
          : plain;
      }),
    )
    .sort((a, b) => a.cost - b.cost);
}
