import { findByName } from '../../model/api/metadata.ts';
import type { NodeClaim } from '../../model/api/node-claim.ts';
import type { NodePool } from '../../model/api/node-pool.ts';
import type { ClusterView } from '../../model/cluster-view.ts';
import { LABEL, type Labels, NEUTRAL_LABEL } from '../../model/labels.ts';
import type { Market, Offering } from '../../model/market.ts';
import { memo } from '../../model/memo.ts';
import type { Node } from '../../model/node.ts';
import { minBy, sumBy } from '../../model/ranking.ts';
import { isDeleting } from '../../model/records/claims.ts';
import { formatQuantity, parseQuantity, type Resources, toResources } from '../../model/resources.ts';
import type { Settings } from '../../model/settings.ts';
import { uncommittedPriceOf } from '../cost/offering-cost.ts';
import type { Launch, Refusal } from '../schedule.ts';
import { choicesAllowed, choicesLabelled, choicesOfClaim, isLaunched, type TypeOffering } from './claim-choices.ts';
import { NODE_GROUP_CAPACITY_TYPE } from './custom-labels.ts';

/** A NodePool annotation: the most that its nodes may cost in an hour, together. */
export const MAX_PRICE_PER_HOUR = 'joiner.sh/max-price-per-hour';

/** Prices are sums of floating-point numbers. */
const ROUNDING = 1e-9;

/** A cap that cannot be read allows nothing: whoever wrote it meant to limit spending. */
export function maxPricePerHourOf({ metadata }: NodePool): number | undefined {
  const text = metadata.annotations[MAX_PRICE_PER_HOUR]?.trim();
  if (text === undefined) return undefined;
  return /^(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) : 0;
}

function limitsOf(pool: NodePool): Resources {
  const cap = maxPricePerHourOf(pool);
  return { ...toResources(pool.spec.limits), ...(cap !== undefined && { [MAX_PRICE_PER_HOUR]: cap }) };
}

/** A limit on GPUs of every make. */
const GPUS = 'gpus';

/** The scope of the limits that hold for all nodes together. No pool can have this name. */
const CLUSTER = '*';

/** For each limit that a cluster can have, its setting. */
const CEILINGS = {
  cpu: 'maxCpu',
  memory: 'maxMemory',
  [GPUS]: 'maxGpus',
  nodes: 'maxNodes',
  [MAX_PRICE_PER_HOUR]: 'maxPricePerHour',
} as const;

function ceilingsOf(settings: Settings): Resources {
  const set = Object.entries(CEILINGS).flatMap(([limit, setting]) => {
    const most = settings[setting];
    if (most === undefined) return [];
    return [[limit, limit === MAX_PRICE_PER_HOUR ? most : parseQuantity(limit, most)]];
  });
  return Object.fromEntries(set);
}

const gpusIn = (capacity: Resources): number =>
  sumBy(Object.keys(capacity), (name) => (/\/(gpu|gaudi)$/.test(name) ? (capacity[name] ?? 0) : 0));

/** How much of one limit a machine uses. */
export function chargeOf({ type, offering }: TypeOffering, limit: string): number {
  if (limit === 'nodes') return 1;
  // A GPU that is shared shows as several in a node's capacity.
  if (limit === GPUS) return Number(type.labels[NEUTRAL_LABEL.gpuCount]) || gpusIn(type.capacity);
  return limit === MAX_PRICE_PER_HOUR ? uncommittedPriceOf(offering) : (type.capacity[limit] ?? 0);
}

/** What a node or claim counts as against its pool's limits and its cluster's. */
export interface Footprint {
  readonly pool: string;
  /** Until it has launched, it counts as the largest of these. */
  readonly choices: readonly TypeOffering[];
  /** Once it is known. */
  readonly capacity?: Resources;
}

export function amountOf({ choices, capacity }: Footprint, limit: string): number {
  if (limit === 'nodes') return 1;
  if (limit === GPUS && choices.length === 0) return gpusIn(capacity ?? {});
  if (capacity && limit !== MAX_PRICE_PER_HOUR && limit !== GPUS) return capacity[limit] ?? 0;
  return choices.reduce((most, choice) => Math.max(most, chargeOf(choice, limit)), 0);
}

/** The offering of limited stock, such as a reservation, that a launch will draw on. */
function stockDrawnBy({ choices, capacity }: Footprint): Offering | undefined {
  const cheapest = capacity ? undefined : minBy(choices, ({ offering }) => offering.pricePerHour)?.offering;
  return cheapest?.remaining === undefined ? undefined : cheapest;
}

