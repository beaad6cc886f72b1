import { z } from 'zod';
import { addedUp, type LedgerAmount } from '../../../../shared/history/formats.ts';
import type { NodeClaim } from '../../../../shared/model/api/node-claim.ts';
import { conditionOf, KEPT_CONDITION, trueSince } from '../../../../shared/model/conditions.ts';
import { LABEL } from '../../../../shared/model/labels.ts';
import type { Node } from '../../../../shared/model/node.ts';
import { isDisrupted } from '../../../../shared/model/node.ts';
import { isFinished, type Pod } from '../../../../shared/model/pod.ts';
import { sumBy } from '../../../../shared/model/ranking.ts';
import { CLAIM_ANNOTATION, hasMachine, launchedAtOf, removalOf } from '../../../../shared/model/records/claims.ts';
import { isConsolidation, MOVE_ANNOTATION } from '../../../../shared/model/records/moves.ts';
import type { Resources } from '../../../../shared/model/resources.ts';
import type { EpochMs } from '../../../../shared/model/time.ts';
import { boughtBy } from '../../../../shared/scheduling/cost/margin.ts';
import { billOf, capacityTypeOf, paidBillOf } from '../../../../shared/status/bill.ts';
import { priceShareOf } from '../../../../shared/status/shares.ts';
import type { Inventory, Member } from '../inventory.ts';
import type { Kept } from '../kept.ts';

export const paidMachine = z.object({
  /** Its provider id, which stays the same when a Node comes or a claim adopts it. */
  id: z.string(),
  pool: z.string(),
  /** Absent when no price is known. */
  pricePerHour: z.number().optional(),
  isSpot: z.boolean().optional(),
  /** The consolidation that is removing it, and what the bill falls by when it has gone. */
  leavesIn: z.object({ move: z.string(), perHour: z.number() }).optional(),
  /** The move that launched it. */
  replaces: z.object({ move: z.string(), consolidates: z.boolean() }).optional(),
});
export type PaidMachine = z.infer<typeof paidMachine>;

/** What a cluster costs at one moment. */
export interface LedgerReading {
  readonly at: EpochMs;
  readonly machines: readonly (PaidMachine & { readonly startedAt: EpochMs; readonly endedAt?: EpochMs })[];
  /** Dollars an hour, for the measures that follow from where the pods are. */
  readonly rates: readonly LedgerAmount[];
}

/** Naming every node every hour would make the ledger as large as the cluster. */
const IDLE_NODES_NAMED = 10;

const isConsolidated = ({ claim }: Member): boolean => isConsolidation(removalOf(claim)?.reason);

/** EC2 bills nothing once an instance is shutting down. */
const endOf = (claim: NodeClaim): EpochMs | undefined => trueSince(claim, 'InstanceTerminating');

/** How much of the list price of the nodes that are being consolidated would really come off the bill. */
function uncoveredShare({ pricing, members }: Inventory): number {
  const running = members.filter(
    (member) => isConsolidated(member) || (hasMachine(member.claim) && endOf(member.claim) === undefined),
  );
  if (!pricing || !running.some(isConsolidated)) return 1;
  const billFor = (some: readonly Member[]) => pricing.billOf(some.map(({ claim }) => boughtBy(claim)));
  const [before, after] = [billFor(running), billFor(running.filter((member) => !isConsolidated(member)))];
  return Math.min(1, (before.paidPerHour - after.paidPerHour) / (before.listPerHour - after.listPerHour) || 0);
}

/** One node's price, divided among the namespaces of its pods and its idle room. */
function sharesOf(pool: string, pricePerHour: number, allocatable: Resources, pods: readonly Pod[]): LedgerAmount[] {
  const shares = pods
    .filter((pod) => !isFinished(pod))
    .map(({ namespace, shape }) => ({ namespace, share: priceShareOf(shape.requests, allocatable) }));
  const whole = Math.max(
    1,
    sumBy(shares, ({ share }) => share),
  );
  return shares.map(({ namespace, share }) => ({
    pool,
    measure: 'namespace',
    name: namespace,
    amount: (pricePerHour * share) / whole,
  }));
}

