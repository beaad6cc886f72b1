import { findByName } from '../../model/api/metadata.ts';
import type { NodeClaim } from '../../model/api/node-claim.ts';
import type { NodePool } from '../../model/api/node-pool.ts';
import { LABEL } from '../../model/labels.ts';
import type { Market, Offering } from '../../model/market.ts';
import { memo } from '../../model/memo.ts';
import { minBy } from '../../model/ranking.ts';
import { isDeleting } from '../../model/records/claims.ts';
import { formatQuantity, type Resources, toResources } from '../../model/resources.ts';
import { uncommittedPriceOf } from '../cost/offering-cost.ts';
import type { Launch, Refusal } from '../schedule.ts';
import { choicesAllowed, choicesOfClaim, isLaunched, type TypeOffering } from './claim-choices.ts';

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

/** How much of one limit a machine uses. */
export function chargeOf({ type, offering }: TypeOffering, limit: string): number {
  if (limit === 'nodes') return 1;
  return limit === MAX_PRICE_PER_HOUR ? uncommittedPriceOf(offering) : (type.capacity[limit] ?? 0);
}

/** What a node or claim counts as against its pool's limits. */
export interface Footprint {
  readonly pool: string;
  /** Until it has launched, it counts as the largest of these. */
  readonly choices: readonly TypeOffering[];
  /** Once it is known. */
  readonly capacity?: Resources;
}

export function amountOf({ choices, capacity }: Footprint, limit: string): number {
  if (limit === 'nodes') return 1;
  if (capacity && limit !== MAX_PRICE_PER_HOUR) return capacity[limit] ?? 0;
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

/** What each pool may still buy. */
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

  static of(pools: readonly NodePool[]): Headroom {
    const limits = pools.map((pool) => [pool.metadata.name, limitsOf(pool)] as const);
    return new Headroom(new Map(limits.filter(([, each]) => Object.keys(each).length > 0)));
  }

  fork(): Headroom {
    return new Headroom(this.#limits, new Map(this.#left), new Map(this.#drawn));
  }

  get hasLimits(): boolean {
    return this.#limits.size > 0;
  }

  /** By limit. Undefined for a pool that has none. */
  left(pool: string): Resources | undefined {
    return this.#left.get(pool);
  }

  inStock(offering: Offering): boolean {
    return offering.remaining === undefined || offering.remaining > (this.#drawn.get(offering) ?? 0);
  }

  /** A `count` of -1 gives it back. */
  charge(footprint: Footprint, count = 1): void {
    const stock = stockDrawnBy(footprint);
    if (stock) this.#drawn.set(stock, (this.#drawn.get(stock) ?? 0) + count);
    const before = this.#left.get(footprint.pool);
    if (!before) return;
    const after = Object.entries(before).map(([limit, left]) => [limit, left - count * amountOf(footprint, limit)]);
    this.#left.set(footprint.pool, Object.fromEntries(after));
  }

  /** The first limit that `footprint` would pass, once `freed` has been given back. */
  limitPassedBy(footprint: Footprint, freed?: Footprint): string | undefined {
    const left = this.#left.get(footprint.pool);
    for (const limit in left) {
      const amount = amountOf(footprint, limit);
      const refund = freed?.pool === footprint.pool ? amountOf(freed, limit) : 0;
      if (amount > 0 && amount - refund > (left[limit] ?? 0) + ROUNDING) return limit;
    }
    return undefined;
  }

  refusalOf(footprint: Footprint): Refusal | undefined {
    const limit = this.limitPassedBy(footprint);
    if (limit === undefined) return undefined;
    const most = this.#limits.get(footprint.pool)?.[limit] ?? 0;
    const used = most - (this.#left.get(footprint.pool)?.[limit] ?? 0);
    const isPrice = limit === MAX_PRICE_PER_HOUR;
    const show = (amount: number) => (isPrice ? `$${Number(amount.toFixed(4))}` : formatQuantity(limit, amount));
    const rule = isPrice ? `${limit} of ${show(most)}` : `limit of ${show(most)} ${limit}`;
    return {
      code: isPrice ? 'PriceCapReached' : 'LimitReached',
      reason: `NodePool ${footprint.pool} has used or planned ${show(used)} of its ${rule}, and this needs ${show(amountOf(footprint, limit))} more.`,
    };
  }
}

export interface LimitCheck {
  readonly allowed: readonly Launch[];
  readonly refused: readonly (Refusal & { readonly launch: Launch })[];
}

/** The last check before claims are created, against claims that were listed under the capacity lease. */
export function withinLimits(
  launches: readonly Launch[],
  { pools, claims }: { readonly pools: readonly NodePool[]; readonly claims: readonly NodeClaim[] },
  market: Market,
  leavingClaims: readonly string[] = [],
): LimitCheck {
  const headroom = Headroom.of(pools);
  // Each footprint before launch takes a walk over the market, and most of a large scale-up's are alike.
  const alike = new Map<string, Footprint>();
  const ofClaim = (claim: NodeClaim): Footprint => {
    const find = () => footprintOfClaim(market, claim);
    return isLaunched(claim) ? find() : memo(alike, JSON.stringify([claim.metadata.labels, claim.spec]), find);
  };
  const ofLaunch = (pool: NodePool, launch: Launch): Footprint =>
    memo(alike, JSON.stringify([launch.nodePool, launch.requirements]), () => footprintOfLaunch(market, pool, launch));

  for (const claim of claims) {
    const isLimited = headroom.left(claim.metadata.labels[LABEL.nodePool] ?? '') !== undefined;
    const isGoing = isDeleting(claim) || leavingClaims.includes(claim.metadata.name);
    if (isLimited && !isGoing) headroom.charge(ofClaim(claim));
  }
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
