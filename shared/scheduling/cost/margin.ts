import { findByName } from '../../model/api/metadata.ts';
import type { NodeClaim } from '../../model/api/node-claim.ts';
import type { ClusterView } from '../../model/cluster-view.ts';
import {
  type Commitment,
  type Commitments,
  type Coverage,
  coverageOf,
  mergedUsage,
  type Usage,
} from '../../model/commitments.ts';
import { LABEL } from '../../model/labels.ts';
import { type ClassOffer, classKeyOf, type InstanceType, type Market, typesByName } from '../../model/market.ts';
import { memo } from '../../model/memo.ts';
import { sumBy } from '../../model/ranking.ts';
import { isDeleting } from '../../model/records/claims.ts';
import type { Launch } from '../schedule.ts';
import { COST } from '../tuning.ts';
import { listPriceOf, offeringOf } from './offering-cost.ts';

/** A node that is bought, or one that goes. */
export interface Bought {
  /** A `classKey`. */
  readonly nodeClass: string;
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: string;
}

/** A claim that has not launched counts as its first choice, if that can only be on demand. */
export function boughtBy(claim: NodeClaim): Bought {
  const { labels } = claim.metadata;
  const asked = (key: string) =>
    claim.spec.requirements.findLast((each) => each.key === key && each.operator === 'In')?.values ?? [];
  return {
    nodeClass: classKeyOf(claim),
    instanceType: labels[LABEL.instanceType] ?? asked(LABEL.instanceType)[0] ?? '',
    zone: labels[LABEL.zone] ?? asked(LABEL.zone)[0] ?? '',
    capacityType: labels[LABEL.capacityType] ?? asked(LABEL.capacityType).join(),
  };
}

export function boughtIn({ pools }: Pick<ClusterView, 'pools'>, launches: readonly Launch[]): Bought[] {
  return launches.flatMap(({ nodePool, instanceType, zone, capacityType }) => {
    const pool = findByName(pools, nodePool);
    return pool ? { nodeClass: classKeyOf(pool), instanceType, zone, capacityType } : [];
  });
}

/** Spot is never covered, and the commitments that are read are for Linux. */
const isCovered = ({ labels }: InstanceType, capacityType: string): boolean =>
  labels[LABEL.os] !== 'windows' && (capacityType === 'on-demand' || capacityType === 'reserved');

export interface PaidBill {
  readonly listPerHour: number;
  /** With the commitments that other usage does not take. */
  readonly paidPerHour: number;
  /** The part of that which buys nothing. */
  readonly unusedPerHour: number;
}

/** What a set of nodes really costs. Its figures leave out the nodes that have no price. */
export interface Pricing {
  readonly isStale: boolean;
  /** With `hasPrecedence`, the usage that yields is left out. */
  billOf(nodes: readonly Bought[], hasPrecedence?: boolean): PaidBill;
  /** The market in which each offering costs what one more node of it would add to the bill. */
  marketAfter(nodes: readonly Bought[]): Market;
}

/** Undefined where nothing is committed, so that list prices are the whole truth. */
export function pricingOf(market: Market): Pricing | undefined {
  const scopes = new Map(
    [...market.values()].flatMap(({ commitments }) => (commitments ? [[commitments.scope, commitments] as const] : [])),
  );
  if (scopes.size === 0) return undefined;
  const types = typesByName(market);

  function linesOf(nodes: readonly Bought[]) {
    return nodes.flatMap(({ nodeClass, instanceType, zone, capacityType }) => {
      const type = types.get(nodeClass)?.get(instanceType);
      const offering = type && offeringOf(type, { [LABEL.zone]: zone }, capacityType === 'spot' ? 'spot' : 'on-demand');
      if (!type || !offering) return [];
      const scope = isCovered(type, capacityType) ? market.get(nodeClass)?.commitments?.scope : undefined;
      const diskPrice = type.disk?.pricePerHour ?? 0;
      const line = { scope, type: instanceType, zone, count: 1, listPrice: listPriceOf(offering) - diskPrice };
      // No commitment pays for a disk.
      return diskPrice > 0 ? [line, { ...line, scope: undefined, listPrice: diskPrice }] : [line];
    });
  }

  return {
    isStale: [...scopes.values()].some(({ isStale }) => isStale),

    billOf(nodes, hasPrecedence = false) {
      const lines = linesOf(nodes);
      const priceOfAll = (some: readonly Usage[]) => sumBy(some, ({ listPrice }) => listPrice);
      const bill = {
        listPerHour: priceOfAll(lines),
        paidPerHour: priceOfAll(lines.filter(({ scope }) => !scope)),
        unusedPerHour: 0,
      };
      for (const { scope, items, others: all } of scopes.values()) {
        const others = all.filter(({ yields }) => !(yields && hasPrecedence));
        const [without, within] = [
          coverageOf(items, others),
          coverageOf(items, [...others, ...mergedUsage(lines.filter((line) => line.scope === scope))]),
        ];
        const idleIn = ({ used }: Coverage) => sumBy(items, (item) => item.costPerHour * (1 - (used.get(item) ?? 0)));
        bill.paidPerHour += within.onDemand - without.onDemand + idleIn(without);
        bill.unusedPerHour += Math.max(0, idleIn(within));
      }
      return bill;
    },

    marketAfter(nodes) {
      const lines = linesOf(nodes);
      const repriced = (offer: ClassOffer, { scope, items, others }: Commitments): ClassOffer => {
        const running = mergedUsage([...others, ...lines.filter((line) => line.scope === scope)]);
        return { ...offer, types: offer.types.map(marginFinder(items, running)) };
      };
      return new Map(
        [...market].map(([key, offer]) => [key, offer.commitments ? repriced(offer, offer.commitments) : offer]),
      );
    },
  };
}

function marginFinder(items: readonly Commitment[], running: readonly Usage[]): (type: InstanceType) => InstanceType {
  const before = coverageOf(items, running).onDemand;
  const zones = new Set(items.map(({ zone }) => zone));
  return (type) => {
    if (!isCovered(type, 'on-demand') || !items.some(({ rates }) => type.name in rates)) return type;
    const shares = new Map<string, number>();
    const diskPrice = type.disk?.pricePerHour ?? 0;
    const offerings = type.offerings.map((offering) => {
      const listPrice = listPriceOf(offering) - diskPrice;
      if (offering.capacityType !== 'on-demand' || listPrice <= 0) return offering;
      const zone = zones.has(offering.zone) ? offering.zone : '';
      const share = memo(
        shares,
        zone,
        () =>
          (coverageOf(items, [...running, { type: type.name, zone, count: 1, listPrice }]).onDemand - before) /
          listPrice,
      );
      const pricePerHour =
        diskPrice + (offering.pricePerHour - diskPrice) * Math.max(COST.committedFloor, Number(share.toFixed(6)));
      return { ...offering, pricePerHour, listPrice: listPriceOf(offering), uncommittedPrice: offering.pricePerHour };
    });
    return { ...type, offerings };
  };
}

/** The claims that will go on drawing on commitments. */
export const boughtSoFar = ({ claims }: Pick<ClusterView, 'claims'>): Bought[] =>
  claims.filter((claim) => !isDeleting(claim)).map(boughtBy);

export const atTheMargin = (market: Market, view: Pick<ClusterView, 'claims'>): Market =>
  pricingOf(market)?.marketAfter(boughtSoFar(view)) ?? market;