/** Every node and launched claim, whoever made it, as `joiner status` counts them. */
export function ledgerReadingOf(inventory: Inventory, kept: readonly Kept[], at: EpochMs): LedgerReading {
  const { view, market, members, unmanaged } = inventory;
  const prices = new Map(billOf(view, market).map(({ name, pricePerHour }) => [name, pricePerHour]));
  const codes = new Map<string, string>(kept.map(({ node, code }) => [node, code]));
  // A node that this pass did not search for still has its last verdict on its claim.
  for (const { name, claim } of members.filter(({ name }) => codes.get(name) === 'SearchLimit')) {
    codes.set(name, conditionOf(claim, KEPT_CONDITION)?.reason ?? 'SearchLimit');
  }
  const podsOn = Map.groupBy(view.pods, ({ nodeName }) => nodeName);
  const consolidations = new Set(members.flatMap(({ move }) => (move && isConsolidation(move.reason) ? move.id : [])));
  const uncovered = uncoveredShare(inventory);

  function ofMember(member: Member) {
    const { name, node, claim, labels, move } = member;
    const pricePerHour = prices.get(name) ?? (Number(claim.metadata.annotations[CLAIM_ANNOTATION.price]) || undefined);
    const replaces = claim.metadata.annotations[MOVE_ANNOTATION.replacementFor];
    const machine: LedgerReading['machines'][number] = {
      id: claim.status.providerID ?? name,
      pool: labels[LABEL.nodePool] ?? '',
      pricePerHour,
      isSpot: capacityTypeOf(labels) === 'spot',
      startedAt: launchedAtOf(claim),
      endedAt: endOf(claim),
      leavesIn: isConsolidated(member)
        ? { move: move?.id ?? name, perHour: (pricePerHour ?? 0) * uncovered }
        : undefined,
      replaces: replaces === undefined ? undefined : { move: replaces, consolidates: consolidations.has(replaces) },
    };
    return { name, node, machine };
  }
  function ofNode(node: Node): ReturnType<typeof ofMember> {
    const { name, providerId, labels, createdAt } = node;
    const machine = {
      id: providerId ?? name,
      pool: labels[LABEL.nodePool] ?? '',
      pricePerHour: prices.get(name),
      isSpot: capacityTypeOf(labels) === 'spot',
      startedAt: createdAt,
    };
    return { name, node, machine };
  }
  // Claims are read live and Nodes from a snapshot, so a drained Node may seem to outlast its claim and its machine.
  const others = unmanaged.filter((node) => !isDisrupted(node));
  const all = [...members.filter(({ claim }) => claim.status.providerID).map(ofMember), ...others.map(ofNode)];

  const used: LedgerAmount[] = [];
  const idle: LedgerAmount[] = [];
  for (const {
    name,
    node,
    machine: { pool, pricePerHour, endedAt },
  } of all) {
    if (pricePerHour === undefined || endedAt !== undefined) continue;
    const shares = node ? sharesOf(pool, pricePerHour, node.allocatable, podsOn.get(node.name) ?? []) : [];
    used.push(...shares);
    idle.push({ pool, measure: 'idle-node', name, amount: pricePerHour - sumBy(shares, ({ amount }) => amount) });
  }
  const held = idle.map((each): LedgerAmount => ({ ...each, measure: 'held', name: codes.get(each.name) ?? 'Moving' }));
  const idlest = idle.sort((a, b) => b.amount - a.amount).slice(0, IDLE_NODES_NAMED);
  // Commitments that nothing uses belong to the account, and each of its clusters would count them again.
  const { listPerHour = 0, paidPerHour = 0, unusedPerHour = 0 } = paidBillOf(view, market) ?? {};
  const covered: LedgerAmount = {
    pool: '',
    measure: 'covered',
    name: '',
    amount: listPerHour - (paidPerHour - unusedPerHour),
  };
  return { at, machines: all.map(({ machine }) => machine), rates: addedUp([...used, ...held, ...idlest, covered]) };
}
