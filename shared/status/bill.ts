import type { NodeClaim } from '../model/api/node-claim.ts';
import { grownDiskPriceOf } from '../model/capacity/disk.ts';
import type { ClusterView } from '../model/cluster-view.ts';
import { LABEL, type Labels, typeNameOf } from '../model/labels.ts';
import { classKeyOf, type InstanceType, type Market, typesByName } from '../model/market.ts';
import { toResources } from '../model/resources.ts';
import { classKindOf } from '../providers/registry.ts';
import { boughtIn, boughtSoFar, type PaidBill, pricingOf } from '../scheduling/cost/margin.ts';
import { listPriceOf, offeringOf } from '../scheduling/cost/offering-cost.ts';
import type { Launch } from '../scheduling/schedule.ts';
import { NODE_GROUP_CAPACITY_TYPE } from '../scheduling/snapshot/custom-labels.ts';

export interface BilledNode {
  /** Its claim's, until it has a Node. */
  readonly name: string;
  readonly labels: Labels;
  /** It has a claim that Joiner serves. */
  readonly managed: boolean;
  /** Absent when its price is not known, which is not the same as free. */
  readonly pricePerHour?: number;
}

/** Summed prices, without floating point's dust. */
export const totalOf = (priced: readonly { readonly pricePerHour?: number }[]): number =>
  Math.round(priced.reduce((sum, { pricePerHour = 0 }) => sum + pricePerHour, 0) * 1e6) / 1e6;

export interface Bill {
  readonly nodes: number;
  /** Of the nodes that have a price. */
  readonly pricePerHour: number;
  readonly unpriced: readonly string[];
  /** Set where anything is committed. `pricePerHour` is then what is paid, and this has the list price of the claims. */
  readonly commitments?: PaidBill;
}

export const summed = (nodes: readonly BilledNode[]): Bill => ({
  nodes: nodes.length,
  pricePerHour: totalOf(nodes),
  unpriced: nodes.filter(({ pricePerHour }) => pricePerHour === undefined).map(({ name }) => name),
});

/** How each way of running nodes on EC2 marks a spot instance. */
const SPOT_LABELS = [NODE_GROUP_CAPACITY_TYPE, 'node.kubernetes.io/lifecycle', 'lifecycle'];

export function capacityTypeOf(labels: Labels): string {
  const spot =
    'node-role.kubernetes.io/spot-worker' in labels || SPOT_LABELS.some((key) => /spot/i.test(labels[key] ?? ''));
  return labels[LABEL.capacityType] ?? (spot ? 'spot' : 'on-demand');
}

/** Every node and launched claim with its price, whoever made it. */
export function billOf({ nodes, claims }: ClusterView, market: Market): BilledNode[] {
  const typesByClass = typesByName(market);

  function billed(name: string, labels: Labels, claim?: NodeClaim): BilledNode {
    const typeName = typeNameOf(labels) || (labels['beta.kubernetes.io/instance-type'] ?? '');
    const own = claim && typesByClass.get(classKeyOf(claim));
    // Any class's list price will do for a node that no class of Joiner's launched.
    const type: InstanceType | undefined = [own, ...typesByClass.values()]
      .find((types) => types?.has(typeName))
      ?.get(typeName);
    const offering = type && offeringOf(type, labels, capacityTypeOf(labels));
    const grown = type?.disk && claim ? grownDiskPriceOf(type, toResources(claim.spec.resources?.requests)) : 0;
    const pricePerHour = offering && listPriceOf(offering) + grown;
    return { name, labels, managed: claim !== undefined, pricePerHour: pricePerHour || undefined };
  }

  const launched = claims.filter(({ spec, status }) => status.providerID && classKindOf(spec.nodeClassRef));
  const claimOf = new Map(launched.map((claim) => [claim.status.providerID, claim]));
  const registered = new Set(nodes.map(({ providerId }) => providerId));
  return [
    ...nodes.map(({ name, labels, providerId }) => {
      const claim = claimOf.get(providerId);
      const own = claim?.metadata.labels;
      // Merging thousands of label sets is slow, and a claim that knows its zone has all that a bill reads.
      return billed(
        name,
        own?.[LABEL.zone] && own[LABEL.instanceType] && own[LABEL.capacityType] ? own : { ...labels, ...own },
        claim,
      );
    }),
    ...launched
      .filter(({ status }) => !registered.has(status.providerID))
      .map((claim) => billed(claim.metadata.name, claim.metadata.labels, claim)),
  ];
}

/** What the claims and these launches cost with the account's commitments. Undefined where it has none. */
export function paidBillOf(view: ClusterView, market: Market, launches: readonly Launch[] = []): PaidBill | undefined {
  const bill = pricingOf(market)?.billOf([...boughtSoFar(view), ...boughtIn(view, launches)]);
  const exact = (pricePerHour: number) => totalOf([{ pricePerHour }]);
  return (
    bill && {
      listPerHour: exact(bill.listPerHour),
      paidPerHour: exact(bill.paidPerHour),
      unusedPerHour: exact(bill.unusedPerHour),
    }
  );
}
