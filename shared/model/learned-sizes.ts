import { z } from 'zod';
import type { NodeClaim } from './api/node-claim.ts';
import { EPHEMERAL_STORAGE } from './capacity/disk.ts';
import type { ClusterView } from './cluster-view.ts';
import { typeNameOf } from './labels.ts';
import {
  type AcceptedTraits,
  type ClassOffer,
  classKeyOf,
  type InstanceType,
  type Market,
  typesByName,
} from './market.ts';
import { memo } from './memo.ts';
import type { Node } from './node.ts';
import { traitsOf } from './records/claims.ts';
import type { Resources } from './resources.ts';
import { isHugePages } from './resources.ts';

const BASIC = ['cpu', 'memory', 'ephemeral-storage', 'pods'];

/** Plugins report devices late, so a count of zero teaches nothing. A shared or partitioned GPU shows as several. */
const isLearnable = (name: string): boolean =>
  BASIC.includes(name) || isHugePages(name) || /^(nvidia\.com|amd\.com)\//.test(name);

/** Traits that say where a machine is, and nothing of its size. */
const OF_PLACE = new Set([
  'SubnetDrift',
  'SecurityGroupDrift',
  'CapacityReservationDrift',
  'PlacementGroupDrift',
  'ClusterCADrift',
]);
const OF_IMAGE = 'AMIDrift';

const amounts = z.record(z.string(), z.number());
const learnedSize = z.object({
  /** The configuration that it was seen under. It means nothing under another. */
  setup: z.string(),
  /** A new image changes a size but little, so the figure holds until a node with that image reports. */
  image: z.string(),
  capacity: amounts,
  allocatable: amounts,
});
type LearnedSize = z.infer<typeof learnedSize>;

/** What real nodes of one class have reported, by instance type. */
export const learnedSizes = z.record(z.string(), learnedSize);
export type LearnedSizes = Readonly<z.infer<typeof learnedSizes>>;

const acceptsOf = (offer: ClassOffer, type: InstanceType): AcceptedTraits => ({ ...offer.accepts, ...type.accepts });

const setupOf = (accepts: AcceptedTraits): string =>
  Object.entries(accepts)
    .filter(([reason]) => !OF_PLACE.has(reason) && reason !== OF_IMAGE)
    .map(([, [current]]) => current)
    .sort()
    .join(' ');

const isCurrent = (claim: NodeClaim, accepts: AcceptedTraits): boolean =>
  Object.entries(traitsOf(claim) ?? {}).every(
    ([reason, has]) => OF_PLACE.has(reason) || (accepts[reason]?.includes(has) ?? true),
  );

function least(seen: Resources, before: Resources = {}): Resources {
  const amountOf = (name: string) => Math.min(seen[name] || Infinity, before[name] ?? Infinity);
  const names = Object.keys({ ...before, ...seen }).filter(isLearnable);
  return Object.fromEntries(names.map((name) => [name, amountOf(name)] as const).filter(([, n]) => n < Infinity));
}

type Basis = Pick<LearnedSize, 'setup' | 'image'>;

const basisOf = (accepts: AcceptedTraits): Basis => ({ setup: setupOf(accepts), image: accepts[OF_IMAGE]?.[0] ?? '' });

function withNode(before: LearnedSize | undefined, node: Node, basis: Basis): LearnedSize {
  const kept = before?.setup === basis.setup && before.image === basis.image ? before : undefined;
  const teaches = (name: string) => (node.allocatable[name] || Infinity) < (kept?.allocatable[name] ?? Infinity);
  if (kept && !Object.keys(node.allocatable).filter(isLearnable).some(teaches)) return kept;
  const allocatable = least(node.allocatable, kept?.allocatable);
  return { ...basis, capacity: least(node.capacity, kept?.capacity), allocatable };
}

/**
 * Adds to `known` the smallest size among the nodes that run their class as it is now.
 * A class about which nothing is new keeps the same object.
 */
export function learnedFrom(
  view: ClusterView,
  market: Market,
  known: ReadonlyMap<string, LearnedSizes>,
): Map<string, LearnedSizes> {
  const learned = new Map(known);
  if (view.nodes.length === 0) return learned;
  const nodes = new Map(view.nodes.map((node) => [node.providerId, node]));
  const types = typesByName(market);
  const bases = new Map<string, Basis>();
  for (const claim of view.claims) {
    const node = claim.status.providerID ? nodes.get(claim.status.providerID) : undefined;
    const key = classKeyOf(claim);
    const offer = market.get(key);
    const type = types.get(key)?.get(typeNameOf(claim.metadata.labels));
    if (!node?.allocatable.memory || !offer || offer.notReady || !type) continue;
    const basis = memo(bases, `${key} ${type.name}`, () => basisOf(acceptsOf(offer, type)));
    const before = learned.get(key)?.[type.name];
    const after = withNode(before, node, basis);
    if (after === before || !isCurrent(claim, acceptsOf(offer, type))) continue;
    learned.set(key, { ...learned.get(key), [type.name]: after });
  }
  return learned;
}

/** A node with fewer devices than its type has is a fault, not a smaller size. */
function laidOver(estimate: Resources, seen: Resources): Resources {
  const believed = Object.entries(seen).filter(
    ([name, amount]) => BASIC.includes(name) || amount > (estimate[name] ?? 0),
  );
  return { ...estimate, ...Object.fromEntries(believed) };
}

/** Puts what nodes have reported in place of the estimates. */
export function withLearned(offer: ClassOffer, sizes: LearnedSizes | undefined): ClassOffer {
  if (!sizes) return offer;
  const types = offer.types.map((type) => {
    const size = sizes[type.name];
    if (!size || size.setup !== setupOf(acceptsOf(offer, type))) return type;
    // One node's disk says nothing of the next one's, where each is sized for its pods.
    const learned = (estimate: Resources, seen: Resources): Resources => ({
      ...laidOver(estimate, seen),
      ...(type.disk?.pricePerGib !== undefined && { [EPHEMERAL_STORAGE]: estimate[EPHEMERAL_STORAGE] ?? 0 }),
    });
    return {
      ...type,
      capacity: learned(type.capacity, size.capacity),
      allocatable: learned(type.allocatable, size.allocatable),
    };
  });
  return { ...offer, types };
}