export const footprintOfClaim = (market: Market, claim: NodeClaim): Footprint => ({
  pool: claim.metadata.labels[LABEL.nodePool] ?? '',
  choices: choicesOfClaim(market, claim),
  capacity: isLaunched(claim) && claim.status.capacity ? toResources(claim.status.capacity) : undefined,
});

export const footprintOfLaunch = (market: Market, pool: NodePool, launch: Launch): Footprint => ({
  pool: launch.nodePool,
  choices: choicesAllowed(market, pool.spec.template.spec.nodeClassRef, launch.requirements),
});

/** For a node with no claim. Any class that knows its type can price it. */
export function footprintOfNode(market: Market, { labels, capacity }: Node): Footprint {
  const bought = { ...labels, [LABEL.capacityType]: capacityTypeOfNode(labels) };
  const known = [...market.values()].map(({ ref }) => choicesLabelled(market, ref, bought));
  return { pool: labels[LABEL.nodePool] ?? '', capacity, choices: known.find(({ length }) => length > 0) ?? [] };
}

const capacityTypeOfNode = (labels: Labels): string =>
  labels[LABEL.capacityType] ?? (labels[NODE_GROUP_CAPACITY_TYPE] === 'SPOT' ? 'spot' : 'on-demand');

const show = (limit: string, amount: number): string =>
  limit === MAX_PRICE_PER_HOUR ? `$${Number(amount.toFixed(4))}` : formatQuantity(limit, amount);

/** One of the cluster's ceilings, with both amounts as a person would write them. */
export interface CeilingUse {
  readonly setting: string;
  readonly most: string;
  readonly used: string;
}

/** What each pool, and the cluster as a whole, may still buy. */
export class Headroom {
  readonly #limits: ReadonlyMap<string, Resources>;
  readonly #left: Map<string, Resources>;
  readonly #drawn: Map<Offering, number>;

  private constructor(
    limits: ReadonlyMap<string, Resources>,
    left = new Map(limits),
    drawn = new Map<Offering, number>(),
  ) {
    this.#limits = limits;
    this.#left = left;
    this.#drawn = drawn;
  }

  static of(pools: readonly NodePool[], settings: Settings): Headroom {
    const ofPools = pools.map((pool) => [pool.metadata.name, limitsOf(pool)] as const);
    const limits = [...ofPools, [CLUSTER, ceilingsOf(settings)] as const];
    return new Headroom(new Map(limits.filter(([, each]) => Object.keys(each).length > 0)));
  }

