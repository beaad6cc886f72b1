import { KEPT_CODES, type KeptCode } from '../../../functions/disrupt/decide/kept.ts';
import type { NodeClaim } from '../../../shared/model/api/node-claim.ts';
import type { NodePool } from '../../../shared/model/api/node-pool.ts';
import type { ClusterView } from '../../../shared/model/cluster-view.ts';
import { withConditions } from '../../../shared/model/conditions.ts';
import { LABEL } from '../../../shared/model/labels.ts';
import type { Market } from '../../../shared/model/market.ts';
import type { Node } from '../../../shared/model/node.ts';
import { toResourceList } from '../../../shared/model/resources.ts';
import { toTimestamp } from '../../../shared/model/time.ts';
import { classKindOf } from '../../../shared/providers/registry.ts';
import {
  type Bill,
  type BilledNode,
  billOf,
  capacityTypeOf,
  paidBillOf,
  summed,
  totalOf,
} from '../../../shared/status/bill.ts';
import { type LookAhead, type LookAheadOptions, lookAhead } from './look-ahead.ts';
import { STARTED } from './new-nodes.ts';

export interface SettledBill extends Bill {
  /** Below zero when the nodes for waiting pods cost more than the moves save. */
  readonly savingPerHour: number;
  readonly moves: number;
  readonly evictions: number;
  /** False if nodes were still moving when the look ahead ended. */
  readonly atRest: boolean;
}

/** The nodes that stay for one cause. */
export interface SavingBlocker {
  readonly code: KeptCode;
  readonly nodes: readonly string[];
  readonly pricePerHour: number;
  /** The first node's. */
  readonly reason: string;
  readonly fix: string;
}

export interface Savings {
  readonly today: Bill;
  /** Once waiting pods have nodes and every move has been made. */
  readonly after: SettledBill;
  /** The same, had the nodes that something else scales been given to a pool. */
  readonly ifAllManaged?: SettledBill;
  /** Dearest first. */
  readonly blockers: readonly SavingBlocker[];
}

export function wholeBill(view: ClusterView, market: Market): Bill {
  const [bill, commitments] = [summed(billOf(view, market)), paidBillOf(view, market)];
  if (!commitments) return bill;
  return {
    ...bill,
    commitments,
    pricePerHour: totalOf([bill, { pricePerHour: commitments.paidPerHour - commitments.listPerHour }]),
  };
}

function settled(today: Bill, { view, moves, atRest }: LookAhead, market: Market): SettledBill {
  const bill = wholeBill(view, market);
  const savingPerHour = totalOf([today, { pricePerHour: -bill.pricePerHour }]);
  const evictions = moves.reduce((sum, move) => sum + move.evictions, 0);
  return { ...bill, savingPerHour, moves: moves.length, evictions, atRest };
}

function blockersOf({ view, kept }: LookAhead, market: Market): SavingBlocker[] {
  const prices = new Map(billOf(view, market).map((node) => [node.name, node]));
  return [...Map.groupBy(kept, ({ code }) => code)]
    .map(([code, held]) => ({
      code,
      nodes: held.map(({ node }) => node),
      pricePerHour: totalOf(held.flatMap(({ node }) => prices.get(node) ?? [])),
      reason: held[0]?.reason ?? '',
      fix: KEPT_CODES[code],
    }))
    .sort((a, b) => b.pricePerHour - a.pricePerHour);
}

function claimOn(node: Node, pool: NodePool): NodeClaim {
  const labels = {
    ...node.labels,
    [LABEL.nodePool]: pool.metadata.name,
    [LABEL.capacityType]: capacityTypeOf(node.labels),
  };

  return {
    metadata: {
      name: node.name,
      uid: node.uid,
      resourceVersion: '',
      generation: 1,
      creationTimestamp: toTimestamp(node.createdAt),
      labels,
      annotations: {},
      finalizers: [],
    },
    spec: { ...pool.spec.template.spec, expireAfter: 'Never' },
    status: {
      providerID: node.providerId,
      nodeName: node.name,
      capacity: toResourceList(node.capacity),
      conditions: withConditions([], STARTED, node.createdAt),
    },
  };
}

/** The cluster with a claim for each priced worker that has none. Undefined if there is no such node, or no pool. */
function withAllManaged(view: ClusterView, today: readonly BilledNode[]): ClusterView | undefined {
  const pool = view.pools.find(
    ({ spec }) => spec.replicas === undefined && classKindOf(spec.template.spec.nodeClassRef),
  );
  const others = new Set(today.filter(({ managed, pricePerHour }) => !managed && pricePerHour).map(({ name }) => name));
  const workers = view.nodes.filter(
    ({ name, providerId, labels }) =>
      others.has(name) && providerId && !('node-role.kubernetes.io/control-plane' in labels),
  );
  if (!pool || workers.length === 0) return undefined;
  const taken = new Set(workers.map(({ providerId }) => providerId));
  const claims = view.claims.filter(({ status }) => !taken.has(status.providerID));
  return { ...view, claims: [...claims, ...workers.map((node) => claimOn(node, pool))] };
}

/** Today's bill, the bill once Joiner has had its way, and what holds the rest. */
export function decideSavings(
  view: ClusterView,
  market: Market,
  options: LookAheadOptions,
): { savings: Savings; future: LookAhead } {
  const billed = billOf(view, market);
  const today = wholeBill(view, market);
  const future = lookAhead(view, market, options);
  const handedOver = withAllManaged(view, billed);
  const savings = {
    today,
    after: settled(today, future, market),
    ...(handedOver && { ifAllManaged: settled(today, lookAhead(handedOver, market, options), market) }),
    blockers: blockersOf(future, market),
  };
  return { savings, future };
}