  fork(): Headroom {
    return new Headroom(this.#limits, new Map(this.#left), new Map(this.#drawn));
  }

  get hasLimits(): boolean {
    return this.#limits.size > 0;
  }

  get hasCeilings(): boolean {
    return this.#limits.has(CLUSTER);
  }

  get ceilings(): CeilingUse[] {
    return Object.entries(CEILINGS)
      .filter(([limit]) => this.#limits.get(CLUSTER)?.[limit] !== undefined)
      .map(([limit, setting]) => ({ setting, ...this.#useOf(CLUSTER, limit) }));
  }

  /** By limit, the less of what the pool and the cluster have left. Undefined where neither has any limit. */
  left(pool: string): Resources | undefined {
    const [own, shared] = [this.#left.get(pool), this.#left.get(CLUSTER)];
    if (!own || !shared) return own ?? shared;
    const least = Object.entries(shared).map(([limit, left]) => [limit, Math.min(left, own[limit] ?? Infinity)]);
    return { ...own, ...Object.fromEntries(least) };
  }

  inStock(offering: Offering): boolean {
    return offering.remaining === undefined || offering.remaining > (this.#drawn.get(offering) ?? 0);
  }

  /** A `count` of -1 gives it back. */
  charge(footprint: Footprint, count = 1): void {
    const stock = stockDrawnBy(footprint);
    if (stock) this.#drawn.set(stock, (this.#drawn.get(stock) ?? 0) + count);
    for (const scope of [footprint.pool, CLUSTER]) {
      const before = this.#left.get(scope);
      if (!before) continue;
      const after = Object.entries(before).map(([limit, left]) => [limit, left - count * amountOf(footprint, limit)]);
      this.#left.set(scope, Object.fromEntries(after));
    }
  }

  /** The first limit that `footprint` would pass, once `freed` has been given back. */
  limitPassedBy(footprint: Footprint, freed?: Footprint): string | undefined {
    const freedInPool = freed?.pool === footprint.pool ? freed : undefined;
    return this.#passedIn(footprint.pool, footprint, freedInPool) ?? this.#passedIn(CLUSTER, footprint, freed);
  }

  refusalOf(footprint: Footprint): Refusal | undefined {
    const limit = this.limitPassedBy(footprint);
    if (limit === undefined) return undefined;
    const needs = `and this needs ${show(limit, amountOf(footprint, limit))} more.`;
    if (this.#passedIn(footprint.pool, footprint) === undefined) {
      const { used, most } = this.#useOf(CLUSTER, limit);
      const [, setting] = Object.entries(CEILINGS).find(([name]) => name === limit) ?? [];
      return {
        code: 'CeilingReached',
        reason: `The cluster has used or planned ${used} of its ${setting} of ${most}, ${needs}`,
      };
    }
    const { used, most } = this.#useOf(footprint.pool, limit);
    const isPrice = limit === MAX_PRICE_PER_HOUR;
    const rule = isPrice ? `${limit} of ${most}` : `limit of ${most} ${limit}`;
    return {
      code: isPrice ? 'PriceCapReached' : 'LimitReached',
      reason: `NodePool ${footprint.pool} has used or planned ${used} of its ${rule}, ${needs}`,
    };
  }

  #passedIn(scope: string, footprint: Footprint, freed?: Footprint): string | undefined {
    const left = this.#left.get(scope);
    for (const limit in left) {
      const amount = amountOf(footprint, limit);
      const refund = freed ? amountOf(freed, limit) : 0;
      if (amount > 0 && amount - refund > (left[limit] ?? 0) + ROUNDING) return limit;
    }
    return undefined;
  }

  #useOf(scope: string, limit: string): Omit<CeilingUse, 'setting'> {
    const most = this.#limits.get(scope)?.[limit] ?? 0;
    return { most: show(limit, most), used: show(limit, most - (this.#left.get(scope)?.[limit] ?? 0)) };
  }
}

export interface LimitCheck {
  readonly allowed: readonly Launch[];
  readonly refused: readonly (Refusal & { readonly launch: Launch })[];
}

type Counted = Pick<ClusterView, 'pools' | 'claims' | 'nodes'>;

/** What is left once the claims that stay are counted, and under a ceiling, the nodes that have no claim. */
export function headroomOf(
  { pools, claims, nodes }: Counted,
  market: Market,
  settings: Settings,
  leavingClaims: readonly string[] = [],
): Headroom {
  const headroom = Headroom.of(pools, settings);
  // Each footprint before launch takes a walk over the market, and most of a large scale-up's are alike.
  const alike = new Map<string, Footprint>();
  const ofClaim = (claim: NodeClaim): Footprint => {
    const find = () => footprintOfClaim(market, claim);
    return isLaunched(claim) ? find() : memo(alike, JSON.stringify([claim.metadata.labels, claim.spec]), find);
  };
  for (const claim of claims) {
    const isLimited = headroom.left(claim.metadata.labels[LABEL.nodePool] ?? '') !== undefined;
    const isGoing = isDeleting(claim) || leavingClaims.includes(claim.metadata.name);
    if (isLimited && !isGoing) headroom.charge(ofClaim(claim));
  }
  const claimed = new Set(claims.flatMap(({ status }) => status.providerID ?? []));
  for (const node of headroom.hasCeilings ? nodes : []) {
    if (node.deletedAt === undefined && !claimed.has(node.providerId ?? ''))
      headroom.charge(footprintOfNode(market, node));
  }
  return headroom;
}

/** The last check before claims are created, with the headroom of claims that were listed under the capacity lease. */
export function withinLimits(
  launches: readonly Launch[],
  pools: readonly NodePool[],
  market: Market,
  headroom: Headroom,
): LimitCheck {
  const alike = new Map<string, Footprint>();
  const ofLaunch = (pool: NodePool, launch: Launch): Footprint =>
    memo(alike, JSON.stringify([launch.nodePool, launch.requirements]), () => footprintOfLaunch(market, pool, launch));
  const check = { allowed: [] as Launch[], refused: [] as LimitCheck['refused'][number][] };
  for (const launch of launches) {
    const pool = findByName(pools, launch.nodePool);
    const footprint = pool && headroom.left(launch.nodePool) && ofLaunch(pool, launch);
    const refusal: Refusal | undefined = pool
      ? footprint && headroom.refusalOf(footprint)
      : { code: 'NoNodePool', reason: `NodePool ${launch.nodePool} no longer exists.` };
    if (refusal) check.refused.push({ launch, ...refusal });
    else check.allowed.push(launch);
    if (footprint && !refusal) headroom.charge(footprint);
  }
  return check;
}
